import type { IntegerPredicate, OverflowFlags } from "../../../dialects/arith/attributes.ts";
import { ceilDivide, floorDivide } from "../../../dialects/kit.ts";
import {
  atCorners,
  difference,
  type Interval,
  maximum,
  minimum,
  overlap,
  product,
  quotient,
  remainder,
  sum,
} from "./interval.ts";
import { IntegerRange, limitsOf, type Reading } from "./range.ts";

// The ranges of the results of integer operations. Operands for which an operation is poison or undefined are left out.

export type Binary = (a: IntegerRange, b: IntegerRange, flags: OverflowFlags) => IntegerRange;
type Exact = (a: Interval, b: Interval, width: number) => Interval | undefined;

function under(reading: Reading, exact: Exact): Binary {
  return (a, b, flags) => {
    const { width } = a;
    const all = exact(a[reading], b[reading], width);
    const cannotWrap = flags.includes(reading === "signed" ? "nsw" : "nuw");
    const possible = all && cannotWrap ? overlap(all, limitsOf(width, reading)) : all;
    return possible ? IntegerRange.wrapping(width, possible) : IntegerRange.full(width);
  };
}

/** For an operation whose bits are the same under both readings. */
function underBoth(exact: Exact): Binary {
  const signed = under("signed", exact);
  const unsigned = under("unsigned", exact);
  return (a, b, flags) => signed(a, b, flags).intersection(unsigned(a, b, flags));
}

function dividing(divide: (a: bigint, b: bigint) => bigint): Exact {
  return (a, b) => quotient(a, b, divide);
}

function shifting(shift: (a: bigint, amount: bigint) => bigint): Exact {
  return (a, b, width) => {
    const amounts = overlap(b, { min: 0n, max: BigInt(width - 1) });
    return amounts && atCorners(a, amounts, shift);
  };
}

/** The bits that are set in all of the range, and those that may be set in some of it. */
function bitsOf({ unsigned: { min, max } }: IntegerRange): { always: bigint; ever: bigint } {
  const varying = min === max ? 0n : (1n << BigInt((min ^ max).toString(2).length)) - 1n;
  return { always: min & ~varying, ever: max | varying };
}

function bitwise(combine: (a: ReturnType<typeof bitsOf>, b: ReturnType<typeof bitsOf>) => Interval): Binary {
  return (a, b) => IntegerRange.wrapping(a.width, combine(bitsOf(a), bitsOf(b)));
}

const truncating = dividing((a, b) => a / b);
const shiftingRight = shifting((a, amount) => a >> amount);

/** By their names in the `index` dialect. */
export const BINARY_RANGES = {
  add: underBoth(sum),
  sub: underBoth(difference),
  mul: underBoth(product),
  divs: under("signed", truncating),
  divu: under("unsigned", truncating),
  ceildivs: under("signed", dividing(ceilDivide)),
  ceildivu: under("unsigned", dividing(ceilDivide)),
  floordivs: under("signed", dividing(floorDivide)),
  rems: under("signed", remainder),
  remu: under("unsigned", remainder),
  maxs: under("signed", maximum),
  maxu: under("unsigned", maximum),
  mins: under("signed", minimum),
  minu: under("unsigned", minimum),
  shl: underBoth(shifting((a, amount) => a << amount)),
  shrs: under("signed", shiftingRight),
  shru: under("unsigned", shiftingRight),
  and: bitwise((a, b) => ({ min: a.always & b.always, max: a.ever & b.ever })),
  or: bitwise((a, b) => ({ min: a.always | b.always, max: a.ever | b.ever })),
  xor: bitwise((a, b) => ({
    min: (a.always & ~b.ever) | (b.always & ~a.ever),
    max: (a.ever | b.ever) & ~(a.always & b.always),
  })),
} satisfies Record<string, Binary>;

function isLess(a: Interval, b: Interval): boolean | undefined {
  if (a.max < b.min) return true;
  return a.min >= b.max ? false : undefined;
}

function isEqual(a: IntegerRange, b: IntegerRange): boolean | undefined {
  if (a.value !== undefined && a.value === b.value) return true;
  return overlap(a.signed, b.signed) && overlap(a.unsigned, b.unsigned) ? undefined : false;
}

/** The range of a comparison's one bit. */
export function compareRanges(predicate: IntegerPredicate, a: IntegerRange, b: IntegerRange): IntegerRange {
  const reading = predicate[0] === "u" ? "unsigned" : "signed";
  const relation = predicate.slice(-2);
  const [first, second] = relation === "gt" || relation === "le" ? [b, a] : [a, b];
  const outcome = relation === "eq" || relation === "ne" ? isEqual(a, b) : isLess(first[reading], second[reading]);
  const isNegated = relation.endsWith("e");
  return outcome === undefined ? IntegerRange.full(1) : IntegerRange.constant(1, BigInt(outcome !== isNegated));
}
