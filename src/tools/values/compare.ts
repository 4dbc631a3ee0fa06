import type { InterpreterError } from "../../interpreter/interpreter.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName, symbolReferences, symbolVisibility } from "../../ir/symbols.ts";
import { type Baseline, type Run, recordBaseline, type ValueOptions } from "./baseline.ts";
import { type Behavior, type Observed, Observer, observed, type Probe, signatureOf } from "./observe.ts";
import { overlapOf } from "./overlap.ts";
import { behaviorDifference, counterpartsOf, type Difference } from "./refinement.ts";
import { differenceBeyondRounding } from "./rounding.ts";
import { elementsIn } from "./sampler.ts";
import { atVscale } from "./scalable.ts";
import type { Extent } from "./search.ts";
import { bridgesBetween, unlowered } from "./signatures.ts";

/** A later version may take this many times the steps of the original, since lowering multiplies them. */
const STEP_ALLOWANCE = 100;
const MIN_STEP_ALLOWANCE = 200_000;
const MAX_UNFINISHED_RUNS = 3;

/** Evidence, unless `isProved`. */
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
  /** Whether floats may have differed by as much as another order of rounding explains. */
  readonly allowsRounding?: boolean;
  /** Whether the steps ran out before there were as many inputs as were asked for. */
  readonly isCutShort?: boolean;
  /** What a search of both versions tried. */
  readonly extent?: Extent;
  /** The original's first run, whose sizes are small. */
  readonly example?: Run;
  /** How many of the inputs were run as compiled code. */
  readonly compiled?: number;
  /** Whether a solver showed that there is no counterexample. */
  readonly isProved?: boolean;
  /** Completes "not proved, because ...", if a proof was wanted. */
  readonly whyNotProved?: string;
}

export interface Counterexample {
  readonly outcome: "counterexample";
  readonly function: string;
  readonly args: readonly Observed[];
  readonly difference: Difference;
  /** The original's run, for testing other versions on this input alone. */
  readonly run: Run;
  /** The baseline of that run alone. */
  readonly witness: Baseline;
  /** Whether only compiled code has shown it. */
  readonly isCompiled?: boolean;
}

