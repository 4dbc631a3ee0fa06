import { type Builder, rankedMemRef, type Value } from "../../dialects/kit.ts";
import { isTensor, shapeOf } from "../../dialects/linalg/ops.ts";
import * as memref from "../../dialects/memref/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { type DroppedDims, type Slice, verifiable } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

/** A slice with no gaps, of iterations or of elements. */
export interface Box {
  readonly offsets: readonly Mixed[];
  readonly sizes: readonly Mixed[];
}

/** A box along one dimension. */
export interface Span {
  readonly offset: Mixed;
  readonly size: Mixed;
}

export const whole = (size: Mixed): Span => ({ offset: 0, size });

export const spansOf = ({ offsets, sizes }: Box): Span[] =>
  offsets.map((offset, dim) => ({ offset, size: sizes[dim] }));

export const boxOf = (spans: readonly Span[]): Box => ({
  offsets: spans.map(({ offset }) => offset),
  sizes: spans.map(({ size }) => size),
});

/** `box` as the slice of an op on `shaped`. */
export function sliceIn(b: Builder, shaped: Value, { offsets, sizes }: Box): Slice {
  return verifiable(b, { offsets, sizes, strides: sizes.map(() => 1) }, shapeOf(shaped));
}

/** A slice of a tensor, or a view of a buffer. */
export function partOf(b: Builder, shaped: Value, box: Box, dropped?: DroppedDims): Value {
  const slice = sliceIn(b, shaped, box);
  return isTensor(shaped)
    ? tensor.extractSlice(b, shaped, slice, dropped)
    : memref.subview(b, shaped.as(rankedMemRef), slice, dropped);
}
