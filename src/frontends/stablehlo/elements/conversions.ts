import { BOOL, type ElementType, limitsOf } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { Element } from "../tensor.ts";

/** As XLA converts: a float that does not fit in an integer gives the nearest that does, and NaN gives 0. */
export function convertNumber(x: ScalarExpr, type: ElementType): ScalarExpr {
  if (!x.isFloat || type.kind === "float" || type === BOOL) return x.to(type);
  const wide = x.widened();
  const [least, most] = limitsOf(type);
  // Both are powers of two or zero, and so exact.
  const isTooLow = wide.le(Number(least));
  const isTooHigh = wide.ge(Number(BigInt(most) + 1n));
  const inside = isTooLow.or(isTooHigh).or(wide.ne(wide)).select(0, wide).to(type);
  return isTooLow.select(least, isTooHigh.select(most, inside));
}

/** A real number gains an imaginary part of zero, and a complex one may lose its own. */
export function convertElement(element: Element, types: readonly ElementType[]): Element {
  const real = convertNumber(element[0], types[0]);
  return types.length === 1 ? [real] : [real, element[1]?.to(types[1]) ?? real.like(0)];
}
