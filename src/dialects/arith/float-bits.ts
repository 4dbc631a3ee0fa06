import {
  bitsOfNumber,
  elementOf,
  FloatAttr,
  type FloatFormat,
  type FloatType,
  type NumberAttr,
  splitFloat,
  type Value,
} from "../kit.ts";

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
