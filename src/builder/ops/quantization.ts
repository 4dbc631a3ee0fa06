import { DenseElementsAttr, TensorType } from "../../dialects/kit.ts";
import type { Uniform } from "../../dialects/quant/types.ts";
import { saturated } from "../conversions.ts";
import { elementTypeFor, widened } from "../element-types.ts";
import type { ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";

/** Applies `convert` to each element of `x`, with the scale and the zero point that it has. */
function mapScaled(
  x: TensorExpr,
  uniform: Uniform,
  convert: (element: ScalarExpr, scale: ScalarExpr, zeroPoint: ScalarExpr) => ScalarExpr,
): TensorExpr {
  const { program } = x;
  const { axis } = uniform;
  const type = widened(elementTypeFor(uniform.expressed));
  const [scales, zeroPoints] = [uniform.scales, uniform.zeroPoints].map((numbers) =>
    program.constant(DenseElementsAttr.get(TensorType.get([numbers.length], type.mlir), numbers), type),
  );
  if (axis !== undefined)
    program.requireEqual(x.shape[x.axis(axis)], scales.shape[0], "it needs a scale for each slice");
  return x.map((element, i) => {
    const at = [axis === undefined ? 0 : i[axis]];
    return convert(element, scales.at(at), zeroPoints.at(at));
  });
}

/** The stored integers that are nearest to the floats `x`. NaN is taken as zero. */
export function quantize(x: TensorExpr, uniform: Uniform): TensorExpr {
  return mapScaled(x, uniform, (element, scale, zeroPoint) => {
    const steps = element.eq(element).select(element, 0).to(scale.type).div(scale).add(zeroPoint);
    return saturated(steps.round(), elementTypeFor(uniform.storage)).clamp(...uniform.range);
  });
}

/** The floats that the stored integers `x` stand for. */
export function dequantize(x: TensorExpr, uniform: Uniform): TensorExpr {
  const [storage, expressed] = [uniform.storage, uniform.expressed].map(elementTypeFor);
  return mapScaled(x, uniform, (stored, scale, zeroPoint) =>
    stored.reinterpreted(storage).to(scale.type).sub(zeroPoint).mul(scale).to(expressed),
  );
}
