import * as affine from "../../../dialects/affine/control-ops.ts";
import { widthOf } from "../../../dialects/arith/widths.ts";
import { constantNumbers, integerLike, type Operation, type Value } from "../../../dialects/kit.ts";
import { DataFlow, type Domain, type FactOf } from "../data-flow.ts";
import { type Bound, inductionOf } from "../induction.ts";
import { spanOf } from "./interval.ts";
import { RANGE_RULES } from "./ops.ts";
import { IntegerRange } from "./range.ts";

export { IntegerRange } from "./range.ts";

/** Any other value has the one range of no bits. */
const isInteger = (value: Value): boolean => value.is(integerLike) && widthOf(value) > 0;

function rangeOfConstant(value: Value): IntegerRange | undefined {
  const numbers = constantNumbers(value);
  if (!numbers?.length) return undefined;
  const width = widthOf(value);
  const under = (read: typeof BigInt.asIntN): IntegerRange =>
    IntegerRange.wrapping(width, spanOf(Array.from(numbers, (number) => read(width, BigInt(number)))));
  return under(BigInt.asIntN).intersection(under(BigInt.asUintN));
}

/** In a loop that never runs, any range is right. */
function counting(width: number, first: bigint, end: bigint): IntegerRange {
  return IntegerRange.wrapping(width, { min: first, max: end > first ? end - 1n : first });
}

function rangeOfInductionVar(value: Value, rangeOf: FactOf<IntegerRange>): IntegerRange | undefined {
  if (!isInteger(value)) return undefined;
  const width = widthOf(value);
  const affineLoop = !value.definingOp && value.index === 0 && affine.For.match(value.block?.parentOp);
  if (affineLoop) {
    const first = affine.constantBound(affineLoop.lowerBoundMap);
    const end = affine.constantBound(affineLoop.upperBoundMap);
    return first === undefined || end === undefined ? undefined : counting(width, first, end);
  }
  const induction = inductionOf(value);
  if (!induction) return undefined;
  const reading = induction.isUnsigned ? "unsigned" : "signed";
  const range = (bound: Bound): IntegerRange =>
    typeof bound === "number" ? IntegerRange.constant(width, BigInt(bound)) : rangeOf(bound);
  return counting(width, range(induction.lower)[reading].min, range(induction.upper)[reading].max);
}

const RANGES: Domain<IntegerRange> = {
  unknown: (value) => IntegerRange.full(isInteger(value) ? widthOf(value) : 0),
  join: (known, other) => known.union(other),
  transfer(op, rangeOf): (IntegerRange | undefined)[] {
    if (!isInteger(op.result)) return [];
    if (op.has("constant")) return [rangeOfConstant(op.result)];
    const operands = op.operands.map(rangeOf);
    const hasNoBits = operands.some(({ width }, i) => width === 0 && op.operand(i).is(integerLike));
    return hasNoBits && !op.ask("measuresOperand") ? [] : [RANGE_RULES.get(op.name)?.(operands, op)];
  },
  assume: rangeOfInductionVar,
  integerOf: ({ width, value }) => (width > 0 ? value : undefined),
};

export type RangeOf = (value: Value) => IntegerRange | undefined;

/** The range of each integer inside `root` that may be computed. */
export function findRanges(root: Operation): RangeOf {
  const flow = new DataFlow(root, RANGES);
  return (value) => (isInteger(value) ? flow.factOf(value) : undefined);
}
