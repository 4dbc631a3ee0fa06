import {
  type Builder,
  byLane,
  type Data,
  defineOp,
  type Operation,
  oncePerSignature,
  plainError,
  poison,
  producer,
  rankedTensor,
  required,
  ShapedData,
  sameItems,
  type TensorType,
  UndefinedBehavior,
  type Value,
  type Verdict,
} from "../kit.ts";
import { constantOfMixed } from "../shared/mixed.ts";
import type { ShapeBuilder } from "../shared/result-shapes.ts";
import {
  coversShape,
  type DroppedDims,
  droppedDims,
  evaluateSlice,
  readSlice,
  SLICE_FORMAT,
  type Slice,
  type SliceFields,
  sameSlice,
  sliceAttributes,
  sliceDirectives,
  sliceFields,
  sliceOf,
  sliceOperands,
  verifiable,
  verifyRankReduction,
  verifySliceBounds,
  verifySliceLists,
  withoutDropped,
  writeSlice,
} from "../shared/slices.ts";
import { isStaticSlice } from "../shared/speculation.ts";
import { sizesOf } from "./size-ops.ts";
import { type Ranked, resizedSplat, sameTypeAs } from "./types.ts";

export type Extraction = SliceFields & { readonly op: Operation; readonly source: Ranked; readonly result: Ranked };
/** The view of `insert_slice` or `parallel_insert_slice`. */
export type Insertion = SliceFields & { readonly op: Operation; readonly source: Ranked; readonly dest: Ranked };

/** The dimensions of the slice that the extracted or inserted tensor leaves out. */
export function droppedDimsOf(view: Extraction | Insertion): DroppedDims {
  const part = "dest" in view ? view.source : view.result;
  return required(droppedDims(view.static_sizes, part.type.shape), "rank reduction");
}

function verifySlice(view: Extraction | Insertion, whole: TensorType, part: TensorType): Verdict {
  return (
    verifySliceLists(view, whole.rank) ||
    verifyRankReduction(view.op, whole.withShape(view.static_sizes), part) ||
    verifySliceBounds(view, whole.shape)
  );
}

function foldExtraction(view: Extraction): Ranked | undefined {
  const { source, result } = view;
  const slice = sliceOf(view);
  if (source.type === result.type && coversShape(slice, source.type.shape)) return source;
  const insertion = producer(source, InsertSlice);
  return insertion?.source.type === result.type && sameSlice(sliceOf(insertion), slice) ? insertion.source : undefined;
}

export const ExtractSlice = defineOp("tensor.extract_slice", {
  summary: "A strided box of a tensor, perhaps without some unit dimensions",
  operands: { source: rankedTensor, ...sliceOperands },
  attributes: sliceAttributes,
  results: { result: rankedTensor },
  traits: ["pure"],
  format: `$source ${SLICE_FORMAT} attr-dict \`:\` type($source) \`to\` type($result)`,
  directives: sliceDirectives,
  resultNames: "extracted_slice",
  verify: oncePerSignature((view: Extraction) => verifySlice(view, view.source.type, view.result.type)),
  speculatable: isStaticSlice,
  resultShapes: (view) => () => [withoutDropped(sliceOf(view).sizes, droppedDimsOf(view))],
  fold: (view) => resizedSplat(view.source, view.result.type) ?? foldExtraction(view),
  evaluate(args, view) {
    const slice = evaluateSlice(args, view, args.source.shape);
    const { elements } = readSlice(args.source, slice);
    return new ShapedData(withoutDropped(slice.sizes, droppedDimsOf(view)), elements);
  },
});

