// Ops whose sizes are operands, as `jax.export` writes for symbolic shapes.
import { DYNAMIC, defineOp, i64ArrayAttr, i64Attr, type Operation, type TensorType, type Value } from "../kit.ts";
import { optionalIntegers } from "./attributes.ts";
import { type Complaint, checkDimensions, checkLengths, checkResult, checkSameElements } from "./checks.ts";
import { checkBroadcast, checkReshape, oneResult } from "./shape-ops.ts";
import { FUNCTIONAL } from "./syntax.ts";
import { hloTensor, scalarIndex, scalarTensor, sizesTensor } from "./types.ts";

const checkSameRank = (op: Operation, { type }: Value<TensorType>): Complaint =>
  checkResult(
    op,
    type.shape.map(() => DYNAMIC),
  );

export const DynamicIota = defineOp("stablehlo.dynamic_iota", {
  summary: "`iota`, with a shape that is an operand",
  ...oneResult,
  operands: { output_shape: sizesTensor },
  attributes: { iota_dimension: i64Attr },
  format: `$output_shape \`,\` \`dim\` \`=\` $iota_dimension ${FUNCTIONAL}`,
  verify: ({ output_shape, iota_dimension, result: { type } }) =>
    checkLengths({ output_shape }, type.rank) || checkDimensions("iota_dimension", [iota_dimension], type.rank),
});

export const DynamicBroadcastInDim = defineOp("stablehlo.dynamic_broadcast_in_dim", {
  summary: "`broadcast_in_dim`, with a shape that is an operand",
  ...oneResult,
  operands: { operand: hloTensor, output_dimensions: sizesTensor },
  attributes: {
    broadcast_dimensions: i64ArrayAttr,
    known_expanding_dimensions: optionalIntegers,
    known_nonexpanding_dimensions: optionalIntegers,
  },
  format: `$operand \`,\` $output_dimensions \`,\` \`dims\` \`=\` $broadcast_dimensions ${FUNCTIONAL}`,
  verify: ({ operand, output_dimensions, broadcast_dimensions, result }) =>
    checkLengths({ output_dimensions }, result.type.rank) || checkBroadcast(operand, broadcast_dimensions, result),
});

export const DynamicReshape = defineOp("stablehlo.dynamic_reshape", {
  summary: "`reshape`, with a shape that is an operand",
  ...oneResult,
  operands: { operand: hloTensor, output_shape: sizesTensor },
  format: `operands ${FUNCTIONAL}`,
  verify: ({ operand, output_shape, result }) =>
    checkLengths({ output_shape }, result.type.rank) || checkReshape(operand, result),
});

export const RealDynamicSlice = defineOp("stablehlo.real_dynamic_slice", {
  summary: "`slice`, with ranges that are operands",
  ...oneResult,
  operands: { operand: hloTensor, start_indices: sizesTensor, limit_indices: sizesTensor, strides: sizesTensor },
  format: `operands ${FUNCTIONAL}`,
  verify: ({ op, operand, start_indices, limit_indices, strides }) =>
    checkLengths({ start_indices, limit_indices, strides }, operand.type.rank) || checkSameRank(op, operand),
});

export const DynamicPad = defineOp("stablehlo.dynamic_pad", {
  summary: "`pad`, with amounts that are operands",
  ...oneResult,
  operands: {
    operand: hloTensor,
    padding_value: scalarTensor,
    edge_padding_low: sizesTensor,
    edge_padding_high: sizesTensor,
    interior_padding: sizesTensor,
  },
  format: `operands ${FUNCTIONAL}`,
  verify: ({ op, operand, padding_value, edge_padding_low, edge_padding_high, interior_padding }) =>
    checkLengths({ edge_padding_low, edge_padding_high, interior_padding }, operand.type.rank) ||
    checkSameElements("the operand and the padding", [operand, padding_value]) ||
    checkSameRank(op, operand),
});

export const SetDimensionSize = defineOp("stablehlo.set_dimension_size", {
  summary: "The first elements along a dimension",
  ...oneResult,
  operands: { operand: hloTensor, size: scalarIndex },
  attributes: { dimension: i64Attr },
  format: `$operand \`,\` $size \`,\` \`dim\` \`=\` $dimension ${FUNCTIONAL}`,
  verify: ({ op, operand: { type }, dimension }) =>
    checkDimensions("dimension", [dimension], type.rank) || checkResult(op, type.shape.with(dimension, DYNAMIC)),
});
