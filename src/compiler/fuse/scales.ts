import * as arith from "../../dialects/arith/ops.ts";
import type { DenseElementsAttr } from "../../dialects/kit.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { isApply, isLoad, type Term } from "../../terms/term.ts";
import { isAccess } from "./lazy-tensor.ts";

// Whether a sum's scales may be applied after it. With an infinite one, a zero or a mix of signs would have given NaN.

/** Two such scales and any sum of 32 bits have a product that neither overflows nor loses digits. */
const isModerate = (value: number): boolean =>
  value === 0 || (Math.abs(value) >= 2 ** -60 && Math.abs(value) <= 2 ** 40);
const MAX_SCALES = 2;

function areModerate(constant: DenseElementsAttr): boolean {
  for (let i = 0; i < constant.type.elementCount; i++) if (!isModerate(Number(constant.at(i)?.value))) return false;
  return true;
}

function isModerateConstant(scale: Term): boolean {
  if (scale.kind === "constant") return isModerate(Number(scale.value.value));
  if (isApply(scale, "arith.extf")) return isModerateConstant(scale.operands[0]);
  const source = isAccess(scale) ? scale.source.flat : isLoad(scale) && scale.source;
  const constant = tessera.constantOf(source);
  return constant !== undefined && tessera.layersOf(constant).every(areModerate);
}

/** They may if `product` allows reassociation, or if their values are known to be harmless. */
export function mayScaleAfterwards(product: Term, scales: readonly Term[]): boolean {
  const isAllowed = isApply(product) && arith.MulF.match(product.sample)?.fastmath.includes("reassoc");
  return isAllowed || (scales.length <= MAX_SCALES && scales.every(isModerateConstant));
}
