import type { Operation } from "../../ir/operation.ts";
import { type Blame, blame } from "../../tools/blame/blame.ts";
import { type BlameStyle, formatBlame, formatReproducer } from "../../tools/blame/format.ts";
import type { Experiment } from "../../tools/blame/replay.ts";
import { type Comparison, firstCounterexample } from "../../tools/values/compare.ts";
import { judge } from "../../tools/values/judge.ts";
import { pairFunctions } from "../../tools/values/search.ts";
import type { Explained } from "../explained-error.ts";
import { writeOutput } from "../files.ts";
import { judgeOptionsOf } from "../values/judging.ts";
import { reportOutcomes } from "../values/outcomes.ts";
import type { OptFlags } from "./flags.ts";
import { sourceOfFunction } from "./function-source.ts";

const forShell = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function styleFor({ fault }: Blame, given: OptFlags): BlameStyle {
  const settings = (...names: (keyof OptFlags)[]): string[] =>
    names.flatMap((name) =>
      [given[name] ?? []]
        .flat()
        .flatMap((value) => (value === false ? [] : `--${name}${value === true ? "" : `=${forShell(String(value))}`}`)),
    );
  const words = [
    ...settings("allow-unregistered-dialect", "no-implicit-module", "load-dialect-plugin", "load-pass-plugin"),
    ...(fault === "wrong-value"
      ? settings("verify-values", "seed", "samples", "tolerance", "no-poison", "no-overlap")
      : []),
  ];
  return {
    sourceOf: sourceOfFunction,
    commandFor: (pipeline) => ["tessera opt %s", `--pass-pipeline=${forShell(pipeline)}`, ...words].join(" "),
  };
}

function explain(found: Blame | undefined, given: OptFlags): Explained | undefined {
  if (!found) return undefined;
  const { diagnostic, rewrites, reproducer, fault } = found;
  const style = styleFor(found, given);
  if (given.reproducer && reproducer) writeOutput(given.reproducer, [formatReproducer(reproducer, style)]);
  // The diff shows the op that the rule started from.
  const op = rewrites.length > 0 && fault !== "invalid-ir" ? undefined : diagnostic.op;
  return {
    diagnostic: { ...diagnostic, op },
    details: formatBlame(found, style),
    guilty: rewrites.map(({ number }) => number),
  };
}

/** Why the passes failed, if a rule is to blame. */
export function explainFailure(experiment: Experiment, given: OptFlags): Explained | undefined {
  return explain(blame(experiment), given);
}

/** Compares `output` with the input that the passes made it from, and blames a rewrite if they differ. */
export async function verifyValues(
  experiment: Experiment,
  output: Operation,
  given: OptFlags,
): Promise<Explained | undefined> {
  const { input, context } = experiment;
  const options = judgeOptionsOf(given, input, context);
  const comparisons: Comparison[] = [];
  for (const pair of pairFunctions(input, output, options.function)) comparisons.push(await judge(...pair, options));
  const found = firstCounterexample(comparisons);
  // Blame interprets the program many times over.
  const witness = found && !found.isCompiled ? new Map([[found.function, found.witness]]) : undefined;
  const explained = witness && explain(blame(experiment, witness, options), given);
  if (!explained) reportOutcomes(comparisons, experiment.input);
  return explained;
}
