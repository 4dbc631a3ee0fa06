import type { InterpreterError } from "../../interpreter/interpreter.ts";
import type { Data } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import type { FunctionType } from "../../ir/types.ts";
import { copyBeside, findReachable } from "./functions.ts";
import { isUnorderedSum, looseFlagsOf } from "./rounding.ts";
import { type Run, Sampler, type SamplerOptions } from "./sampler.ts";
import { homesOf, signatureOf } from "./signatures.ts";

export type { Run };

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
  /** Whether arguments may be poison, and whether buffers may overlap. By default they may, where two versions are compared. */
  readonly poison?: boolean;
  readonly overlap?: boolean;
}

export const DEFAULT_VALUE_OPTIONS = { seed: 0, samples: 300, maxSteps: 4_000_000, exhaustiveBits: 12 } as const;
const FASTMATH_TOLERANCE = 1e-4;

/** What a function did on some inputs: all that is needed to judge later versions of it. */
export interface Baseline {
  readonly signature: FunctionType;
  /** For each result, the argument that bufferization would leave it in. */
  readonly homes?: readonly (number | undefined)[];
  readonly tolerance: number;
  /** A copy of the function, if it leaves some rounding open, to tell how far that can move its results. */
  readonly rounding?: { readonly fn: Operation; readonly isEverywhere: boolean };
  /** That of the machine that the runs were made for. The default is 1. */
  readonly vscale?: number;
  /** The runs that returned, and those that had side effects before they ran out of steps. */
  readonly runs: readonly Run[];
  /** Why the other inputs were of no use. */
  readonly stops: readonly InterpreterError[];
  /** Why there are no inputs at all. */
  readonly obstacle?: string;
  /** Whether every possible input was tried. */
  readonly isExhaustive: boolean;
}

const isLoose = (op: Operation): boolean => looseFlagsOf(op).length > 0;

/** The baseline of `fn`, which has a body, before any input is tried. */
export function baselineOf(fn: Operation, options: ValueOptions): Baseline {
  // One walk settles it for most programs.
  const isOpen =
    options.tolerance === undefined && findReachable(fn, (op) => isUnorderedSum(op) || isLoose(op)) !== undefined;
  const tolerance = options.tolerance ?? (isOpen && findReachable(fn, isLoose) ? FASTMATH_TOLERANCE : 0);
  const mayRound = isOpen || tolerance > 0;
  return {
    signature: required(signatureOf(fn), "function type"),
    homes: homesOf(fn),
    tolerance,
    rounding: mayRound ? { fn: copyBeside(fn), isEverywhere: options.tolerance !== undefined } : undefined,
    runs: [],
    stops: [],
    isExhaustive: false,
  };
}

export function samplerOptions({ rounding }: Baseline, options: ValueOptions): SamplerOptions {
  return {
    inputs: options.inputs,
    seed: options.seed ?? DEFAULT_VALUE_OPTIONS.seed,
    samples: options.samples ?? DEFAULT_VALUE_OPTIONS.samples,
    maxSteps: options.maxSteps ?? (options.inputs ? Infinity : DEFAULT_VALUE_OPTIONS.maxSteps),
    exhaustiveBits: options.exhaustiveBits ?? DEFAULT_VALUE_OPTIONS.exhaustiveBits,
    hasModerateFloats: rounding !== undefined,
  };
}

/** Runs `fn`, which has a body, on given or generated inputs. */
export function recordBaseline(fn: Operation, options: ValueOptions = {}): Baseline {
  const baseline = baselineOf(fn, options);
  const sampler = new Sampler(fn, samplerOptions(baseline, options));
  const runs = [...sampler.runs()];
  const { stops, obstacle, isExhaustive } = sampler;
  return { ...baseline, runs, stops, obstacle, isExhaustive };
}
