import type { InterpreterError } from "../../interpreter/interpreter.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName, symbolReferences, symbolVisibility } from "../../ir/symbols.ts";
import { type Baseline, type Run, recordBaseline, type ValueOptions } from "./baseline.ts";
import { type Behavior, type Observed, Observer, observed, signatureOf } from "./observe.ts";
import { behaviorDifference, type Difference } from "./refinement.ts";

/** A later version may take this many times the steps of the original, since lowering multiplies them. */
const STEP_ALLOWANCE = 100;
const MIN_STEP_ALLOWANCE = 200_000;
const MAX_UNFINISHED_RUNS = 3;

/** Evidence, not proof. */
export interface Agreement {
  readonly outcome: "agree";
  readonly function: string;
  /** On how many inputs both versions ran to the end. At least 1. */
  readonly inputs: number;
  /** Whether those are all the inputs on which the original is defined. */
  readonly isExhaustive: boolean;
  /** Why each of the other inputs could not be compared. */
  readonly skipped: readonly InterpreterError[];
  readonly tolerance: number;
}

export interface Counterexample {
  readonly outcome: "counterexample";
  readonly function: string;
  readonly args: readonly Observed[];
  readonly difference: Difference;
  /** The original's run, for testing other versions on this input alone. */
  readonly run: Run;
}

export interface Untested {
  readonly outcome: "untested";
  readonly function: string;
  /** Completes "not tested, because ...". */
  readonly reason: string;
}

/** By the names of their functions. */
export type Baselines = ReadonlyMap<string, Baseline>;

/** The outcome for one function. */
export type Comparison = Agreement | Counterexample | Untested;

const STOP_PHRASES = {
  "undefined-behavior": "is undefined on every input that was tried",
  "no-semantics": "cannot be interpreted",
  "out-of-steps": "does not finish",
};

/** The functions with bodies, by their names: `main`, or `inner::main` in a nested module. */
export function functionsOf(module: Operation, prefix = ""): Map<string, Operation> {
  const functions = new Map<string, Operation>();
  for (const [i, op] of (module.regions[0]?.entry?.ops ?? []).entries()) {
    const name = prefix + (symbolName(op) ?? i);
    if (op.has("symbolTable")) for (const [inner, fn] of functionsOf(op, `${name}::`)) functions.set(inner, fn);
    else if (signatureOf(op) && op.ask("callableBody")?.isEmpty === false) functions.set(name, op);
  }
  return functions;
}

/** A private function that is called may be specialised for its callers, so it is tested only through them. */
export function entryPointsOf(module: Operation): [string, Operation][] {
  const referenced = new Set<string | undefined>();
  module.walk((op) => {
    for (const { path } of symbolReferences(op)) referenced.add(path.at(-1));
  });
  const functions = [...functionsOf(module)];
  const exported = functions.filter(([, fn]) => symbolVisibility(fn) === "public");
  return exported.length > 0 ? exported : functions.filter(([, fn]) => !referenced.has(symbolName(fn)));
}

/** The baseline of each function of `module`. They stay valid when the module changes. */
export function recordModule(module: Operation, options: ValueOptions = {}): Baselines {
  const chosen =
    options.function === undefined
      ? entryPointsOf(module)
      : [...functionsOf(module)].filter(([name]) => name === options.function);
  return new Map(chosen.map(([name, fn]) => [name, recordBaseline(fn, options)]));
}

function obstacleOf(version: string, stops: readonly InterpreterError[]): string {
  const stop = stops.find(({ reason }) => reason === "no-semantics") ?? stops[0];
  return stop ? `${version} ${STOP_PHRASES[stop.reason]}: ${stop.message}` : "there were no inputs";
}

const notTested = (name: string, reason: string): Untested => ({ outcome: "untested", function: name, reason });

/** Whether what `observe` does on each input refines the baseline: it may remove poison and undefined behaviour, but not add them. */
export function checkRuns(
  name: string,
  baseline: Baseline,
  observe: (run: Run, maxSteps: number) => Behavior,
): Comparison {
  const { signature, runs, stops, tolerance, obstacle } = baseline;
  if (obstacle && runs.length === 0) return notTested(name, obstacle);
  const unfinished: InterpreterError[] = [];
  let inputs = 0;
  for (const run of runs) {
    const { steps, stop } = run.behavior;
    const limit = stop ? steps : Math.max(steps * STEP_ALLOWANCE, MIN_STEP_ALLOWANCE);
    const behavior = observe(run, limit);
    const difference = behaviorDifference(run.behavior, behavior, tolerance);
    if (difference) {
      const args = run.args.map((arg, i) => observed(`%arg${i}`, signature.inputs[i], arg));
      return { outcome: "counterexample", function: name, args, difference, run };
    }
    if (stop) continue;
    if (!behavior.stop) inputs++;
    else if (unfinished.push(behavior.stop) >= MAX_UNFINISHED_RUNS) break;
  }
  if (unfinished.length > 0)
    return notTested(name, obstacleOf(inputs > 0 ? "on some inputs the new version" : "the new version", unfinished));
  if (inputs === 0) return notTested(name, obstacleOf("the original", stops));
  return { outcome: "agree", function: name, inputs, isExhaustive: baseline.isExhaustive, skipped: stops, tolerance };
}

export function checkFunction(name: string, baseline: Baseline, fn: Operation | undefined): Comparison {
  if (!fn) return notTested(name, "the new version has no such function");
  if (signatureOf(fn) !== baseline.signature)
    return notTested(name, `the signatures differ: '${baseline.signature}' and '${signatureOf(fn)}'`);
  const observer = new Observer(fn);
  return checkRuns(name, baseline, ({ args, seed }, maxSteps) => observer.observe(args, seed, maxSteps));
}

export function checkModule(baselines: Baselines, module: Operation): Comparison[] {
  const functions = functionsOf(module);
  return [...baselines].map(([name, baseline]) => checkFunction(name, baseline, functions.get(name)));
}

/** Tests whether `after` refines `before`, with one outcome for each function. Neither module is changed. */
export function compareModules(before: Operation, after: Operation, options: ValueOptions = {}): Comparison[] {
  return checkModule(recordModule(before, options), after);
}

export function firstCounterexample(comparisons: readonly Comparison[]): Counterexample | undefined {
  return comparisons.find((comparison) => comparison.outcome === "counterexample");
}

/** Only the one input that is known to go wrong, which is all that a search for the cause needs. */
export function witnessOf(baselines: Baselines, { function: name, run }: Counterexample): Baselines {
  return new Map([[name, { ...required(baselines.get(name), "baseline"), runs: [run] }]]);
}
