import { withDims, withShape } from "../flow/sizes.ts";
import { conversion } from "../flow/tensor-ops.ts";
import {
  compatibleShapes,
  defineOp,
  index,
  indexAttr,
  type Operation,
  rankedTensor,
  reads,
  required,
  ShapedData,
  sameItems,
  type TensorType,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import {
  type DroppedDims,
  droppedDims,
  evaluateSlice,
  readSlice,
  type SliceFields,
  sliceAttributes,
  sliceDirectives,
  sliceOperands,
  verifySliceLists,
  withoutDropped,
  writeSlice,
} from "../shared/slices.ts";
import { verifyDims } from "../util/tied-results.ts";
import { type BindingType, binding, cellOf } from "./binding-type.ts";

export const Bitcast = conversion("iree_tensor_ext.bitcast", "The same bits as another shape and element type", false);

export const [BarrierStart, BarrierEnd] = ["start", "end"].map((side) =>
  defineOp(`iree_tensor_ext.compute_barrier.${side}`, {
    summary: "A tensor, at a place that IREE moves no reshape past",
    operands: { value: rankedTensor, value_dims: variadic(index) },
    results: { result: rankedTensor },
    traits: ["noMemoryEffect"],
    format: `$value \`:\` ${withDims("value")} \`->\` type($result) attr-dict-with-keyword`,
    verify: ({ value, value_dims, result }) =>
      verifyDims([value], value_dims) || (value.type !== result.type && "must have the same operand and result type"),
    evaluate: ({ value, value_dims }, { result }) => withShape(value, result.type, value_dims),
  }),
);

const SLICE = ["offsets", "sizes", "strides"]
  .map((part) => `\`,\` \`${part}\` \`=\` custom<Mixed>($${part}, $static_${part})`)
  .join(" ");

/**
 * The unit dimensions of a slice that the tensor loaded or stored leaves out. IREE lets that tensor's sizes be more or
 * less static than the slice's.
 */
function droppedBy({ static_sizes }: SliceFields, { shape }: TensorType): DroppedDims | undefined {
  if (shape.length === static_sizes.length)
    return compatibleShapes(shape, static_sizes) ? shape.map(() => false) : undefined;
  return droppedDims(static_sizes, shape);
}

export const droppedDimsOf = (slice: SliceFields, part: TensorType): DroppedDims =>
  required(droppedBy(slice, part), "dropped dimensions");

function verifyAccess(
  view: SliceFields & { readonly op: Operation },
  { tensor }: BindingType,
  dims: readonly Value[],
  part: TensorType,
): Verdict {
  return (
    verifyDims([{ type: tensor }], dims) ||
    verifySliceLists(view, tensor.rank) ||
    ((part.element !== tensor.element || !droppedBy(view, part)) && `'${part}' is not the type of that slice`)
  );
}

export const Load = defineOp("iree_tensor_ext.dispatch.tensor.load", {
  summary: "A slice of a tensor that a dispatch was given",
  operands: { source: binding, source_dims: variadic(index), ...sliceOperands },
  attributes: sliceAttributes,
  results: { result: rankedTensor },
  format: `$source ${SLICE} attr-dict \`:\` ${withDims("source")} \`->\` type($result)`,
  directives: sliceDirectives,
  effects: ({ source }) => (source.type.access === "readonly" ? [] : [reads()]),
  verify: (view) => verifyAccess(view, view.source.type, view.source_dims, view.result.type),
  evaluate(args, view) {
    const { tensor } = cellOf(args.source);
    const { shape, elements } = readSlice(tensor, evaluateSlice(args, view, tensor.shape));
    return new ShapedData(withoutDropped(shape, droppedDimsOf(view, view.result.type)), elements);
  },
});

export const Store = defineOp("iree_tensor_ext.dispatch.tensor.store", {
  summary: "Writes a slice of a result of a dispatch",
  operands: { value: rankedTensor, target: binding, target_dims: variadic(index), ...sliceOperands },
  attributes: sliceAttributes,
  format: `$value \`,\` $target ${SLICE} attr-dict \`:\` type($value) \`->\` ${withDims("target")}`,
  directives: sliceDirectives,
  effects: () => [writes()],
  verify: (view) =>
    verifyAccess(view, view.target.type, view.target_dims, view.value.type) ||
    (view.target.type.access === "readonly" && "cannot write to a read-only tensor"),
  evaluate(args, view): undefined {
    const cell = cellOf(args.target);
    const slice = evaluateSlice(args, view, cell.tensor.shape);
    if (!sameItems(args.value.shape, withoutDropped(slice.sizes, droppedDimsOf(view, view.value.type))))
      throw new UndefinedBehavior(`shape [${args.value.shape.join(", ")}] differs from the slice's`);
    cell.tensor = writeSlice(args.value, cell.tensor, slice);
  },
});

export const WorkloadOrdinal = defineOp("iree_tensor_ext.dispatch.workload.ordinal", {
  summary: "Its operand, marked as one of the values that the number of workgroups depends on",
  operands: { operand: index },
  attributes: { ordinal: indexAttr },
  results: { result: index },
  traits: ["pure"],
  format: "attr-dict $operand `,` $ordinal `:` type($operand)",
  evaluate: ({ operand }) => operand,
});

export const CountFromSlice = defineOp("iree_tensor_ext.dispatch.workgroup_count_from_slice", {
  summary: "The number of workgroups of a dispatch that is not yet split up: one",
  operands: { workload: variadic(index) },
  results: { x: index, y: index, z: index },
  traits: ["pure"],
  format: "attr-dict `(` $workload `)`",
  resultNames: () => ["x", "y", "z"],
  evaluate: () => [1n, 1n, 1n],
});

export const SplitReductionCount = defineOp("iree_tensor_ext.dispatch.workgroup_count_split_reduction_modifier", {
  summary: "A number of workgroups, which IREE will multiply by the parts of a split reduction",
  operands: { x: index, y: index, z: index, workload: variadic(index) },
  results: { result_x: index, result_y: index, result_z: index },
  traits: ["pure"],
  format: "attr-dict `workgroups` `(` $x `,` $y `,` $z `)` `workload` `(` $workload `)`",
  resultNames: () => ["result_x", "result_y", "result_z"],
  evaluate: ({ x, y, z }) => [x, y, z],
});
