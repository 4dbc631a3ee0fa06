import { FLOAT32, INT8, INT32 } from "../element-types.ts";
import type { TensorExpr } from "../tensor.ts";
import { reshape } from "../views.ts";
import { Reducer } from "./reduction.ts";

const LEVELS = 127;

function rounded(a: TensorExpr, blockSize: number): TensorExpr {
  const blocks = reshape(a.to(FLOAT32), [...a.shape.slice(0, -1), a.shape[a.rank - 1].div(blockSize), blockSize]);
  // Magnitudes are in the order of their bits, with NaN last, and integers have the quicker maximum.
  const over = new Reducer(
    blocks.map((element) => element.abs().reinterpreted(INT32)),
    [a.rank],
  );
  const scales = over.fold(0, "max").map((largest) => largest.reinterpreted(FLOAT32).div(LEVELS));
  const levels = blocks.map((element, i) => {
    const scale = over.at(scales, i);
    const level = element.div(scale).round();
    // A scale of 0 or one that is not finite gives no level, and a subnormal one may give too many.
    return level.eq(level).select(level.clamp(-LEVELS, LEVELS), 0).to(INT8);
  });
  return reshape(
    levels.map((level, i) => level.to(FLOAT32).mul(over.at(scales, i))),
    a.shape,
  );
}

/** So that products with the same input share the work. */
const known = new WeakMap<TensorExpr, { blockSize: number; result: TensorExpr }>();

/** `a` in float32, rounded to bytes that have a scale for each block of its last dimension. */
export function roundedInBlocks(a: TensorExpr, blockSize: number): TensorExpr {
  const earlier = known.get(a);
  if (earlier?.blockSize === blockSize && a.program.sees(earlier.result.value)) return earlier.result;
  const result = rounded(a, blockSize);
  known.set(a, { blockSize, result });
  return result;
}
