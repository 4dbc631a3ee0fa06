// Rules that bring a slice nearer to the op that computes its elements.
import { foldedApply, linearizeIndex } from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/ops.ts";
import {
  allDefined,
  type Builder,
  DYNAMIC,
  producer,
  product,
  type Rule,
  rankedTensor,
  rule,
} from "../../dialects/kit.ts";
import { constantOfMixed, type Mixed, sameMixed } from "../../dialects/shared/mixed.ts";
import { collapsedShape, grouped } from "../../dialects/shared/reshapes.ts";
import { composeDropped, composeSlices } from "../../dialects/shared/slice-composition.ts";
import { hasUnitStrides, sliceOf, verifiable } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { boxOf, partOf, type Span, spansOf, whole } from "./boxes.ts";
import { leastOf } from "./indices.ts";

/** extract_slice(extract_slice(t)[o])[p] -> extract_slice(t)[o + p] */
const mergeExtractions = rule("merge-extract-slices", tensor.ExtractSlice, {
  match: ({ source }) => producer(source, tensor.ExtractSlice),
  build(outer, b, inner) {
    const dropped = tensor.droppedDimsOf(outer);
    const slice = verifiable(b, composeSlices(b, sliceOf(outer), dropped, sliceOf(inner)), outer.source.type.shape);
    return tensor.extractSlice(b, outer.source, slice, composeDropped(dropped, tensor.droppedDimsOf(inner)));
  },
});

/** The spans of a slice that has no gaps and keeps every dimension. */
function plainSpans(view: tensor.Extraction): Span[] | undefined {
  const slice = sliceOf(view);
  return hasUnitStrides(slice) && view.source.type.rank === view.result.type.rank ? spansOf(slice) : undefined;
}

/** Whether the elements of a box follow one another: after the first dimension that has several, it takes all. */
function isContiguous(spans: readonly Span[], extents: readonly Mixed[]): boolean {
  const first = spans.findIndex(({ size }) => !sameMixed(size, 1));
  const isWhole = ({ offset, size }: Span, dim: number): boolean =>
    sameMixed(offset, 0) && sameMixed(size, extents[dim]);
  return first < 0 || spans.every((span, dim) => dim <= first || isWhole(span, dim));
}

function flattened(b: Builder, spans: readonly Span[], extents: readonly Mixed[]): Span {
  if (spans.length === 1) return spans[0];
  const { offsets, sizes } = boxOf(spans);
  const size = foldedApply(b, (...factors) => factors.reduce((x, y) => x.mul(y)), sizes);
  // An empty slice may start anywhere.
  const isInside = sizes.every((each) => leastOf(each) > 0n);
  const indices = offsets.map((offset) => indexValue(b, offset));
  return { offset: linearizeIndex(b, indices, extents, isInside), size };
}

/** extract_slice(expand_shape(t)) -> expand_shape(extract_slice(t)), if the slice is contiguous in each group */
const sliceOfExpansion = rule("extract-slice-of-expand-shape", tensor.ExtractSlice, {
  match(view) {
    const expansion = producer(view.source, tensor.ExpandShape);
    const spans = plainSpans(view);
    if (!expansion || !spans || view.source.type.shape.includes(0)) return undefined;
    const groups = grouped(spans, expansion.reassociation);
    const extents = grouped(tensor.outputShapeOf(expansion), expansion.reassociation);
    return groups.every((group, i) => isContiguous(group, extents[i])) && { expansion, groups, extents };
  },
  build({ expansion, groups, extents }, b, view) {
    const box = boxOf(groups.map((group, i) => flattened(b, group, extents[i])));
    const type = expansion.src.type.withShape(collapsedShape(view.result.type.shape, expansion.reassociation));
    const part = tensor.castTo(b, partOf(b, expansion.src, box).as(rankedTensor), type);
    return tensor.expandShape(b, part, expansion.reassociation, sliceOf(view).sizes, view.result.type);
  },
});

/** The box of `shape` whose elements are those from `offset` to `offset + size` in order, if there is one. */
function unflattened(span: Span, shape: readonly number[]): Span[] | undefined {
  const long = shape.filter((extent) => extent !== 1).length;
  if (long <= 1) {
    const along = Math.max(
      shape.findIndex((extent) => extent !== 1),
      0,
    );
    return shape.map((_, dim) => (dim === along ? span : whole(1)));
  }
  const offset = constantOfMixed(span.offset) ?? -1;
  const size = constantOfMixed(span.size) ?? 0;
  if (offset < 0 || size <= 0 || shape.includes(DYNAMIC) || offset + size > product(shape)) return undefined;
  const digitsOf = (position: number): number[] =>
    shape.map((extent, dim) => Math.floor(position / product(shape.slice(dim + 1))) % extent);
  const last = digitsOf(offset + size - 1);
  const spans = digitsOf(offset).map((first, dim) => ({ offset: first, size: last[dim] - first + 1 }));
  const fills = spans.every((each) => each.size > 0) && product(spans.map((each) => each.size)) === size;
  return fills ? spans : undefined;
}

/** extract_slice(collapse_shape(t)) -> collapse_shape(extract_slice(t)), if the slice is a box of t */
const sliceOfCollapse = rule("extract-slice-of-collapse-shape", tensor.ExtractSlice, {
  match(view) {
    const collapse = producer(view.source, tensor.CollapseShape);
    const spans = plainSpans(view);
    if (!collapse || !spans?.length) return undefined;
    const shapes = grouped(collapse.src.type.shape, collapse.reassociation);
    const groups = allDefined(spans.map((span, i) => unflattened(span, shapes[i])));
    return groups && { collapse, box: boxOf(groups.flat()) };
  },
  build({ collapse, box }, b, { result }) {
    const part = partOf(b, collapse.src, box).as(rankedTensor);
    return tensor.castTo(b, tensor.collapseShape(b, part, collapse.reassociation), result.type);
  },
});

export const sliceRules: readonly Rule[] = [mergeExtractions, sliceOfExpansion, sliceOfCollapse];
