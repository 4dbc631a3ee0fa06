import { constantInt, producer, type Rule, rule } from "../kit.ts";
import { coversShape, hasZeroOffsets, sameSlice, sliceMadeStatic, sliceOf, sliceOverrun } from "../shared/slices.ts";
import {
  areCastCompatible,
  Cast,
  castTo,
  droppedDimsOf,
  ExtractStridedMetadata,
  metadataOf,
  ReinterpretCast,
  reinterpretCast,
  SubView,
  sourceOfErasingCast,
  subview,
  subviewType,
} from "./ops.ts";

/** subview(m)[c] -> cast(subview(m)[c, made static]) */
const subviewStaticOperands = rule("subview-static-operands", SubView, {
  match: (view) => sliceMadeStatic(sliceOf(view), view.source.type.shape),
  build: (slice, b, view) => castTo(b, subview(b, view.source, slice, droppedDimsOf(view)), view.result.type),
});

/** subview(cast(m)) -> cast(subview(m)) */
const subviewOfCast = rule("subview-of-cast", SubView, {
  match(view) {
    const source = sourceOfErasingCast(view.source);
    if (!source || view.op.operands.some((operand) => constantInt(operand) !== undefined)) return undefined;
    const slice = sliceOf(view);
    const fits = areCastCompatible(subviewType(source.type, slice, droppedDimsOf(view)), view.result.type);
    return fits && !sliceOverrun(slice, source.type.shape) && source;
  },
  build: (source, b, view) => castTo(b, subview(b, source, sliceOf(view), droppedDimsOf(view)), view.result.type),
});

/** subview(m)[all of m] -> cast(m) */
const subviewOfWhole = rule("subview-of-whole", SubView, {
  match: (view) =>
    view.source.type.rank === view.result.type.rank && coversShape(sliceOf(view), view.source.type.shape),
  build: (_, b, { source, result }) => castTo(b, source, result.type),
});

/** reinterpret_cast(v) -> reinterpret_cast(m), where v is a view of m that starts where m does */
const reinterpretUnderlyingBuffer = rule("reinterpret-underlying-buffer", ReinterpretCast, {
  match({ source }) {
    const slice = producer(source, SubView);
    if (slice) return hasZeroOffsets(sliceOf(slice)) && slice.source;
    return (producer(source, ReinterpretCast) ?? producer(source, Cast))?.source;
  },
  rewrite: (source, _, { op }) => ReinterpretCast.update(op, { source }),
});

/** reinterpret_cast(base of m) -> cast(m) if it restates the metadata of m, and otherwise reinterpret_cast(m) */
const reinterpretBaseBuffer = rule("reinterpret-base-buffer", ReinterpretCast, {
  match: ({ source }) => producer(source, ExtractStridedMetadata),
  rewrite(metadata, b, view) {
    const { source } = metadata;
    if (sameSlice(metadataOf(metadata), sliceOf(view)) && areCastCompatible(source.type, view.result.type))
      view.op.replaceWith([castTo(b, source, view.result.type)]);
    else ReinterpretCast.update(view.op, { source });
  },
});

/** reinterpret_cast(m, c) -> cast(reinterpret_cast(m, c made static)) */
const reinterpretStaticOperands = rule("reinterpret-static-operands", ReinterpretCast, {
  match: (view) => sliceMadeStatic(sliceOf(view)),
  build: ({ offsets, sizes, strides }, b, { source, result }) =>
    castTo(b, reinterpretCast(b, source, offsets[0], sizes, strides), result.type),
});

export const sliceFolds: readonly Rule[] = [reinterpretUnderlyingBuffer];
export const sliceRules: readonly Rule[] = [
  subviewStaticOperands,
  subviewOfCast,
  subviewOfWhole,
  reinterpretBaseBuffer,
  reinterpretStaticOperands,
];
