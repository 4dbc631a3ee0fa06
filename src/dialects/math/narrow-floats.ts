import type * as arith from "../arith/ops.ts";
import { decodeFloat, encodeFloat, type FloatFormat, f32, largestFinite, roundFloat } from "../kit.ts";
import type { Bool, Int, Real } from "./formula.ts";
import * as math from "./ops.ts";

// Every format narrower than f32 is a subset of it. These go between the two.

const CARRIER = f32.format;
/** Such a format has no sign and no zero. */
const isPowerOfTwo = ({ fractionBits }: FloatFormat): boolean => fractionBits === 0;

/** How a mode rounds a magnitude. */
interface Rounding {
  /** What to add to `bits` before clearing the `dropped` lowest. */
  increment(bits: Int, dropped: number): Int | number;
  toWhole(magnitude: Real): Real;
  /** Where a finite number that is too large stops at the largest one. */
  readonly saturates?: Bool;
}

function roundingFor(x: Real, format: FloatFormat, mode: arith.RoundingMode): Rounding {
  if (mode === "to_nearest_even" || mode === "to_nearest_away") {
    // The last significant bit of a power of two is its leading one, so it is never even.
    const breaksTiesUp = mode === "to_nearest_away" || isPowerOfTwo(format);
    return {
      increment: (bits, dropped) =>
        breaksTiesUp
          ? 2 ** (dropped - 1)
          : bits
              .shru(dropped)
              .and(1)
              .add(2 ** (dropped - 1) - 1),
      toWhole: (magnitude) => magnitude.unary(breaksTiesUp ? math.Round : math.RoundEven),
    };
  }
  const isOutward = x.is(({ upward: "ogt", downward: "olt", toward_zero: "false" } as const)[mode], 0);
  return {
    increment: (bits, dropped) => bits.of(0).unless(isOutward, 2 ** dropped - 1),
    toWhole: (magnitude) => magnitude.unary(math.Floor).unless(isOutward, magnitude.unary(math.Ceil)),
    saturates: x.isFinite().and(isOutward.not()),
  };
}

/** The value of the narrower `format` that `x` rounds to, in the type of `x`. */
export function roundTo(x: Real, format: FloatFormat, mode: arith.RoundingMode): Real {
  const { increment, toWhole, saturates } = roundingFor(x, format, mode);
  const dropped = x.format.fractionBits - format.fractionBits;
  const a = x.abs();
  const bits = a.bits();
  let result = bits
    .add(increment(bits, dropped))
    .and(-(2 ** dropped))
    .asReal();
  if (format.bias !== x.format.bias || isPowerOfTwo(format)) {
    const [smallest, largest] = [decodeFloat(format, isPowerOfTwo(format) ? 0n : 1n), largestFinite(format)];
    const beyond = x.of(roundFloat(format, Infinity));
    result = result
      .unless(result.is("ogt", largest), saturates ? beyond.unless(saturates, largest) : beyond)
      .unless(a.is("olt", 2 ** (1 - format.bias)), toWhole(a.mul(1 / smallest)).mul(smallest));
    if (isPowerOfTwo(format)) return result.atLeast(smallest).unless(x.isNaN(), NaN);
  }
  result = result.withSignOf(x).unless(x.isNaN(), roundFloat(format, NaN));
  return format.nan === "negativeZero" ? result.add(0) : result;
}

/** The number whose pattern is in the low bits of `bits`. */
export function decode(bits: Int, format: FloatFormat): Real {
  const { width, fractionBits, nan } = format;
  if (isPowerOfTwo(format)) {
    const power = bits.lowBits(width).shl(CARRIER.fractionBits).asReal();
    return power.atLeast(decodeFloat(format, 0n)).unless(power.is("oeq", Infinity), NaN);
  }
  const leftAligned = bits.shl(CARRIER.width - width).asReal();
  if (format.exponentBits === CARRIER.exponentBits) return leftAligned;
  const magnitude = bits.lowBits(width - 1);
  const aligned = magnitude.shl(CARRIER.fractionBits - fractionBits);
  // The product corrects the bias, and normalizes a subnormal.
  const finite = aligned.asReal().mul(2 ** (CARRIER.bias - format.bias));
  const overflow = encodeFloat(format, Infinity);
  const withSpecials: Record<FloatFormat["nan"], () => Real> = {
    ieee: () => finite.unless(magnitude.is("sge", overflow), aligned.or(encodeFloat(CARRIER, Infinity)).asReal()),
    allOnes: () => finite.unless(magnitude.is("eq", overflow), NaN),
    negativeZero: () => finite.unless(bits.lowBits(width).is("eq", overflow), NaN),
    none: () => finite,
  };
  return withSpecials[nan]().withSignOf(leftAligned);
}

/** The pattern, zero-extended, of a number that `format` holds. */
export function encode(x: Real, format: FloatFormat): Int {
  const { width, fractionBits, nan } = format;
  if (isPowerOfTwo(format)) return x.bits().shru(CARRIER.fractionBits).lowBits(width);
  const top = x.bits().shru(CARRIER.width - width);
  if (format.exponentBits === CARRIER.exponentBits) return top;
  const rebiased = x.mul(2 ** (format.bias - CARRIER.bias)).bits();
  const bits = rebiased
    .shru(CARRIER.fractionBits - fractionBits)
    .lowBits(width - 1)
    .or(top.and(2 ** (width - 1)));
  return nan === "ieee" || nan === "none" ? bits : bits.unless(x.isNaN(), encodeFloat(format, NaN));
}

/** `n` as a float of its own width that may be rounded again: bits that do not fit are gathered into the last one kept. */
export function toRealRoundedToOdd(n: Int, isSigned: boolean): Real {
  const { precision, type } = n.toReal();
  const [low, limit] = [2 ** (n.width - precision) - 1, 2 ** precision];
  const isLarge = isSigned ? n.add(limit).is("ugt", 2 * limit) : n.is("ugt", limit);
  const exact = n.unless(isLarge, n.and(low).add(low).or(n).and(~low));
  return isSigned ? exact.toReal() : exact.toRealUnsigned(type);
}
