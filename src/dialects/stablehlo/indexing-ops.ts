import {
  compatibleShapes,
  DYNAMIC,
  defineOp,
  i64ArrayAttr,
  i64Attr,
  range,
  type TensorType,
  variadic,
} from "../kit.ts";
import type { Dimensions } from "./attribute-forms.ts";
import {
  asGatherDimensions,
  type GatherDimensions,
  gatherDimensions,
  optionalFlag,
  scatterDimensions,
} from "./attributes.ts";
import {
  type Complaint,
  checkCombiner,
  checkCounts,
  checkDimensions,
  checkLengths,
  checkResult,
  checkSameShapes,
  checkShape,
  otherDimensions,
  type Shape,
  sizesAt,
} from "./checks.ts";
import { checkFits, oneResult } from "./shape-ops.ts";
import { hloTensor, indicesTensor, sizesTensor } from "./types.ts";

/** The dimensions of the operand that a slice keeps. */
export const windowDimensions = (rank: number, numbers: GatherDimensions): number[] =>
  otherDimensions(rank, numbers.collapsed_slice_dims, numbers.operand_batching_dims);

/** One item for each dimension of a gather's result: from `window` at the offset dimensions, and from `batch` elsewhere. */
export function interleaved<T>(batch: readonly T[], window: readonly T[], { offset_dims }: GatherDimensions): T[] {
  const batchDims = otherDimensions(batch.length + window.length, offset_dims);
  return range(batch.length + window.length).map((dim) =>
    offset_dims.includes(dim) ? window[offset_dims.indexOf(dim)] : batch[batchDims.indexOf(dim)],
  );
}

const isSorted = (dims: Dimensions): boolean => dims.every((dim, i) => i === 0 || dims[i - 1] < dim);

function checkNumbers(operand: TensorType, indices: TensorType, numbers: GatherDimensions): Complaint {
  const { offset_dims, collapsed_slice_dims, operand_batching_dims, start_index_map, index_vector_dim } = numbers;
  const indexBatching = numbers.start_indices_batching_dims;
  const batchRank = otherDimensions(indices.rank, [index_vector_dim]).length;
  const vectorSize = indices.shape[index_vector_dim] ?? 1;
  return (
    checkDimensions(
      "index_vector_dim and the batching dimensions",
      [index_vector_dim, ...indexBatching],
      indices.rank + 1,
    ) ||
    checkDimensions("the batching dimensions of the indices", indexBatching, indices.rank) ||
    checkDimensions(
      "the collapsed and batching dimensions",
      [...collapsed_slice_dims, ...operand_batching_dims],
      operand.rank,
    ) ||
    checkDimensions(
      "the indexed and batching dimensions",
      [...start_index_map, ...operand_batching_dims],
      operand.rank,
    ) ||
    checkDimensions("the window's dimensions", offset_dims, batchRank + offset_dims.length) ||
    (![offset_dims, collapsed_slice_dims].every(isSorted) && "expects sorted window and collapsed dimensions") ||
    checkCounts({ "the window's dimensions": offset_dims }, windowDimensions(operand.rank, numbers).length) ||
    (vectorSize !== DYNAMIC && checkCounts({ "the indexed dimensions": start_index_map }, vectorSize)) ||
    (!compatibleShapes(sizesAt(operand.shape, operand_batching_dims), sizesAt(indices.shape, indexBatching)) &&
      "expects the batching dimensions of the operand and the indices to have the same sizes")
  );
}

function gatheredShape(indices: TensorType, sliceSizes: Shape, numbers: GatherDimensions): number[] {
  const window = sizesAt(sliceSizes, windowDimensions(sliceSizes.length, numbers));
  return interleaved(indices.shape.toSpliced(numbers.index_vector_dim, 1), window, numbers);
}

const anySizes = ({ shape }: TensorType): number[] => shape.map(() => DYNAMIC);

