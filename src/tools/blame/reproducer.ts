import { allDefined, sameItems } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { findProblem } from "../../ir/verifier.ts";
import { spellPipeline } from "../../rewrite/pipeline.ts";
import { print } from "../../syntax/print.ts";
import { reduceSync } from "../reduce/reduce.ts";
import type { ValueOptions } from "../values/baseline.ts";
import { type Baselines, type Counterexample, firstCounterexample, recordModule } from "../values/compare.ts";
import { compareModules } from "../values/search.ts";
import { type Culprit, findCulprit } from "./bisect.ts";
import { excerptAround } from "./excerpt.ts";
import { type Experiment, type Replay, replay } from "./replay.ts";

const EXCERPT_DEPTHS = [1, 2, 4];
const MAX_REDUCTION_MILLISECONDS = 15_000;
/** Enough for the small programs that are wanted, and gives up early on the others. */
const MAX_STEPS = 200_000;

/** A small program on which one pass shows the same fault. */
export interface Reproducer {
  readonly text: string;
  /** As for `--pass-pipeline`. */
  readonly pipeline: string;
  readonly counterexample?: Counterexample;
}

/** Programs that may show the fault, the smallest first. `justBefore` stopped short of the faulty rewrite. */
function* startingPoints(
  experiment: Experiment,
  culprit: Culprit,
  justBefore: Replay | undefined,
): Generator<Operation> {
  const root = justBefore?.heldBack?.op ?? justBefore?.error?.diagnostic.op;
  if (root) for (const depth of EXCERPT_DEPTHS) yield* allDefined([excerptAround(root, depth)]) ?? [];
  // By the end of a cycle, the program may have grown a great deal.
  if (justBefore && culprit.fault !== "cycle" && !findProblem(justBefore.module)) yield justBefore.module;
  yield replay(experiment, { passes: culprit.passNumber - 1 }).module;
}

/** Without the module around it, if that says nothing. */
function bareText(module: Operation): string {
  return print(module)
    .replace(/^module \{\n(.*)^\}\n/ms, (_, body: string) => body.replace(/^ {2}/gm, ""))
    .trimEnd();
}

export function findReproducer(
  experiment: Experiment,
  culprit: Culprit,
  justBefore: Replay | undefined,
  values: ValueOptions = {},
): Reproducer | undefined {
  const { context } = experiment;
  const pipeline = culprit.pass.alone;
  const { seed, samples, tolerance, poison, overlap } = values;
  const options =
    culprit.fault === "wrong-value" ? { seed, samples, tolerance, poison, overlap, maxSteps: MAX_STEPS } : undefined;
  let searchesBoth = false;
  const baselinesOf = (input: Operation, chosen: ValueOptions): Baselines => {
    if (!searchesBoth) return recordModule(input, chosen);
    const { module, error } = replay({ context, pipeline, input });
    const found = error ? undefined : firstCounterexample(compareModules(input, module, chosen));
    return new Map(found ? [[found.function, found.witness]] : []);
  };
  const culpritIn = (input: Operation): Culprit | undefined =>
    findCulprit({ context, pipeline, input }, options && baselinesOf(input, options));
  const failsAlike = (input: Operation): boolean => {
    const found = culpritIn(input);
    return found?.fault === culprit.fault && sameItems(found.rules.toSorted(), culprit.rules.toSorted());
  };
  const [patience, deadline] = [new AbortController(), Date.now() + MAX_REDUCTION_MILLISECONDS];
  const onProgress = (): void => {
    if (Date.now() > deadline) patience.abort();
  };
  for (const start of startingPoints(experiment, culprit, justBefore)) {
    // The slower search is for a fault that takes poison, overlap or a size that only the new version mentions.
    const isShown = (options ? [false, true] : [false]).some((isThorough) => {
      searchesBoth = isThorough;
      return failsAlike(start);
    });
    if (!isShown) continue;
    const smallest = reduceSync(start, failsAlike, { signal: patience.signal, onProgress });
    return {
      text: bareText(smallest),
      pipeline: spellPipeline(pipeline),
      counterexample: culpritIn(smallest)?.counterexample,
    };
  }
  return undefined;
}
