import type { Operation } from "../../ir/operation.ts";
import { type Blame, blame } from "../../tools/blame/blame.ts";
import { type BlameStyle, formatBlame, formatReproducer } from "../../tools/blame/format.ts";
import type { Experiment } from "../../tools/blame/replay.ts";
import { checkModule, firstCounterexample, recordModule, witnessOf } from "../../tools/values/compare.ts";
import type { Explained } from "../explained-error.ts";
import { writeOutput } from "../files.ts";
import { valueOptionsOf } from "../values/options.ts";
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
    ...(fault === "wrong-value" ? settings("verify-values", "seed", "samples", "tolerance") : []),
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
export function verifyValues(experiment: Experiment, output: Operation, given: OptFlags): Explained | undefined {
  const options = valueOptionsOf(given, experiment.input);
  const baselines = recordModule(experiment.input, options);
  const comparisons = checkModule(baselines, output);
  const found = firstCounterexample(comparisons);
  const explained = found && explain(blame(experiment, witnessOf(baselines, found), options), given);
  if (!explained) reportOutcomes(comparisons, experiment.input);
  return explained;
}
