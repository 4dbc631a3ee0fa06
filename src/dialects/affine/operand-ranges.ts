import {
  AffineBinary,
  AffineConstant,
  type AffineExpr,
  BlockArgument,
  ceilDivide,
  flattenAffineExpr,
  floorDivide,
  greatestCommonDivisor,
  knownDivisor,
  mapParts,
  type ViewOf,
} from "../kit.ts";
import { type AppliedMap, operandOf } from "./applied-map.ts";
import { constantBound, For, type Side } from "./control-ops.ts";

// Simplifications that use the bounds and steps of the loops whose induction variables a map is applied to.

/** Both ends are included. One that is left out is not known. */
interface Interval {
  readonly min?: bigint;
  readonly max?: bigint;
}

function loopOver(expr: AffineExpr, applied: AppliedMap): ViewOf<typeof For> | undefined {
  const value = operandOf(expr, applied);
  const loop = value instanceof BlockArgument && value.index === 0 ? For.match(value.owner.parentOp) : undefined;
  return loop && loop.step > 0n ? loop : undefined;
}

function intervalOfTerm(term: AffineExpr, applied: AppliedMap): Interval {
  if (term instanceof AffineConstant) return { min: term.value, max: term.value };
  const loop = loopOver(term, applied);
  if (!loop) return {};
  const [min, end] = [constantBound(loop.lowerBoundMap), constantBound(loop.upperBoundMap)];
  if (end === undefined) return { min };
  return { min, max: end - 1n - (min === undefined ? 0n : (end - 1n - min) % loop.step) };
}

function intervalOfDivision({ operator, lhs }: AffineBinary, divisor: bigint, applied: AppliedMap): Interval {
  const { min, max } = intervalOf(lhs, applied);
  const divide = (end?: bigint): bigint | undefined =>
    end === undefined ? undefined : (operator === "ceildiv" ? ceilDivide : floorDivide)(end, divisor);
  if (operator !== "mod") return { min: divide(min), max: divide(max) };
  const quotient = divide(min);
  if (min === undefined || max === undefined || quotient === undefined || quotient !== divide(max))
    return { min: 0n, max: divisor - 1n };
  return { min: min - quotient * divisor, max: max - quotient * divisor };
}

/** The positive constant that `expr` divides by, if it is a quotient or remainder. */
function divisorOf({ operator, rhs }: AffineBinary): bigint | undefined {
  return operator !== "+" && operator !== "*" && rhs instanceof AffineConstant && rhs.value > 0n
    ? rhs.value
    : undefined;
}

function intervalOf(expr: AffineExpr, applied: AppliedMap): Interval {
  const divisor = expr instanceof AffineBinary && divisorOf(expr);
  if (divisor) return intervalOfDivision(expr, divisor, applied);
  const form = flattenAffineExpr(expr);
  if (!form) return {};
  const extreme = (sign: bigint): bigint | undefined => {
    let total = 0n;
    for (const [term, coefficient] of form) {
      const end = intervalOfTerm(term, applied)[coefficient * sign > 0n ? "max" : "min"];
      if (end === undefined) return undefined;
      total += coefficient * end;
    }
    return total;
  };
  return { min: extreme(-1n), max: extreme(1n) };
}

/** The largest number known to divide `expr`. */
function strideOf(expr: AffineExpr, applied: AppliedMap): bigint {
  const loop = loopOver(expr, applied);
  return loop
    ? loop.lowerBoundMap.results.map(knownDivisor).reduce(greatestCommonDivisor, loop.step)
    : knownDivisor(expr);
}

function isBelow({ min, max }: Interval, limit: bigint): boolean {
  return min !== undefined && max !== undefined && min >= 0n && max < limit;
}

/** `expr` as `multiple + rest`, where `stride` divides `multiple` and 0 <= rest < stride. */
function splitAtStride(
  expr: AffineExpr,
  applied: AppliedMap,
): { multiple: AffineExpr; rest: AffineExpr; stride: bigint } | undefined {
  if (!(expr instanceof AffineBinary) || expr.operator !== "+") return undefined;
  return [
    [expr.lhs, expr.rhs],
    [expr.rhs, expr.lhs],
  ]
    .map(([multiple, rest]) => ({ multiple, rest, stride: strideOf(multiple, applied) }))
    .find(({ rest, stride }) => isBelow(intervalOfTerm(rest, applied), stride));
}

function simplifyDivision(expr: AffineExpr, applied: AppliedMap): AffineExpr {
  const divisor = expr instanceof AffineBinary && divisorOf(expr);
  if (!divisor) return expr;
  const { operator, lhs } = expr;
  const split = splitAtStride(lhs, applied);
  if (operator === "mod") {
    if (isBelow(intervalOf(lhs, applied), divisor)) return lhs;
    if (split && split.stride % divisor === 0n) return split.rest.mod(divisor);
    return strideOf(lhs, applied) % divisor === 0n ? AffineConstant.get(0) : expr;
  }
  const { min, max } = intervalOf(expr, applied);
  if (min !== undefined && min === max) return AffineConstant.get(min);
  return operator === "floordiv" && split && divisor % split.stride === 0n ? split.multiple.floorDiv(divisor) : expr;
}

/** Removes the divisions and remainders whose outcome follows from the loops. */
export function simplifyWithRanges(applied: AppliedMap): AppliedMap {
  const { map, operands } = applied;
  const results = map.results.map((result) => mapParts(result, (part) => simplifyDivision(part, applied)));
  return { map: map.withResults(results), operands };
}

/** Drops the results of a loop bound that another result always overrides. */
export function dropDominatedResults(applied: AppliedMap, side: Side): AppliedMap {
  const { map, operands } = applied;
  if (operands.length === 0) return applied;
  const intervals = map.results.map((result) => intervalOf(result, applied));
  const isOrdered = ({ max }: Interval, { min }: Interval): boolean =>
    max !== undefined && min !== undefined && max <= min;
  const kept = new Set(intervals.keys());
  // From the last, so that the first of equal results stays.
  for (let i = intervals.length - 1; i >= 0; i--) {
    const overrides = (other: number): boolean =>
      side === "lower" ? isOrdered(intervals[i], intervals[other]) : isOrdered(intervals[other], intervals[i]);
    if ([...kept].some((other) => other !== i && overrides(other))) kept.delete(i);
  }
  const results = [...kept].map((i) => {
    const { min, max } = intervals[i];
    return min !== undefined && min === max ? AffineConstant.get(min) : map.results[i];
  });
  return { map: map.withResults(results), operands };
}
