import {
  bitLength,
  ceilDivide,
  decodeFloat,
  type ElementFunction,
  encodeFloat,
  type FloatFormat,
  floorDivide,
  type Poison,
  roundFloat,
  roundRatio,
} from "../kit.ts";
import { fusedMultiplyAdd, isNegative, roundHalfAway, roundHalfEven } from "../math/functions.ts";
import type { RoundingMode } from "./attributes.ts";
import { roundInMode } from "./float-bits.ts";
import { fitsSigned } from "./widths.ts";

// A meaning that computes only through a domain serves both the interpreter, whose numbers are known, and the prover,
// whose numbers are not. It may branch on what the domain's tests answer: the prover then runs it once for each answer.

/** An integer of any size. */
export type Int = bigint | { readonly unknown: "integer" };
/** A double. */
export type Float = number | { readonly unknown: "float" };

/** Nothing here wraps, except `signed` and `unsigned`. */
export interface Integers {
  add(a: Int, b: Int): Int;
  subtract(a: Int, b: Int): Int;
  multiply(a: Int, b: Int): Int;
  /** Rounds towards zero. No divisor may be zero. */
  divide(a: Int, b: Int): Int;
  floorDivide(a: Int, b: Int): Int;
  ceilDivide(a: Int, b: Int): Int;
  remainder(a: Int, b: Int): Int;
  and(a: Int, b: Int): Int;
  or(a: Int, b: Int): Int;
  xor(a: Int, b: Int): Int;
  /** `amount` must be at least 0, and below `limit`. */
  shiftLeft(a: Int, amount: Int, limit: number): Int;
  shiftRight(a: Int, amount: Int): Int;
  /** The low `width` bits, read with a sign. */
  signed(width: number, a: Int): Int;
  unsigned(width: number, a: Int): Int;
  /** `a` must not be negative. */
  bitLength(a: Int): Int;
  countOnes(a: Int): Int;
  equal(a: Int, b: Int): boolean;
  less(a: Int, b: Int): boolean;
}

/** The arithmetic of IEEE 754. */
export interface Floats {
  add(a: Float, b: Float): Float;
  subtract(a: Float, b: Float): Float;
  multiply(a: Float, b: Float): Float;
  divide(a: Float, b: Float): Float;
  /** a * b + c, rounded once. */
  fusedMultiplyAdd(format: FloatFormat, a: Float, b: Float, c: Float): Float;
  sqrt(a: Float): Float;
  negate(a: Float): Float;
  abs(a: Float): Float;
  /** NaN if either is, and -0 is below 0. */
  maximum(a: Float, b: Float): Float;
  minimum(a: Float, b: Float): Float;
  round(format: FloatFormat, a: Float, mode?: RoundingMode): Float;
  roundToWhole(a: Float, mode: RoundingMode): Float;
  /** The nearest float of the format, though the caller may still have to round it. */
  fromInteger(format: FloatFormat, a: Int): Float;
  /** `a` must be whole, and fit `width` bits with or without a sign. */
  toInteger(a: Float, width: number): Int;
  fromBits(format: FloatFormat, bits: Int): Float;
  toBits(format: FloatFormat, a: Float): Int;
  /** A function of which the prover knows only the `name`, and so that equal arguments give equal results. */
  opaque(name: string, compute: (...operands: never[]) => number): (...operands: (Int | Float)[]) => Float;
  equal(a: Float, b: Float): boolean;
  less(a: Float, b: Float): boolean;
  isNaN(a: Float): boolean;
  isInfinite(a: Float): boolean;
  /** True of -0 too. */
  isNegative(a: Float): boolean;
}

export interface Domain {
  readonly int: Integers;
  readonly float: Floats;
}

const TO_WHOLE: Record<RoundingMode, (a: number) => number> = {
  to_nearest_even: roundHalfEven,
  downward: Math.floor,
  upward: Math.ceil,
  toward_zero: Math.trunc,
  to_nearest_away: roundHalfAway,
};

/** The domain of known numbers. */
export const CONCRETE: Domain = {
  int: {
    add: (a: bigint, b: bigint) => a + b,
    subtract: (a: bigint, b: bigint) => a - b,
    multiply: (a: bigint, b: bigint) => a * b,
    divide: (a: bigint, b: bigint) => a / b,
    floorDivide,
    ceilDivide,
    remainder: (a: bigint, b: bigint) => a % b,
    and: (a: bigint, b: bigint) => a & b,
    or: (a: bigint, b: bigint) => a | b,
    xor: (a: bigint, b: bigint) => a ^ b,
    shiftLeft: (a: bigint, amount: bigint) => a << amount,
    shiftRight: (a: bigint, amount: bigint) => a >> amount,
    signed: BigInt.asIntN,
    unsigned: BigInt.asUintN,
    bitLength: (a: bigint) => BigInt(bitLength(a)),
    countOnes: (a: bigint) => BigInt(a.toString(2).replaceAll("0", "").length),
    equal: (a: bigint, b: bigint) => a === b,
    less: (a: bigint, b: bigint) => a < b,
  },
  float: {
    add: (a: number, b: number) => a + b,
    subtract: (a: number, b: number) => a - b,
    multiply: (a: number, b: number) => a * b,
    divide: (a: number, b: number) => a / b,
    fusedMultiplyAdd,
    sqrt: Math.sqrt,
    negate: (a: number) => -a,
    abs: Math.abs,
    maximum: Math.max,
    minimum: Math.min,
    round: (format, a: number, mode) => (mode ? roundInMode(format, a, mode) : roundFloat(format, a)),
    roundToWhole: (a: number, mode) => TO_WHOLE[mode](a),
    // Going through a double that is not exact would round twice.
    fromInteger: (format, a: bigint) =>
      fitsSigned(54, a) ? Number(a) : decodeFloat(format, roundRatio(format, a < 0n, a < 0n ? -a : a, 1n)),
    toInteger: (a: number) => BigInt(a),
    fromBits: decodeFloat,
    toBits: encodeFloat,
    opaque: (_, compute) => compute as ReturnType<Floats["opaque"]>,
    equal: (a: number, b: number) => a === b,
    less: (a: number, b: number) => a < b,
    isNaN: Number.isNaN,
    isInfinite: (a: number) => Math.abs(a) === Infinity,
    isNegative,
  },
};

/** An `ElementFunction` on the numbers of any domain. */
export type GenericFunction = {
  apply(...operands: (Int | Float)[]): Int | Float | Poison | readonly (Int | Float)[];
}["apply"];

type GenericMeaning<Op> = { meaning(domain: Domain, op: Op): GenericFunction }["meaning"];

const genericMeanings = new WeakMap<object, GenericMeaning<unknown>>();

/** An op's `evaluateElement` that the prover can see into. Of any other, it knows only that it is a function. */
export function inAnyDomain<Op>(meaning: GenericMeaning<Op>): (op: Op) => ElementFunction {
  const evaluateElement = (op: Op): ElementFunction => meaning(CONCRETE, op) as ElementFunction;
  genericMeanings.set(evaluateElement, meaning);
  return evaluateElement;
}

/** What `inAnyDomain` made `evaluateElement` from, if it did. */
export function genericMeaningOf(evaluateElement: object): GenericMeaning<unknown> | undefined {
  return genericMeanings.get(evaluateElement);
}
