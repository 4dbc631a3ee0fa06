import {
  anyMemRef,
  type Builder,
  DYNAMIC,
  defineOp,
  MemRefData,
  type MemRefType,
  type Operation,
  oncePerSignature,
  plainError,
  producer,
  rankedMemRef,
  required,
  sameItems,
  type Value,
  type Verdict,
} from "../kit.ts";
import { type Mixed, sameMixed } from "../shared/mixed.ts";
import {
  type DroppedDims,
  droppedDims,
  evaluateSlice,
  hasUnitStrides,
  hasZeroOffsets,
  SLICE_FORMAT,
  type Slice,
  type SliceFields,
  sliceAttributes,
  sliceDirectives,
  sliceFields,
  sliceOf,
  sliceOperands,
  verifiable,
  verifySliceBounds,
  verifySliceLists,
  withoutDropped,
} from "../shared/slices.ts";
import { isStaticSlice, never } from "../shared/speculation.ts";
import { verifySameContents } from "./allocation-ops.ts";
import {
  addStatic,
  type BufferType,
  isFullyStatic,
  layoutOf,
  multiplyStatic,
  type StridedLayout,
  stridedMemRef,
  stridedType,
  stridesAndOffset,
} from "./layout.ts";
import { conforming } from "./memory.ts";

/** Where the elements of a slice lie. It serves types and run-time buffers alike. */
function slicedLayout(source: StridedLayout, offsets: readonly number[], strides: readonly number[]): StridedLayout {
  return {
    offset: offsets.reduce(
      (sum, offset, dim) => addStatic(sum, multiplyStatic(offset, source.strides[dim])),
      source.offset,
    ),
    strides: strides.map((stride, dim) => multiplyStatic(stride, source.strides[dim])),
  };
}

/** The type of a subview that leaves out the `dropped` dimensions. */
export function subviewType(source: MemRefType, slice: Slice, dropped: DroppedDims = []): MemRefType {
  const { static_offsets, static_sizes, static_strides } = sliceFields(slice);
  const { offset, strides } = slicedLayout(layoutOf(source), static_offsets, static_strides);
  return stridedType(source, withoutDropped(static_sizes, dropped), {
    offset,
    strides: withoutDropped(strides, dropped),
  });
}

interface SubViewParts extends SliceFields {
  readonly op: Operation;
  readonly source: Value<MemRefType>;
  readonly result: Value<MemRefType>;
}

/** The dimensions of `full` whose loss gives the sizes and strides of `reduced`. */
function droppedBetween(full: MemRefType, reduced: MemRefType): DroppedDims | undefined {
  const [from, to] = [layoutOf(full), stridesAndOffset(reduced)];
  if (from.offset !== to?.offset) return undefined;
  const dropped = droppedDims(full.shape, reduced.shape, (dim, kept) => from.strides[dim] === to.strides[kept]);
  return dropped && sameItems(withoutDropped(from.strides, dropped), to.strides) ? dropped : undefined;
}

export function droppedDimsOf(view: SubViewParts): DroppedDims {
  return required(droppedBetween(subviewType(view.source.type, sliceOf(view)), view.result.type), "dropped dimensions");
}

function subviewTypeProblem(view: SubViewParts): string | false {
  const [source, actual] = [view.source.type, view.result.type];
  if (source.memorySpace !== actual.memorySpace)
    return `different memory spaces specified for base memref type '${source}' and subview memref type '${actual}'`;
  if (!stridesAndOffset(source)) return `base type '${source}' is not strided`;
  const full = subviewType(source, sliceOf(view));
  const mismatch = (part: string): string =>
    `expected result type to be '${full}' or a rank-reduced version. (mismatch of result ${part}), but got '${actual}'`;
  if (actual.rank > full.rank)
    return `expected result rank to be smaller or equal to the source rank, but got '${actual}'`;
  if (!droppedDims(full.shape, actual.shape)) return mismatch("sizes");
  if (actual.element !== full.element)
    return `expected result element type to be '${full.element}', but got '${actual}'`;
  return !droppedBetween(full, actual) && mismatch("layout");
}

function verifySubView(view: SubViewParts): Verdict {
  const problem = subviewTypeProblem(view);
  return problem ? plainError(view.op, problem) : verifySliceBounds(view, view.source.type.shape);
}

/** Whether the subview takes all of the subview that it is applied to. */
function repeatsItsSource(view: SubViewParts): boolean {
  const [slice, inner] = [sliceOf(view), producer(view.source, SubView)];
  if (!inner || !hasZeroOffsets(slice) || !hasUnitStrides(slice)) return false;
  return withoutDropped(sliceOf(inner).sizes, droppedDimsOf(inner)).every((size, dim) =>
    sameMixed(size, slice.sizes[dim]),
  );
}

