import {
  AffineMap,
  applyGreedily,
  type Builder,
  definePass,
  type IndexType,
  producer,
  type Rule,
  range,
  rankedTensor,
  rule,
  sameItems,
  type Value,
} from "../dialects/kit.ts";
import { constantOfMixed } from "../dialects/shared/mixed.ts";
import { composeSlices, indicesThroughSlice } from "../dialects/shared/slice-composition.ts";
import { hasUnitStrides, sliceOf, verifiable, withoutDropped } from "../dialects/shared/slices.ts";
import { tensorFolds } from "../dialects/tensor/index.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import { insertionRule } from "../dialects/tensor/slice-rules.ts";
import { outsideMask } from "../dialects/vector/maskable.ts";
import * as vector from "../dialects/vector/ops.ts";
import type { Transfer } from "../dialects/vector/transfer-ops.ts";

type SliceOp = tensor.Extraction | tensor.Insertion;

/** Past the end of a slice there is padding, but past that place in the whole tensor there are other elements. */
function staysInSlice({ in_bounds, mask }: Transfer, slice: SliceOp): boolean {
  return !in_bounds.includes(false) && !mask && hasUnitStrides(sliceOf(slice));
}

/** Where a transfer on a slice lies in the whole tensor. */
function throughSlice(
  b: Builder,
  { indices, permutation_map }: Transfer,
  slice: SliceOp,
): { indices: Value<IndexType>[]; permutation_map: AffineMap } {
  const dropped = tensor.droppedDimsOf(slice);
  const kept = AffineMap.projection(dropped.length, withoutDropped(range(dropped.length), dropped));
  return {
    indices: indicesThroughSlice(b, sliceOf(slice), dropped, indices),
    permutation_map: permutation_map.compose(kept),
  };
}

/** transfer_read(extract_slice(t)[o], i) -> transfer_read(t, o + i) */
const readOfSlice = rule("transfer-read-of-extract-slice", vector.TransferRead, {
  match(read) {
    const slice = producer(read.base, tensor.ExtractSlice);
    return slice && staysInSlice(read, slice) && slice;
  },
  rewrite: (slice, _, read) =>
    vector.TransferRead.update(read.op, { base: slice.source, ...throughSlice(outsideMask(read.op), read, slice) }),
});

/** insert_slice(transfer_write(v, s, i), d)[o] -> transfer_write(v, d, o + i), if v covers all of s */
const insertionOfWrite = rule("insert-slice-of-transfer-write", tensor.InsertSlice, {
  match(slice) {
    const write = producer(slice.source, vector.TransferWrite);
    if (!write || !staysInSlice(write, slice)) return undefined;
    const [{ shape, rank }, lanes] = [slice.source.type, write.valueToStore.type];
    const spanned = write.permutation_map.projectedDims?.map((dim) => shape[dim]) ?? [];
    return !lanes.isScalable && spanned.length === rank && sameItems(spanned, lanes.shape) && write;
  },
  build: (write, b, slice) =>
    b
      .createOp(vector.TransferWrite, {
        valueToStore: write.valueToStore,
        base: slice.dest,
        in_bounds: write.in_bounds,
        ...throughSlice(b, write, slice),
      })
      .op.result.as(rankedTensor),
});

/** insert_slice(insert_slice(t, s)[p], d)[o] -> insert_slice(t, d)[o + p], if t covers all of s */
const mergeInsertions = insertionRule(
  "merge-insert-slices",
  (view) => {
    const first = producer(view.source, tensor.InsertSlice);
    if (!first) return undefined;
    const [inner, outer, dropped] = [sliceOf(first), sliceOf(view), tensor.droppedDimsOf(view)];
    const covers = withoutDropped(outer.sizes, dropped).every((size, dim) => size === inner.sizes[dim]);
    // With equal sizes, any other offset is a fault if the op runs, and adding it could make it one of the new op's own.
    const mayFit = inner.offsets.every((offset) => (constantOfMixed(offset) ?? 0) === 0);
    return covers && mayFit && hasUnitStrides(inner) && hasUnitStrides(outer) && { first, inner, outer, dropped };
  },
  ({ first, inner, outer, dropped }, b, { dest }) => ({
    source: first.source,
    dest,
    slice: verifiable(b, composeSlices(b, outer, dropped, inner), dest.type.shape),
  }),
);

export const subsetTransferRules: readonly Rule[] = [readOfSlice, insertionOfWrite];
export const subsetFoldingRules: readonly Rule[] = [...subsetTransferRules, mergeInsertions];

export const foldTensorSubsetOps = definePass({
  name: "fold-tensor-subset-ops",
  summary: "Makes vector transfers and inserted slices reach through slices to the whole tensor",
  requires: ["affine", "tensor", "vector"],
  run: (op, rewriter) => void applyGreedily(rewriter, op, [...tensorFolds, ...subsetFoldingRules], { topDown: false }),
});
