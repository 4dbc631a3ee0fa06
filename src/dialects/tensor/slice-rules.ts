import {
  Builder,
  DYNAMIC,
  type Operation,
  producer,
  type Rule,
  required,
  rule,
  ruleForAny,
  type TensorType,
} from "../kit.ts";
import { constantOfMixed, splitMixed } from "../shared/mixed.ts";
import {
  type DroppedDims,
  type Slice,
  type SliceFields,
  sameSlice,
  sliceFields,
  sliceMadeStatic,
  sliceOf,
  sliceOverrun,
  withDropped,
  withoutDropped,
} from "../shared/slices.ts";
import {
  Cast,
  castTo,
  droppedDimsOf,
  ExtractSlice,
  type Insertion,
  InsertSlice,
  insertSlice,
  isAtLeastAsStatic,
  moreStaticSource,
  ParallelInsertSlice,
} from "./ops.ts";
import type { Ranked } from "./types.ts";

/** `type`, the slice's own, with the sizes that `slice` has. */
const typeForSlice = (type: TensorType, slice: Slice, dropped: DroppedDims): TensorType =>
  type.withShape(withoutDropped(splitMixed(slice.sizes).statics, dropped));

/** `slice` with the static sizes of `type`, the slice's own. */
function sliceForType(slice: Slice, type: TensorType, dropped: DroppedDims): Slice {
  const sizes = withDropped(type.shape, dropped, 1).map((size, dim) => (size === DYNAMIC ? slice.sizes[dim] : size));
  return { ...slice, sizes };
}

/** Such an operand was left dynamic because the slice is faulty, and a more static type could bring that to light. */
const hasConstantOperand = ({ offsets, sizes, strides }: SliceFields): boolean =>
  [...offsets, ...sizes, ...strides].some((operand) => constantOfMixed(operand) !== undefined);

/** extract_slice t[c4][c2][c1] -> cast(extract_slice t[4][2][1]) */
const staticExtractSlice = rule("static-extract-slice", ExtractSlice, {
  match: (view) => sliceMadeStatic(sliceOf(view), view.source.type.shape),
  build(slice, b, view) {
    const { source, result } = view;
    const type = typeForSlice(result.type, slice, droppedDimsOf(view));
    return castTo(b, b.create(ExtractSlice, { source, ...sliceFields(slice), result: type }), result.type);
  },
});

/** extract_slice(cast(t)) -> extract_slice(t) */
const extractSliceOfCast = rule("extract-slice-of-cast", ExtractSlice, {
  match(view) {
    const source = moreStaticSource(view.source);
    if (!source || hasConstantOperand(view)) return undefined;
    return !sliceOverrun(sliceOf(view), source.type.shape) && source;
  },
  build: (source, b, view) =>
    b.create(ExtractSlice, { source, ...sliceFields(sliceOf(view)), result: view.result.type }),
});

/** cast(extract_slice t[o][n][s]) : tensor<4> -> extract_slice t[o][4][s] */
const castOfExtractSlice = rule("cast-of-extract-slice", Cast, {
  match({ source, dest: { type } }) {
    const view = producer(source, ExtractSlice);
    if (!view || type === source.type || !isAtLeastAsStatic(type, source.type)) return undefined;
    const slice = sliceForType(sliceOf(view), type, droppedDimsOf(view));
    return !sliceOverrun(slice, view.source.type.shape) && { source: view.source, ...sliceFields(slice), result: type };
  },
  build: (fields, b) => b.create(ExtractSlice, fields),
});

/** insert_slice(b, insert_slice(a, d)[s])[s] -> insert_slice(b, d)[s] */
export const overwrittenInsertSlice: Rule = rule("overwritten-insert-slice", InsertSlice, {
  match(view) {
    const earlier = producer(view.dest, InsertSlice);
    return earlier?.source.type === view.source.type && sameSlice(sliceOf(earlier), sliceOf(view)) && earlier.dest;
  },
  rewrite: (dest, _, { op }) => InsertSlice.update(op, { dest }),
});

/** What replaces an insertion. */
export interface NewInsertion {
  readonly source: Ranked;
  readonly dest: Ranked;
  readonly slice: Slice;
}

/**
 * One rule for `insert_slice` and `parallel_insert_slice`. `build` gets a builder at a place where other ops may stand,
 * which the inside of `scf.forall.in_parallel` is not.
 */
export function insertionRule<Match>(
  name: string,
  match: (view: Insertion) => Match | undefined | false,
  build: (matched: Match, b: Builder, view: Insertion) => NewInsertion,
): Rule {
  const viewOf = (op: Operation): Insertion => InsertSlice.match(op) ?? ParallelInsertSlice.view(op);
  return ruleForAny(name, [InsertSlice, ParallelInsertSlice], {
    match: (op) => match(viewOf(op)),
    rewrite(matched, b, op) {
      const view = viewOf(op);
      const isParallel = op.def === ParallelInsertSlice;
      const outside = isParallel ? Builder.before(required(op.parentOp, "parent")).located(op.location) : b;
      const { source, dest, slice } = build(matched, outside, view);
      if (isParallel) b.create(ParallelInsertSlice, { source, dest, ...sliceFields(slice) });
      op.replaceWith(isParallel ? [] : [castTo(b, insertSlice(b, source, dest, slice), view.dest.type)]);
    },
  });
}

/** insert_slice(t, d)[c4][c2][c1] -> insert_slice(cast(t), d)[4][2][1] */
const staticInsertSlice = insertionRule(
  "static-insert-slice",
  (view) => sliceMadeStatic(sliceOf(view), view.dest.type.shape),
  (slice, b, view) => {
    const source = castTo(b, view.source, typeForSlice(view.source.type, slice, droppedDimsOf(view)));
    return { source, dest: view.dest, slice };
  },
);

/** insert_slice(cast(t), cast(d)) -> cast(insert_slice(t, d)) */
const insertSliceOfCasts = insertionRule(
  "insert-slice-of-casts",
  (view) => {
    const [source, dest] = [view.source, view.dest].map((value) => moreStaticSource(value) ?? value);
    if ((source === view.source && dest === view.dest) || hasConstantOperand(view)) return undefined;
    const slice = sliceForType(sliceOf(view), source.type, droppedDimsOf(view));
    return !sliceOverrun(slice, dest.type.shape) && { source, dest, slice };
  },
  (insertion) => insertion,
);

export const sliceRules: readonly Rule[] = [
  staticExtractSlice,
  extractSliceOfCast,
  castOfExtractSlice,
  overwrittenInsertSlice,
  staticInsertSlice,
  insertSliceOfCasts,
];
