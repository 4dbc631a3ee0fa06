import {
  bitsOfNumber,
  decodeFloat,
  elementOf,
  encodeFloat,
  FloatAttr,
  type FloatFormat,
  type FloatType,
  joinFloat,
  type NumberAttr,
  roundFloat,
  splitFloat,
  type Value,
} from "../kit.ts";
import type { RoundingMode } from "./attributes.ts";

// A JavaScript number has neither a NaN's sign and payload nor more than 64 bits, so exact folds work on bits.

/** The format of a float, or of a shaped value's elements. */
export function formatOf({ type }: Pick<Value, "type">): FloatFormat {
  return (elementOf(type) as FloatType).format;
}

export function hasSignBit(x: NumberAttr): boolean {
  return splitFloat(formatOf(x), bitsOfNumber(x)).negative;
}

/** Nothing if the format has no such value. */
export function withSignBit(x: NumberAttr, negative: boolean): NumberAttr | undefined {
  if (!(x instanceof FloatAttr) || hasSignBit(x) === negative) return x;
  const { format, width } = x.type;
  if (format.fractionBits === 0) return undefined;
  // Where negative zero's bits stand for NaN, neither that nor zero has a sign to change.
  if (format.nan === "negativeZero" && !x.value) return x;
  return FloatAttr.fromBits(x.type, x.bits ^ (1n << BigInt(width - 1)));
}

/** The same value in another type, if that holds it exactly. */
export function convertExactly(x: NumberAttr, type: FloatType): FloatAttr | undefined {
  const [from, bits] = [formatOf(x), bitsOfNumber(x)];
  const converted = joinFloat(type.format, splitFloat(from, bits));
  return joinFloat(from, splitFloat(type.format, converted)) === bits ? FloatAttr.fromBits(type, converted) : undefined;
}

/** Whether `wide` holds every value of `narrow`. */
export function holdsAllOf(wide: FloatFormat, narrow: FloatFormat): boolean {
  return (
    wide.nan === "ieee" &&
    wide.fractionBits >= narrow.fractionBits &&
    (wide.exponentBits > narrow.exponentBits || (wide.exponentBits === narrow.exponentBits && narrow.nan === "ieee"))
  );
}

export function roundInMode(format: FloatFormat, x: number, mode: RoundingMode): number {
  const nearest = roundFloat(format, x);
  if (mode === "to_nearest_even" || Math.abs(nearest) === Math.abs(x) || !Number.isFinite(x)) return nearest;
  // Magnitudes are in the order of their bits, and what overflow gives follows the largest.
  const magnitude = Math.abs(x);
  const bits = encodeFloat(format, magnitude);
  // A format with no zero has nothing below its smallest value.
  if (decodeFloat(format, 0n) > magnitude) return nearest;
  const bitsBelow = decodeFloat(format, bits) < magnitude ? bits : bits - 1n;
  const [below, above] = [decodeFloat(format, bitsBelow), decodeFloat(format, bitsBelow + 1n)];
  if (mode === "to_nearest_away" && above - magnitude !== magnitude - below) return nearest;
  const isOutward = mode === "to_nearest_away" || mode === (x < 0 ? "downward" : "upward");
  // A format with neither infinity nor NaN has nothing above its largest value.
  return Math.sign(x) * (isOutward && !(above < magnitude) ? above : below);
}

export function smallestNormal(format: FloatFormat): number {
  return decodeFloat(format, format.fractionBits === 0 ? 0n : 1n << BigInt(format.fractionBits));
}