/** `dest` with `source` written over a slice of it. */
function evaluateInsertion(
  args: Slice<bigint> & { readonly source: ShapedData; readonly dest: ShapedData },
  view: Insertion,
): ShapedData {
  const { source, dest } = args;
  const slice = evaluateSlice(args, view, dest.shape);
  if (!sameItems(source.shape, withoutDropped(slice.sizes, droppedDimsOf(view))))
    throw new UndefinedBehavior(
      `shape [${source.shape.join(", ")}] differs from the slice's [${slice.sizes.join(", ")}]`,
    );
  if (source.elements.length > 0 && slice.sizes.some((size, dim) => size > 1 && slice.strides[dim] === 0))
    throw new UndefinedBehavior("the slice writes an element twice");
  return writeSlice(source, dest, slice);
}

function foldInsertion(view: Insertion): Ranked | undefined {
  const { source, dest } = view;
  const slice = sliceOf(view);
  if (source.type === dest.type && coversShape(slice, dest.type.shape)) return source;
  const extraction = producer(source, ExtractSlice);
  const putsBack = extraction?.source === dest && sameSlice(sliceOf(extraction), slice);
  return putsBack || slice.sizes.some((size) => constantOfMixed(size) === 0) ? dest : undefined;
}

const insertion = {
  operands: { source: rankedTensor, dest: rankedTensor, ...sliceOperands },
  attributes: sliceAttributes,
  format: `$source \`into\` $dest ${SLICE_FORMAT} attr-dict \`:\` type($source) \`into\` type($dest)`,
  directives: sliceDirectives,
};

export const InsertSlice = defineOp("tensor.insert_slice", {
  summary: "A tensor with a strided box replaced",
  ...insertion,
  results: { result: rankedTensor },
  traits: ["pure"],
  derivedTypes: { result: sameTypeAs("dest", "expected result type to match dest type") },
  resultNames: "inserted_slice",
  verify: oncePerSignature((view: Insertion) => verifySlice(view, view.dest.type, view.source.type)),
  destinations: ({ dest }) => [dest],
  speculatable: isStaticSlice,
  resultShapes:
    ({ dest }): ShapeBuilder =>
    (b) => [sizesOf(b, dest)],
  fold: foldInsertion,
  evaluate: evaluateInsertion,
});

/** It has no result, so the enclosing loop gives it its meaning. */
export const ParallelInsertSlice = defineOp("tensor.parallel_insert_slice", {
  summary: "One iteration's part of a result of a parallel loop",
  ...insertion,
  verify(view) {
    const parent = view.op.parentOp;
    if (parent?.name !== "scf.forall.in_parallel")
      return plainError(view.op, `expected InParallelOpInterface parent, got:${parent?.name}`);
    return verifySlice(view, view.dest.type, view.source.type);
  },
  parallelUpdate: (view) => ({
    dest: view.dest,
    apply(dest, machine): ShapedData {
      const read = (values: readonly Value[]): Data[] => values.map((value) => machine.read(value));
      const args = {
        source: byLane(machine.read(view.source), view.source.type),
        offsets: read(view.offsets),
        sizes: read(view.sizes),
        strides: read(view.strides),
      };
      if (Object.values(args).flat().includes(poison)) throw new UndefinedBehavior("inserts a slice that is poison");
      return evaluateInsertion({ ...(args as Slice<bigint> & { source: ShapedData }), dest }, view);
    },
    build: (b, dest) => insertSlice(b, view.source, dest.as(rankedTensor), sliceOf(view)),
  }),
});

/** A `tensor.extract_slice` whose type leaves out the `dropped` unit dimensions. */
export function extractSlice(b: Builder, source: Ranked, slice: Slice, dropped: DroppedDims = []): Ranked {
  const fields = sliceFields(verifiable(b, slice, source.type.shape));
  const result = source.type.withShape(withoutDropped(fields.static_sizes, dropped));
  return b.create(ExtractSlice, { source, ...fields, result });
}

export function insertSlice(b: Builder, source: Ranked, dest: Ranked, slice: Slice): Ranked {
  return b.create(InsertSlice, { source, dest, ...sliceFields(verifiable(b, slice, dest.type.shape)) });
}