export const SubView = defineOp("memref.subview", {
  summary: "A strided part of a buffer, with some of its unit dimensions left out",
  operands: { source: rankedMemRef, ...sliceOperands },
  attributes: sliceAttributes,
  results: { result: rankedMemRef },
  traits: ["pure"],
  format: `$source ${SLICE_FORMAT} attr-dict \`:\` type($source) \`to\` type($result)`,
  directives: sliceDirectives,
  resultNames: "subview",
  verify: oncePerSignature(
    (view: SubViewParts) => verifySliceLists(view, view.source.type.rank) || verifySubView(view),
  ),
  speculatable: isStaticSlice,
  fold: (view): Value<MemRefType> | false =>
    view.source.type === view.result.type && (isFullyStatic(view.source.type) || repeatsItsSource(view)) && view.source,
  evaluate(args, view) {
    const { offsets, sizes, strides } = evaluateSlice(args, view, args.source.shape);
    const [layout, dropped] = [slicedLayout(args.source, offsets, strides), droppedDimsOf(view)];
    return new MemRefData(
      args.source.storage,
      layout.offset,
      withoutDropped(sizes, dropped),
      withoutDropped(layout.strides, dropped),
    );
  },
});

/** A `memref.subview` of the type that follows from its slice. */
export function subview(b: Builder, source: Value<MemRefType>, slice: Slice, dropped?: DroppedDims): Value<MemRefType> {
  const part = verifiable(b, slice, source.type.shape);
  return b.create(SubView, { source, ...sliceFields(part), result: subviewType(source.type, part, dropped) });
}

/** Each number that `type` states must be the op's own. */
function statedNumberProblem(
  { static_offsets, static_sizes, static_strides }: SliceFields,
  type: MemRefType,
): string | undefined {
  const { offset, strides } = layoutOf(type);
  const lists = [
    ["size", static_sizes, type.shape],
    ["offset", static_offsets, [offset]],
    ["stride", static_strides, strides],
  ] as const;
  for (const [noun, given, stated] of lists) {
    const dim = stated.findIndex((number, i) => number !== DYNAMIC && number !== given[i]);
    if (dim < 0) continue;
    const expected = given[dim] === DYNAMIC ? "dynamic" : given[dim];
    return `expected result type with ${noun} = ${expected} instead of ${stated[dim]}${noun === "offset" ? "" : ` in dim = ${dim}`}`;
  }
  return undefined;
}

export const ReinterpretCast = defineOp("memref.reinterpret_cast", {
  summary: "The memory under a buffer, seen with a new offset, sizes and strides",
  operands: { source: anyMemRef, ...sliceOperands },
  attributes: sliceAttributes,
  results: { result: stridedMemRef },
  traits: ["pure"],
  format: [
    "$source `to` `offset` `` `:` custom<Mixed>($offsets, $static_offsets)",
    "`` `,` `sizes` `` `:` custom<Mixed>($sizes, $static_sizes)",
    "`` `,` `strides` `` `:` custom<Mixed>($strides, $static_strides)",
    "attr-dict `:` type($source) `to` type($result)",
  ].join(" "),
  directives: sliceDirectives,
  resultNames: "reinterpret_cast",
  verify(view) {
    const {
      op,
      source,
      result: { type },
    } = view;
    const problem =
      verifySliceLists(view, type.rank, 1) ||
      verifySameContents(op, ["source type", source.type], ["result memref type", type]);
    const mismatch = !problem && statedNumberProblem(view, type);
    return mismatch ? plainError(op, mismatch) : problem;
  },
  speculatable: never,
  fold: ({ source, result: { type } }) =>
    source.is(rankedMemRef) && source.type === type && isFullyStatic(type) && source,
  evaluate(args, view) {
    const { offsets, sizes, strides } = evaluateSlice(args, view);
    return conforming(new MemRefData(args.source.storage, offsets[0], sizes, strides), view.result.type);
  },
});

/** A `memref.reinterpret_cast` whose type states every number that it is given. */
export function reinterpretCast(
  b: Builder,
  source: Value<BufferType>,
  offset: Mixed,
  sizes: readonly Mixed[],
  strides: readonly Mixed[],
): Value<MemRefType> {
  const fields = sliceFields({ offsets: [offset], sizes, strides });
  const layout = { offset: fields.static_offsets[0], strides: fields.static_strides };
  return b.create(ReinterpretCast, {
    source,
    ...fields,
    result: stridedType(source.type, fields.static_sizes, layout),
  });
}
