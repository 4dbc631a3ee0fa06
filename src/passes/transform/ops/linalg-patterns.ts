import { subsetFoldingRules, subsetTransferRules } from "../../fold-tensor-subset-ops.ts";
import { unitExtentRules } from "../../linalg/fold-unit-extent-dims.ts";
import { inputPruningRules } from "../../linalg/operand-rules.ts";
import { decomposeConcat } from "../../tensor/concat.ts";
import { concatOfEmpties, partOfEmpty } from "../../tensor/empty.ts";
import { decomposePad } from "../../tensor/padding.ts";
import { boolAttr, defaulted, defineOp, definePatterns } from "../kit.ts";

export const EraseUnnecessaryInputs = definePatterns(
  "linalg.erase_unnecessary_inputs",
  "Drops the inputs of a generic that are unused, repeated, or also its init",
  () => inputPruningRules,
);

export const FoldUnitDimsByReshapes = definePatterns(
  "linalg.fold_unit_extent_dims_via_reshapes",
  "Drops dimensions of size one with reshapes",
  (context) => unitExtentRules(context, false),
);

export const FoldUnitDimsBySlices = definePatterns(
  "linalg.fold_unit_extent_dims_via_slices",
  "Drops dimensions of size one with slices",
  (context) => unitExtentRules(context, true),
);

export const DecomposePad = definePatterns(
  "linalg.decompose_pad",
  "Writes a pad as a fill and an inserted slice",
  () => [decomposePad],
);

export const DecomposeConcat = definePatterns(
  "tensor.decompose_concat",
  "Writes a concatenation as inserted slices",
  () => [decomposeConcat],
);

export const FoldTensorEmpty = defineOp("transform.apply_patterns.tensor.fold_tensor_empty", {
  summary: "Makes a slice, reshape or concatenation of `tensor.empty` one itself",
  attributes: { fold_single_use_only: defaulted(boolAttr, false) },
  format: "attr-dict",
  patterns: ({ fold_single_use_only }) => [partOfEmpty(fold_single_use_only), concatOfEmpties],
});

export const FoldSubsetOps = definePatterns(
  "tensor.fold_tensor_subset_ops",
  "The rules of `fold-tensor-subset-ops`",
  () => subsetFoldingRules,
);

export const FoldSubsetOpsIntoTransfers = definePatterns(
  "tensor.fold_tensor_subset_ops_into_vector_transfers",
  "Makes vector transfers reach through slices to the whole tensor",
  () => subsetTransferRules,
);
