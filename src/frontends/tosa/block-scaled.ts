import { FLOAT32, INT32 } from "../../builder/element-types.ts";
import type { Site } from "../../builder/lowering.ts";
import type { Indices } from "../../builder/nest.ts";
import { refuse } from "../../builder/refusal.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { requireShape } from "../../builder/views.ts";
import { FloatType, largestFinite, type Rule, type Value } from "../../dialects/kit.ts";
import * as tosa from "../../dialects/tosa/ops.ts";
import { BLOCK_SIZE } from "../../dialects/tosa/syntax.ts";
import { define } from "./define.ts";

const blockOf = (i: Indices): Indices => i.with(-1, i[i.length - 1].div(BLOCK_SIZE));

function requireBlocks(x: TensorExpr, blocks: Indices): void {
  requireShape(x, blocks.with(-1, blocks[blocks.length - 1].mul(BLOCK_SIZE)));
}

function unscaled(site: Site, data: Value, scale: Value): TensorExpr {
  const [x, scales] = [data, scale].map(site.tensor);
  requireBlocks(x, scales.shape);
  return x.map((element, i) => element.to(FLOAT32).mul(scales.at(blockOf(i)).to(FLOAT32)));
}

const EXPONENT_BITS = 0x7f800000;
const LEAST_SCALE = 2 ** -127;

/** A block's scale takes its largest element into the highest power of two that the narrow type has. */
const lowerCastToBlocks = define(tosa.CastToBlockScaled, ({ input_data, output_data }, site) => {
  const { program } = site;
  const x = site.tensor(input_data).to(FLOAT32);
  const { mlir } = site.typeOf(output_data);
  const limit = mlir instanceof FloatType ? largestFinite(mlir.format) : refuse("it needs floats");
  const blocks = blockOf(x.shape);
  requireBlocks(x, blocks);
  const largest = program.reduce(blocks, [BLOCK_SIZE], program.number(0, FLOAT32), (sofar, i, [k]) =>
    sofar.max(x.at(i.with(-1, i[i.length - 1].mul(BLOCK_SIZE).add(k))).abs()),
  );
  const scales = largest.map((magnitude) => {
    const power = magnitude.reinterpreted(INT32).and(EXPONENT_BITS).reinterpreted(FLOAT32);
    return power.div(2 ** Math.floor(Math.log2(limit))).max(LEAST_SCALE);
  });
  return [x.map((element, i) => element.div(scales.at(blockOf(i))).clamp(-limit, limit)), scales];
});

const lowerProduct = define(tosa.MatmulTBlockScaled, (op, site) => {
  const a = unscaled(site, op.a_data, op.a_scale);
  const b = unscaled(site, op.b_data, op.b_scale);
  const [batch, rows, depth] = a.sizes(3);
  const [batches, columns] = b.sizes(3);
  requireShape(b, [batches.eq(1).select(1, batch), columns, depth]);
  return site.program.sum([batch, rows, columns], [depth], ([n, i, j], [k]) =>
    a.at([n, i, k]).mul(b.atBroadcast([n, j, k])),
  );
});

export const blockScaledLowerings: readonly Rule[] = [
  define(tosa.CastFromBlockScaled, ({ input_data, input_scale }, site) => unscaled(site, input_data, input_scale)),
  lowerCastToBlocks,
  lowerProduct,
];