export interface Untested {
  readonly outcome: "untested";
  readonly function: string;
  /** Completes "not tested, because ...". */
  readonly reason: string;
  /** Whether the interpreter ran out of steps or of room. */
  readonly isTooLarge?: boolean;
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

/** The functions with bodies, by their names: `main`, or `inner::main` in a nested module. A script is no part of the program. */
export function functionsOf(module: Operation, prefix = ""): Map<string, Operation> {
  const functions = new Map<string, Operation>();
  for (const [i, op] of (module.regions[0]?.entry?.ops ?? []).entries()) {
    if (op.def.dialect === "transform") continue;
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

export const notTested = (name: string, reason: string): Untested => ({ outcome: "untested", function: name, reason });

/** Runs the new version on the input of a run of the original, and names its values as the original's are named. */
export type Runner = (run: Run, maxSteps: number) => Behavior;

const stepAllowance = ({ args, behavior: { steps, values } }: Run): number =>
  Math.max((steps + elementsIn([...args, ...values.map(({ value }) => value)])) * STEP_ALLOWANCE, MIN_STEP_ALLOWANCE);

function differenceOn({ tolerance, rounding }: Baseline, run: Run, behavior: Behavior): Difference | undefined {
  const difference = behaviorDifference(run.behavior, behavior, tolerance);
  if (difference?.kind !== "value" || !rounding) return difference;
  const options = { tolerance, isEverywhere: rounding.isEverywhere, seed: run.seed, maxSteps: stepAllowance(run) };
  return differenceBeyondRounding(
    rounding.fn,
    run.args,
    run.behavior.values,
    counterpartsOf(run.behavior, behavior),
    options,
  );
}

export function counterexampleOf(name: string, baseline: Baseline, run: Run, difference: Difference): Counterexample {
  const args = run.args.map((arg, i) => ({
    ...observed(`%arg${i}`, baseline.signature.inputs[i], arg),
    overlap: overlapOf(run.args, i),
  }));
  return { outcome: "counterexample", function: name, args, difference, run, witness: { ...baseline, runs: [run] } };
}

const isTooLarge = (stops: readonly InterpreterError[]): boolean =>
  stops.some(({ reason, message }) => reason === "out-of-steps" || message.includes("the interpreter holds at most"));

/** Whether what `observe` does on each input refines the baseline: it may remove poison and undefined behaviour, but not add them. */
export function checkRuns(
  name: string,
  baseline: Baseline,
  observe: Runner,
  runs: Iterable<Run> = baseline.runs,
): Comparison {
  const { stops, tolerance, obstacle, isExhaustive } = baseline;
  if (obstacle && baseline.runs.length === 0) return notTested(name, obstacle);
  const unfinished: InterpreterError[] = [];
  let inputs = 0;
  let allowsRounding = false;
  for (const run of runs) {
    const { steps, stop } = run.behavior;
    const behavior = observe(run, stop ? steps : stepAllowance(run));
    const difference = differenceOn(baseline, run, behavior);
    if (difference) return counterexampleOf(name, baseline, run, difference);
    if (baseline.rounding) allowsRounding ||= behaviorDifference(run.behavior, behavior, tolerance) !== undefined;
    if (stop) continue;
    if (!behavior.stop) inputs++;
    else if (
      unfinished.push(behavior.stop) >= MAX_UNFINISHED_RUNS ||
      behavior.steps > MIN_STEP_ALLOWANCE * STEP_ALLOWANCE
    )
      break;
  }
  if (unfinished.length > 0) {
    const reason = obstacleOf(inputs > 0 ? "on some inputs the new version" : "the new version", unfinished);
    return { ...notTested(name, reason), isTooLarge: isTooLarge(unfinished) };
  }
  if (inputs === 0) return { ...notTested(name, obstacleOf("the original", stops)), isTooLarge: isTooLarge(stops) };
  return { outcome: "agree", function: name, inputs, isExhaustive, skipped: stops, tolerance, allowsRounding };
}

export const differentSignatures = ({ signature }: Baseline, fn: Operation): string =>
  `the signatures differ: '${signature}' and '${signatureOf(fn)}'`;

/** Nothing if the signature of `fn` is not the baseline's, nor a lowered form of it. */
export function runnerOf(baseline: Baseline, given: Operation, probes: readonly Probe[] = []): Runner | undefined {
  const fn = unlowered(given, baseline.signature);
  let bridges = bridgesBetween(baseline.signature, required(signatureOf(fn), "function type"), baseline.homes ?? []);
  if (bridges.length === 0) return undefined;
  const observer = new Observer(fn, probes);
  return (run, maxSteps) => {
    const behaviors = bridges.map((bridge) =>
      bridge.behavior(observer.observe(bridge.arguments(run.args, run.behavior, run.seed), run.seed, maxSteps)),
    );
    if (bridges.length === 1) return behaviors[0];
    // Of several ways to read the results, one must hold for every input.
    const holds = behaviors.map((behavior) => !differenceOn(baseline, run, behavior));
    if (holds.includes(true)) bridges = bridges.filter((_, i) => holds[i]);
    return behaviors[Math.max(holds.indexOf(true), 0)];
  };
}

export function checkFunction(name: string, baseline: Baseline, fn: Operation | undefined): Comparison {
  if (!fn) return notTested(name, "the new version has no such function");
  const runner = runnerOf(baseline, atVscale(fn, baseline.vscale ?? 1));
  return runner ? checkRuns(name, baseline, runner) : notTested(name, differentSignatures(baseline, fn));
}

export function checkModule(baselines: Baselines, module: Operation): Comparison[] {
  const functions = functionsOf(module);
  return [...baselines].map(([name, baseline]) => checkFunction(name, baseline, functions.get(name)));
}

export function firstCounterexample(comparisons: readonly Comparison[]): Counterexample | undefined {
  return comparisons.find((comparison) => comparison.outcome === "counterexample");
}

/** Only the one input that is known to go wrong, which is all that a search for the cause needs. */
export function witnessOf(baselines: Baselines, { function: name, run }: Counterexample): Baselines {
  return new Map([[name, { ...required(baselines.get(name), "baseline"), runs: [run] }]]);
}
