import type { DiagnosticError } from "../../ir/diagnostics.ts";
import { required } from "../../ir/lists.ts";
import { CycleError } from "../../rewrite/greedy.ts";
import { InvalidPassError } from "../../rewrite/pass-manager.ts";
import { RewriteError } from "../../rewrite/rewriter.ts";
import { type Baselines, type Counterexample, checkModule, firstCounterexample, witnessOf } from "../values/compare.ts";
import { type Experiment, type PassRun, type Replay, replay } from "./replay.ts";

export type Fault = "invalid-rewrite" | "invalid-ir" | "cycle" | "wrong-value";

/** Where passes first go wrong. */
export interface Culprit {
  readonly fault: Fault;
  readonly pass: PassRun;
  /** Its place among the runs of passes, from 1. */
  readonly passNumber: number;
  /** Several for a cycle, and none if the pass changed the IR behind the rewriter's back. */
  readonly rules: readonly string[];
  /** The rewrite's number, from 1. For a cycle, that of the last one made. */
  readonly rewrite?: number;
  readonly error?: DiagnosticError;
  /** What goes wrong right after that rewrite. */
  readonly counterexample?: Counterexample;
}

/** Yields numbers to be told whether they are bad, and ends with the first after `good` that is, while the one before is not. */
export function* bisection(good: number, bad: number): Generator<number, number, boolean> {
  let low = good;
  let high = bad;
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (yield middle) high = middle;
    else low = middle;
  }
  return high;
}

function bisect(good: number, bad: number, isBad: (count: number) => boolean): number {
  const search = bisection(good, bad);
  let step = search.next();
  while (!step.done) step = search.next(isBad(step.value));
  return step.value;
}

const lastPassOf = ({ passes }: Replay): Pick<Culprit, "pass" | "passNumber"> => ({
  pass: required(passes.at(-1), "pass"),
  passNumber: passes.length,
});

/** The rewrite, in the last pass of `failed`, after which `isBad` first holds. */
function firstBadRewrite(
  experiment: Experiment,
  failed: Replay,
  isBad: (replayed: Replay) => boolean,
): Pick<Culprit, "pass" | "passNumber" | "rules" | "rewrite"> {
  const place = lastPassOf(failed);
  const upTo = (rewrites: number): Replay => replay(experiment, { passes: place.passNumber, rewrites });
  const { rewritesBefore } = place.pass;
  const rewrite = bisect(rewritesBefore - 1, failed.rewrites, (count) => isBad(upTo(count)));
  const rule = rewrite > rewritesBefore ? upTo(rewrite - 1).heldBack?.rule : undefined;
  return rule === undefined ? { ...place, rules: [] } : { ...place, rules: [rule], rewrite };
}

function culpritOfError(experiment: Experiment, failed: Replay): Culprit | undefined {
  const { error, rewrites } = failed;
  if (error instanceof RewriteError)
    return { fault: "invalid-rewrite", ...lastPassOf(failed), rules: [error.rule], rewrite: rewrites + 1, error };
  if (error instanceof CycleError)
    return { fault: "cycle", ...lastPassOf(failed), rules: error.rules, rewrite: rewrites, error };
  if (!(error instanceof InvalidPassError)) return undefined;
  const isInvalid = (replayed: Replay): boolean => replayed.error instanceof InvalidPassError;
  return { fault: "invalid-ir", ...firstBadRewrite(experiment, failed, isInvalid), error };
}

function culpritOfValues(experiment: Experiment, whole: Replay, baselines: Baselines): Culprit | undefined {
  const found = whole.passes.length > 0 && firstCounterexample(checkModule(baselines, whole.module));
  if (!found) return undefined;
  const witness = witnessOf(baselines, found);
  const counterexampleIn = ({ module, error }: Replay): Counterexample | undefined =>
    error ? undefined : firstCounterexample(checkModule(witness, module));
  const isWrong = (replayed: Replay): boolean => counterexampleIn(replayed) !== undefined;
  const passes = bisect(0, whole.passes.length, (count) => isWrong(replay(experiment, { passes: count })));
  const place = firstBadRewrite(experiment, replay(experiment, { passes }), isWrong);
  const counterexample = counterexampleIn(replay(experiment, { passes, rewrites: place.rewrite }));
  return { fault: "wrong-value", ...place, counterexample };
}

/** Nothing if the passes are not at fault. With `baselines`, they are also at fault if they change a result. */
export function findCulprit(experiment: Experiment, baselines?: Baselines): Culprit | undefined {
  const whole = replay(experiment);
  if (whole.error) return culpritOfError(experiment, whole);
  return baselines && culpritOfValues(experiment, whole, baselines);
}
