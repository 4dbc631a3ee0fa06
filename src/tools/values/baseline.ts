import type { InterpreterError } from "../../interpreter/interpreter.ts";
import { type Data, NoSemantics, ShapedData } from "../../ir/data.ts";
import type { Evaluator } from "../../ir/evaluation.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import type { FunctionType } from "../../ir/types.ts";
import { InputGenerator } from "./inputs.ts";
import { type Behavior, Observer, signatureOf } from "./observe.ts";

export interface ValueOptions {
  /** The same seed gives the same inputs. */
  readonly seed?: number;
  /** How many inputs to test for each function. Those on which the original is undefined do not count. */
  readonly samples?: number;
  /** Arguments to test instead of generated ones. */
  readonly inputs?: readonly (readonly Data[])[];
  /** How far floats may be apart, relative to the larger of 1 and the original. The default is 0, or 1e-4 under fastmath. */
  readonly tolerance?: number;
  /** Roughly how many ops each function may run, over all its inputs. */
  readonly maxSteps?: number;
  /** A signature with at most this many bits is tested on every input. */
  readonly exhaustiveBits?: number;
  /** The one function to test. The default is every function that the module does not keep to itself. */
  readonly function?: string;
}

export const DEFAULT_VALUE_OPTIONS = { seed: 0, samples: 300, maxSteps: 4_000_000, exhaustiveBits: 12 } as const;
const FASTMATH_TOLERANCE = 1e-4;
const ATTEMPTS_PER_SAMPLE = 4;
const FIRST_STEP_LIMIT = 2000;
const STEP_LIMIT_GROWTH = 8;

export interface Run {
  readonly args: readonly Data[];
  readonly seed: number;
  readonly behavior: Behavior;
}

/** What a function did on some inputs: all that is needed to judge later versions of it. */
export interface Baseline {
  readonly signature: FunctionType;
  readonly tolerance: number;
  /** The runs that returned, and those that had side effects before they ran out of steps. */
  readonly runs: readonly Run[];
  /** Why the other inputs were of no use. */
  readonly stops: readonly InterpreterError[];
  /** Why there are no inputs at all. */
  readonly obstacle?: string;
  /** Whether every possible input was tried. */
  readonly isExhaustive: boolean;
}

/** The operand of each op that shows the sign or payload of a NaN. */
const READS_NAN_BITS = new Map([
  ["arith.bitcast", 0],
  ["vector.bitcast", 0],
  ["tensor.bitcast", 0],
  ["math.copysign", 1],
]);

const holdsNaN = (data: Data): boolean =>
  data instanceof ShapedData ? Array.from(data.elements).includes(Number.NaN) : Number.isNaN(data);

/** The interpreter has only one NaN, so a run that looks inside one says nothing about what is right. */
class OriginalObserver extends Observer {
  protected override evaluatorOf(op: Operation): Evaluator {
    const [evaluate, position] = [super.evaluatorOf(op), READS_NAN_BITS.get(op.name)];
    if (position === undefined) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      if (holdsNaN(operands[position]))
        throw new NoSemantics("reads the bits of a NaN, which the interpreter does not keep");
      return evaluate(operands, machine);
    };
  }
}

function usesFastMath(fn: Operation): boolean {
  let found = false;
  (fn.parentOp ?? fn).walk((op) => {
    found ||= /fast|reassoc|nsz|arcp|contract|afn/.test(String(op.attribute("fastmath") ?? "").replace("fastmath", ""));
  });
  return found;
}

function elementsIn(args: readonly Data[]): number {
  const countOf = (data: Data): number =>
    typeof data === "object" && "shape" in data ? data.shape.reduce((a, b) => a * b, 1) : 1;
  return args.reduce((sum: number, data) => sum + countOf(data), 0);
}

/** Runs `fn`, which has a body, on given or generated inputs. */
export function recordBaseline(fn: Operation, options: ValueOptions = {}): Baseline {
  const { inputs: given, seed = DEFAULT_VALUE_OPTIONS.seed, samples = DEFAULT_VALUE_OPTIONS.samples } = options;
  const { maxSteps = DEFAULT_VALUE_OPTIONS.maxSteps, exhaustiveBits = DEFAULT_VALUE_OPTIONS.exhaustiveBits } = options;
  const tolerance = options.tolerance ?? (usesFastMath(fn) ? FASTMATH_TOLERANCE : 0);
  const signature = required(signatureOf(fn), "function type");
  const generator = new InputGenerator(fn, signature.inputs, {
    seed,
    exhaustiveBits,
    cornerInputs: samples / 2,
    hasModerateFloats: tolerance > 0,
  });
  const observer = new OriginalObserver(fn);
  const order = new Map<Operation | undefined, number>();
  fn.walk((op) => order.set(op, order.size));
  const [runs, stops]: [Run[], InterpreterError[]] = [[], []];
  const fixedCount = given?.length ?? generator.exhaustiveCount;
  let [attempts, returned, spent, limit] = [0, 0, 0, given ? (options.maxSteps ?? Infinity) : FIRST_STEP_LIMIT];
  const wantsMore = (): boolean =>
    fixedCount === undefined ? returned < samples && attempts < samples * ATTEMPTS_PER_SAMPLE : attempts < fixedCount;
  for (; wantsMore() && (given || spent < maxSteps); attempts++) {
    let args: readonly Data[];
    try {
      args = given?.[attempts] ?? generator.next();
    } catch (error) {
      if (!(error instanceof NoSemantics)) throw error;
      return { signature, tolerance, runs, stops, obstacle: error.message, isExhaustive: false };
    }
    let behavior = observer.observe(args, seed + attempts, limit);
    // Until one run has returned, there is no telling a long program from an endless one.
    while (
      behavior.stop?.reason === "out-of-steps" &&
      returned === 0 &&
      limit < maxSteps &&
      attempts >= (fixedCount ? 0 : 2)
    ) {
      limit *= STEP_LIMIT_GROWTH;
      behavior = observer.observe(args, seed + attempts, limit);
    }
    const { stop, steps, effects } = behavior;
    spent += steps + elementsIn(args);
    generator.report(stop ? (order.get(stop.diagnostic.op) ?? 0) : Infinity);
    if (stop) stops.push(stop);
    else returned++;
    if (!stop) limit = Math.max(limit, Math.min(steps * STEP_LIMIT_GROWTH, maxSteps));
    if (!stop || (stop.reason === "out-of-steps" && effects.length > 0))
      runs.push({ args, seed: seed + attempts, behavior });
  }
  const isComplete =
    stops.every(({ reason }) => reason === "undefined-behavior") &&
    runs.every(({ behavior }) => behavior.effects.every((effect) => "printed" in effect));
  return { signature, tolerance, runs, stops, isExhaustive: !given && attempts === fixedCount && isComplete };
}
