import { type ElementType, limitsOf } from "./element-types.ts";
import type { ScalarExpr } from "./scalar.ts";

/** A whole-numbered float as the nearest integer that `type` has. */
export function saturated(x: ScalarExpr, type: ElementType): ScalarExpr {
  const [low, high] = limitsOf(type);
  // A float may not hold the greatest integer, so the clamp alone would leave one that is too large.
  const clamped = x.clamp(Number(low), Number(high)).to(type);
  return type.mlir.width < 32 ? clamped : x.ge(Number(high)).select(high, clamped);
}