export const Gather = defineOp("stablehlo.gather", {
  summary: "Slices at many starts, each moved so that its slice fits",
  ...oneResult,
  operands: { operand: hloTensor, start_indices: indicesTensor },
  attributes: { dimension_numbers: gatherDimensions, slice_sizes: i64ArrayAttr, indices_are_sorted: optionalFlag },
  verify: ({ op, operand, start_indices, dimension_numbers: numbers, slice_sizes }) =>
    checkNumbers(operand.type, start_indices.type, numbers) ||
    checkCounts({ slice_sizes }, operand.type.rank) ||
    checkFits("a slice", slice_sizes, operand.type.shape) ||
    (sizesAt(slice_sizes, [...numbers.collapsed_slice_dims, ...numbers.operand_batching_dims]).some(
      (size) => size > 1,
    ) &&
      "expects a slice size of at most 1 in collapsed and batching dimensions") ||
    checkResult(op, gatheredShape(start_indices.type, slice_sizes, numbers)),
});

export const DynamicGather = defineOp("stablehlo.dynamic_gather", {
  summary: "`gather`, with slice sizes that are an operand",
  ...oneResult,
  operands: { operand: hloTensor, start_indices: indicesTensor, slice_sizes: sizesTensor },
  attributes: { dimension_numbers: gatherDimensions, indices_are_sorted: optionalFlag },
  verify: ({ op, operand, start_indices, dimension_numbers: numbers, slice_sizes }) =>
    checkNumbers(operand.type, start_indices.type, numbers) ||
    checkLengths({ slice_sizes }, operand.type.rank) ||
    checkResult(op, gatheredShape(start_indices.type, anySizes(operand.type), numbers)),
});

export const Scatter = defineOp("stablehlo.scatter", {
  summary: "Combines slices into tensors at many starts, in order. A slice that does not fit is skipped",
  operands: { inputs: variadic(hloTensor), scatter_indices: indicesTensor, updates: variadic(hloTensor) },
  attributes: {
    scatter_dimension_numbers: scatterDimensions,
    indices_are_sorted: optionalFlag,
    unique_indices: optionalFlag,
  },
  results: { results: variadic(hloTensor) },
  regions: { update_computation: "oneBlock" },
  traits: ["recursiveEffects", "sameVariadicSizes"],
  verify({ op, inputs, scatter_indices, updates, scatter_dimension_numbers, results }) {
    if (op.operandCount % 2 === 0 || inputs.length === 0) return "expects some inputs, indices, and as many updates";
    const numbers = asGatherDimensions(scatter_dimension_numbers);
    const [{ type }] = inputs;
    return (
      checkCounts({ results }, inputs.length) ||
      checkSameShapes("inputs and results", [...inputs, ...results]) ||
      checkSameShapes("updates", updates) ||
      checkNumbers(type, scatter_indices.type, numbers) ||
      checkShape("updates", updates[0], gatheredShape(scatter_indices.type, anySizes(type), numbers)) ||
      checkFits(
        "a window",
        sizesAt(updates[0].type.shape, numbers.offset_dims),
        sizesAt(type.shape, windowDimensions(type.rank, numbers)),
      )
    );
  },
  verifyRegions: ({ update_computation, results }) => checkCombiner("the update", update_computation, results),
});

export const TorchIndexSelect = defineOp("stablehlo.torch_index_select", {
  summary: "The slices at some indices along one dimension, after some batching dimensions",
  ...oneResult,
  operands: { operand: hloTensor, index: indicesTensor },
  attributes: { dim: i64Attr, batch_dims: i64Attr },
  verify({ op, operand: { type }, index, dim, batch_dims }) {
    const axis = dim < 0 ? dim + type.rank : dim;
    const batching = batch_dims < 0 ? batch_dims + index.type.rank : batch_dims;
    return (
      checkDimensions("dim", [axis], type.rank) ||
      checkDimensions("batch_dims", [batching], Math.min(axis, index.type.rank) + 1) ||
      checkResult(op, type.shape.toSpliced(axis, 1, ...index.type.shape.slice(batching)))
    );
  },
});
