import { foldedApply } from "../affine/builders.ts";
import { indexValue } from "../arith/constant.ts";
import { AffineMap, AffineSymbol, type Builder, type IndexType, type Value } from "../kit.ts";
import type { Mixed } from "./mixed.ts";
import { type DroppedDims, type Slice, withDropped } from "./slices.ts";

const POSITION = AffineMap.get(0, 3, [AffineSymbol.get(0).add(AffineSymbol.get(1).mul(AffineSymbol.get(2)))]);

/** `offset + index * stride` along each dimension of `slice`. */
function positionsIn(b: Builder, slice: Slice, indices: readonly Mixed[]): Mixed[] {
  return indices.map((index, dim) => foldedApply(b, POSITION, [slice.offsets[dim], index, slice.strides[dim]]));
}

/** The indices into the source of `slice` that `indices` into the slice stand for. */
export function indicesThroughSlice(
  b: Builder,
  slice: Slice,
  dropped: DroppedDims,
  indices: readonly Mixed[],
): Value<IndexType>[] {
  return positionsIn(b, slice, withDropped(indices, dropped, 0)).map((position) => indexValue(b, position));
}

/** The one slice that takes `inner` from what `outer` gives, where the type of `outer` leaves out `dropped`. */
export function composeSlices(b: Builder, outer: Slice, dropped: DroppedDims, inner: Slice): Slice {
  return {
    offsets: positionsIn(b, outer, withDropped(inner.offsets, dropped, 0)),
    sizes: withDropped(inner.sizes, dropped, 1),
    strides: withDropped(inner.strides, dropped, 1).map((stride, dim) =>
      foldedApply(b, (own, step) => own.mul(step), [stride, outer.strides[dim]]),
    ),
  };
}

/** What the type of a composed slice leaves out. */
export function composeDropped(outer: DroppedDims, inner: DroppedDims): DroppedDims {
  return withDropped(inner, outer, true);
}
