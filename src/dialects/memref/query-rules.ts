import { IndexCast, indexValue } from "../arith/ops.ts";
import {
  Builder,
  dominates,
  index,
  indexType,
  type MemRefType,
  producer,
  type Rule,
  rankedMemRef,
  rule,
  signlessInteger,
  type Value,
} from "../kit.ts";
import { joinMixed, type Mixed } from "../shared/mixed.ts";
import { sliceOf, withoutDropped } from "../shared/slices.ts";
import {
  Alloc,
  Alloca,
  bypassCast,
  Cast,
  constantAxis,
  Dim,
  droppedDimsOf,
  ExtractStridedMetadata,
  Load,
  metadataOf,
  Reshape,
  SubView,
  stridedMemRef,
  View,
} from "./ops.ts";

/** The sizes that the op that defines `buffer` was given. */
function givenSizes(buffer: Value<MemRefType>): readonly Mixed[] | undefined {
  const slice = producer(buffer, SubView);
  if (slice) return withoutDropped(sliceOf(slice).sizes, droppedDimsOf(slice));
  const sizes = (producer(buffer, Alloc) ?? producer(buffer, Alloca))?.dynamicSizes ?? producer(buffer, View)?.sizes;
  return sizes && joinMixed(buffer.type.shape, sizes);
}

/** dim(alloc(n), 0) -> n, and the same for alloca, view and subview */
const dimOfGivenSize = rule("dim-of-given-size", Dim, {
  match({ source, index: axis }) {
    const dim = constantAxis(source, axis);
    return dim !== undefined && givenSizes(source.as(rankedMemRef))?.[dim];
  },
  build: (size, b) => indexValue(b, size),
});

/** dim(reshape(m, shape), i) -> load(shape, i), right after the reshape, since the shape may be overwritten later */
const dimOfMemRefReshape = rule("dim-of-memref-reshape", Dim, {
  match({ op, source, index: axis }) {
    const reshape = producer(source, Reshape);
    if (!reshape || !dominates(axis, reshape.op)) return undefined;
    // In another block, the dim may not run at all, so the load must be known to be in bounds.
    return (reshape.op.block === op.block || constantAxis(source, axis) !== undefined) && reshape;
  },
  build({ op, shape }, b, { index: axis }) {
    const after = Builder.after(op).located(b.location);
    const size = after.create(Load, { memref: shape, indices: [axis] });
    return size.is(index) ? size : after.create(IndexCast, { in: size.as(signlessInteger), out: indexType }).as(index);
  },
});

/** extract_strided_metadata(m) -> a constant for each number that the type of m states; a cast of m is then skipped */
const staticMetadata = rule("static-metadata", ExtractStridedMetadata, {
  match(view) {
    const { offsets, sizes, strides } = metadataOf(view);
    const known = [...offsets, ...sizes, ...strides].flatMap((number, i) => {
      const result = view.op.results[i + 1];
      return typeof number === "number" && result.isUsed ? { result, number } : [];
    });
    return known.length > 0 && known;
  },
  rewrite(known, b, { op, source }) {
    for (const { result, number } of known) result.replaceUsesWith(indexValue(b, number));
    const uncast = producer(source, Cast)?.source;
    if (!op.isUsed) op.erase();
    else if (uncast?.is(stridedMemRef)) bypassCast(op.use(0), uncast);
  },
});

export const queryFolds: readonly Rule[] = [dimOfGivenSize, staticMetadata];
export const queryRules: readonly Rule[] = [dimOfMemRefReshape];
