import { type ElementType, INT64, limitsOf } from "../../builder/element-types.ts";
import type { Operand, ScalarExpr } from "../../builder/scalar.ts";
import * as arith from "../../dialects/arith/ops.ts";

// TOSA's integer arithmetic, all in 64 bits.

/** x / 2^shift, with halves rounded up. `nudge` is added first. */
export function roundingShift(x: ScalarExpr, shift: Operand, nudge: Operand = 0): ScalarExpr {
  // No valid program shifts by more, and the machine's result would be poison.
  const amount = x.like(shift).and(63);
  const half = amount.powerOfTwo().apply(arith.ShRUI, 1);
  return x.add(half).add(nudge).apply(arith.ShRSI, amount);
}

const FIRST_SHIFT = 31;

/** value * multiplier / 2^shift. Rounding twice is what shifting by 31, and then by the rest, would do. */
export function applyScale(
  value: ScalarExpr,
  multiplier: ScalarExpr,
  shift: ScalarExpr,
  roundsTwice: boolean,
): ScalarExpr {
  const [x, factor, amount] = [value, multiplier, shift].map((part) => part.to(INT64));
  const half = 2 ** (FIRST_SHIFT - 1);
  const nudge = roundsTwice ? amount.gt(FIRST_SHIFT).select(x.ge(0).select(half, -half), 0) : 0;
  return roundingShift(x.mul(factor), amount, nudge);
}

/** sum / count, through a multiplier and a shift for the reciprocal. */
export function scaledMean(sum: ScalarExpr, count: ScalarExpr): ScalarExpr {
  const bits = count.ceilLog2();
  const multiplier = bits
    .powerOfTwo()
    .mul(2 ** 30 + 1)
    .div(count.max(1));
  return applyScale(sum, multiplier, bits.add(30), false);
}

/** The nearest integer that `type` has. */
export function narrowed(x: ScalarExpr, type: ElementType): ScalarExpr {
  const [low, high] = limitsOf(type);
  return (type.mlir.width < x.type.mlir.width ? x.clamp(low, high) : x).to(type);
}
