import { saturated } from "../../../builder/conversions.ts";
import { BOOL, type ElementType } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { Element } from "../tensor.ts";

/** As XLA converts: a float that does not fit in an integer gives the nearest that does, and NaN gives 0. */
export function convertNumber(x: ScalarExpr, type: ElementType): ScalarExpr {
  if (!x.isFloat || type.kind === "float" || type === BOOL) return x.to(type);
  const wide = x.widened();
  return saturated(wide.ne(wide).select(0, wide), type);
}

/** A real number gains an imaginary part of zero, and a complex one may lose its own. */
export function convertElement(element: Element, types: readonly ElementType[]): Element {
  const real = convertNumber(element[0], types[0]);
  return types.length === 1 ? [real] : [real, element[1]?.to(types[1]) ?? real.like(0)];
}
