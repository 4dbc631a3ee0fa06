import * as transforms from "../../linalg/transforms.ts";
import {
  type AnyOpDef,
  absentMeans,
  anyAttr,
  arrayOf,
  boolAttr,
  confined,
  defaulted,
  defineOp,
  firstOperand,
  i64ArrayAttr,
  i64Attr,
  integerListAttr,
  isPermutation,
  type Operation,
  opHandle,
  optionalAttr,
  type Rewriter,
  silenceable,
  TARGET_FORMAT,
  unitAttr,
} from "../kit.ts";

/** The parts of a step that uses up the ops of its one operand. */
export const replacing = { operands: { target: opHandle }, format: TARGET_FORMAT, consumes: firstOperand };

/** A step without options that gives the op which takes the place of each. */
function defineReplacement(
  name: string,
  summary: string,
  replace: (rewriter: Rewriter, op: Operation) => Operation | undefined,
): AnyOpDef {
  return defineOp(`transform.structured.${name}`, {
    summary,
    ...replacing,
    results: { transformed: opHandle },
    applyToEach: (target, _, { rewriter }) => [replace(rewriter, target)],
  });
}

export const Generalize = defineReplacement(
  "generalize",
  "Writes each op as a `linalg.generic`",
  transforms.generalize,
);
export const Specialize = defineReplacement("specialize", "Writes each generic as a named op", transforms.specialize);
export const Decompose = defineReplacement(
  "decompose",
  "Drops an axis of size one from each convolution or pooling",
  transforms.dropUnitAxis,
);
export const ToDestinationStyle = defineReplacement(
  "rewrite_in_destination_passing_style",
  "Writes each `tensor.pad`, `generate` or `from_elements` with ops that have a destination",
  transforms.toDestinationStyle,
);

export const Interchange = defineOp("transform.structured.interchange", {
  summary: "Reorders the loops of each op",
  ...replacing,
  attributes: { iterator_interchange: absentMeans(i64ArrayAttr, []) },
  results: { transformed: opHandle },
  format:
    "$target (`iterator_interchange` `=` $iterator_interchange^)? attr-dict `:` functional-type(operands, results)",
  verify: ({ iterator_interchange: order }) =>
    !isPermutation(order) && `expects iterator_interchange to be a permutation, found ${order.join(", ")}`,
  applyToEach: (target, { iterator_interchange: order }, { rewriter }) => [
    order.length === 0 ? target : transforms.interchange(rewriter, target, order),
  ],
});

export const SplitReduction = defineOp("transform.structured.split_reduction", {
  summary: "Computes each reduction as independent partial results, and merges those",
  ...replacing,
  attributes: {
    split_factor: defaulted(i64Attr, 0),
    insert_split_dimension: defaulted(i64Attr, 0),
    inner_parallel: unitAttr,
    use_scaling_algorithm: unitAttr,
    use_alloc: unitAttr,
  },
  results: { init_or_alloc_op: opHandle, fill_op: opHandle, split_linalg_op: opHandle, combining_linalg_op: opHandle },
  applyToEach(target, step, { rewriter }) {
    const split = transforms.splitReduction(rewriter, target, {
      factor: step.split_factor,
      dimension: step.insert_split_dimension,
      innerParallel: step.inner_parallel,
      scalesIndices: step.use_scaling_algorithm,
      allocates: step.use_alloc,
    });
    return split && [split.empties, split.fills, split.partial, split.merges];
  },
});

export const Promote = defineOp("transform.structured.promote", {
  summary: "Makes each op work on contiguous copies of its subviews",
  ...replacing,
  attributes: {
    operands_to_promote: defaulted(integerListAttr, []),
    use_full_tile_buffers: defaulted(arrayOf(boolAttr, "1-bit boolean array attribute"), []),
    use_full_tiles_by_default: unitAttr,
    use_original_subview_size: unitAttr,
    use_alloca: unitAttr,
    memory_space: optionalAttr(anyAttr),
    mapping: optionalAttr(anyAttr),
    alignment: optionalAttr(
      confined(i64Attr, "whose value is a power of two", (bytes) => Number.isInteger(Math.log2(bytes))),
    ),
  },
  results: { transformed: opHandle },
  applyToEach(target, step, { rewriter }) {
    if (step.mapping)
      throw silenceable(step.op, "cannot promote to the memory of a GPU: give a 'memory_space' instead");
    const promoted = transforms.promote(rewriter, target, {
      operands: step.operands_to_promote.length > 0 ? step.operands_to_promote : undefined,
      usesFullTile: (operand) => step.use_full_tile_buffers[operand] ?? step.use_full_tiles_by_default,
      keepsSizes: step.use_original_subview_size,
      onStack: step.use_alloca,
      memorySpace: step.memory_space,
      alignment: step.alignment,
    });
    return [promoted];
  },
});

export const ConvolutionToImg2Col = defineOp("transform.structured.convert_conv2d_to_img2col", {
  summary: "Writes each convolution as a list of its windows and a matrix product",
  ...replacing,
  results: { img2col_tensor: opHandle, transformed: opHandle },
  applyToEach(target, _, { rewriter }) {
    const made = transforms.convolutionToProduct(rewriter, target);
    return [made?.columns, made?.result];
  },
});

export const EliminateEmptyTensors = defineOp("transform.structured.eliminate_empty_tensors", {
  summary: "Computes an input of each generic in the init that it overwrites, instead of in a `tensor.empty`",
  operands: { target: opHandle },
  format: "$target attr-dict `:` type($target)",
  applyToEach: (target, _, { rewriter }) => transforms.eliminateEmptyTensors(rewriter, target),
});
