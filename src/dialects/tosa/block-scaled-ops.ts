import { defineOp, type Value, type Verdict } from "../kit.ts";
import { shapeOf, sizesOf, verifyShape, whereKnown } from "./checks.ts";
import { BLOCK_SIZE, blockSize, withEnums } from "./syntax.ts";
import { blockData, blockScales, ofRank, withDims } from "./types.ts";

// Narrow floats in which each block along the last dimension shares a power of two.

function verifyScales(data: Value, scales: Value): Verdict {
  const sizes = shapeOf(data);
  const blocks = whereKnown(sizesOf(data, 1).slice(-1), (size) => size / BLOCK_SIZE);
  if (!Number.isInteger(blocks)) return `expect the last dimension to be divisible by the block size (${BLOCK_SIZE})`;
  return verifyShape("the scales", scales, sizes?.with(-1, blocks));
}

const inBlocks = { attributes: { block_size: blockSize }, ...withEnums };

export const CastFromBlockScaled = defineOp("tosa.cast_from_block_scaled", {
  summary: "Each element times the scale of its block",
  operands: { input_data: blockData, input_scale: blockScales },
  results: { output_data: withDims },
  ...inBlocks,
  verify: ({ input_data, input_scale, output_data }) =>
    verifyShape("output_data", output_data, shapeOf(input_data)) || verifyScales(input_data, input_scale),
});

export const CastToBlockScaled = defineOp("tosa.cast_to_block_scaled", {
  summary: "A scale for each block that suits its largest element, and the elements in that scale",
  operands: { input_data: withDims },
  results: { output_data: blockData, output_scale: blockScales },
  ...inBlocks,
  resultNames: () => ["output_data", "output_scale"],
  verify: ({ input_data, output_data, output_scale }) =>
    verifyShape("output_data", output_data, shapeOf(input_data)) || verifyScales(input_data, output_scale),
});

export const MatmulTBlockScaled = defineOp("tosa.matmul_t_block_scaled", {
  summary: "A batch of products of one matrix with the transpose of another, both in scaled blocks",
  operands: { a_data: blockData, a_scale: blockScales, b_data: blockData, b_scale: blockScales },
  results: { output_data: ofRank(3) },
  ...inBlocks,
  verify({ a_data, a_scale, b_data, b_scale, output_data }) {
    const [batch, rows, depth] = sizesOf(a_data, 3);
    const [otherBatch, columns] = sizesOf(b_data, 3);
    if (a_data.type.element !== b_data.type.element) return "expect A_data and B_data to have same element type";
    return (
      verifyShape("A_data", a_data, [batch, rows, depth]) ||
      verifyShape("B_data", b_data, [otherBatch === 1 ? 1 : batch, columns, depth]) ||
      verifyScales(a_data, a_scale) ||
      verifyScales(b_data, b_scale) ||
      verifyShape("output", output_data, [batch, rows, columns])
    );
  },
});
