import { highestSigned, lowestSigned } from "../../../dialects/arith/widths.ts";
import { covers, hull, type Interval, overlap } from "./interval.ts";

export type Reading = "signed" | "unsigned";

/** All that `width` bits can stand for. */
export function limitsOf(width: number, reading: Reading): Interval {
  if (reading === "unsigned" || width === 0) return { min: 0n, max: (1n << BigInt(width)) - 1n };
  return { min: lowestSigned(width), max: highestSigned(width) };
}

function wrap({ min, max }: Interval, width: number, reading: Reading): Interval {
  const read = reading === "signed" ? BigInt.asIntN : BigInt.asUintN;
  const wrapped = { min: read(width, min), max: read(width, max) };
  return wrapped.max - wrapped.min === max - min ? wrapped : limitsOf(width, reading);
}

/** Where an integer, or each element of a vector or tensor, lies under either reading of its bits, unless it is poison. */
export class IntegerRange {
  private static readonly fullRanges = new Map<number, IntegerRange>();

  private constructor(
    readonly width: number,
    readonly signed: Interval,
    readonly unsigned: Interval,
  ) {}

  static full(width: number): IntegerRange {
    const range = IntegerRange.fullRanges.get(width) ?? IntegerRange.wrapping(width, limitsOf(width, "unsigned"));
    IntegerRange.fullRanges.set(width, range);
    return range;
  }

  /** The low `width` bits of the integers in `exact`. */
  static wrapping(width: number, exact: Interval): IntegerRange {
    return new IntegerRange(width, wrap(exact, width, "signed"), wrap(exact, width, "unsigned"));
  }

  static constant(width: number, value: bigint): IntegerRange {
    return IntegerRange.wrapping(width, { min: value, max: value });
  }

  /** The one value, sign-extended. */
  get value(): bigint | undefined {
    const only = [this.signed, this.unsigned].find(({ min, max }) => min === max);
    return only && BigInt.asIntN(this.width, only.min);
  }

  get isNonNegative(): boolean {
    return this.signed.min >= 0n;
  }

  /** This very object, if it covers `other`. */
  union(other: IntegerRange): IntegerRange {
    if (covers(this.signed, other.signed) && covers(this.unsigned, other.unsigned)) return this;
    return new IntegerRange(this.width, hull([this.signed, other.signed]), hull([this.unsigned, other.unsigned]));
  }

  /** Ranges that exclude each other describe only poison, for which any range is right. */
  intersection(other: IntegerRange): IntegerRange {
    const signed = overlap(this.signed, other.signed);
    const unsigned = overlap(this.unsigned, other.unsigned);
    return signed && unsigned ? new IntegerRange(this.width, signed, unsigned) : this;
  }

  /** After a truncation, or an extension under `reading`. */
  resized(width: number, reading: Reading): IntegerRange {
    const read = IntegerRange.wrapping(width, this[reading]);
    if (width > this.width) return read;
    return read.intersection(IntegerRange.wrapping(width, reading === "signed" ? this.unsigned : this.signed));
  }
}
