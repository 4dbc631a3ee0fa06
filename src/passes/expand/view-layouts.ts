// Where a view's elements lie in its buffer, as affine functions of the numbers of its source.
import { foldedApply } from "../../dialects/affine/builders.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  type AffineExpr,
  type Builder,
  DYNAMIC,
  index,
  type MemRefType,
  product,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import { Int } from "../../dialects/math/formula.ts";
import * as memref from "../../dialects/memref/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { outputShapeOf } from "../../dialects/shared/reshapes.ts";
import { sliceOf, withoutDropped } from "../../dialects/shared/slices.ts";

export interface Metadata {
  readonly base: Value<MemRefType>;
  readonly offset: Mixed;
  readonly sizes: readonly Mixed[];
  readonly strides: readonly Mixed[];
}

type Steps = Pick<Metadata, "sizes" | "strides">;

export function metadataOf(b: Builder, source: Value<MemRefType>): Metadata {
  const extracted = b.createOp(memref.ExtractStridedMetadata, { source });
  const { offsets, sizes, strides } = memref.metadataOf(extracted);
  return { base: extracted.base_buffer, offset: offsets[0], sizes, strides };
}

const times = (b: Builder, lhs: Mixed, rhs: Mixed): Mixed => foldedApply(b, (x, y) => x.mul(y), [lhs, rhs]);

/** The product of all `factors`, in one `affine.apply`. */
export const productOf = (b: Builder, factors: readonly Mixed[]): Mixed =>
  factors.length === 0 ? 1 : foldedApply(b, (...symbols) => symbols.reduce((all, each) => all.mul(each)), factors);

export function ofSubView(b: Builder, view: ViewOf<typeof memref.SubView>): Metadata {
  const source = metadataOf(b, view.source);
  const slice = sliceOf(view);
  const strides = slice.strides.map((step, dim) => times(b, step, source.strides[dim]));
  const offset = foldedApply(
    b,
    (start, ...pairs) =>
      slice.offsets.reduce<AffineExpr>((sum, _, i) => sum.add(pairs[2 * i].mul(pairs[2 * i + 1])), start),
    [source.offset, ...slice.offsets.flatMap((start, dim) => [start, source.strides[dim]])],
  );
  const dropped = memref.droppedDimsOf(view);
  return { ...source, offset, sizes: withoutDropped(slice.sizes, dropped), strides: withoutDropped(strides, dropped) };
}

const staticProduct = (sizes: readonly Mixed[]): number => product(sizes.filter((size) => typeof size === "number"));

/** One dimension as several. A lone dynamic size is worked out from the whole, which frees the operand that gave it. */
function split(b: Builder, size: Mixed, stride: Mixed, given: readonly Mixed[]): Steps {
  const dynamic = given.findIndex((each) => typeof each !== "number");
  const known = staticProduct(given);
  if (known === 0 || given.filter((each) => typeof each !== "number").length > 1)
    return { sizes: given, strides: given.map((_, dim) => productOf(b, [stride, ...given.slice(dim + 1)])) };
  const sizes =
    dynamic < 0
      ? given
      : given.with(
          dynamic,
          foldedApply(b, (whole) => whole.floorDiv(known), [size]),
        );
  const strides = given.map((_, dim) => {
    const inner = staticProduct(given.slice(dim + 1));
    return dim < dynamic
      ? foldedApply(b, (whole, step) => whole.mul(inner).floorDiv(known).mul(step), [size, stride])
      : foldedApply(b, (step) => step.mul(inner), [stride]);
  });
  return { sizes, strides };
}

export function ofExpansion(b: Builder, view: ViewOf<typeof memref.ExpandShape>): Metadata {
  const source = metadataOf(b, view.src);
  const { shape } = view.result.type;
  const given = outputShapeOf(view).map((size, dim) =>
    shape[dim] === DYNAMIC ? arith.indexValue(b, size) : shape[dim],
  );
  if (view.reassociation.length === 0) return { ...source, sizes: given, strides: given };
  const groups = view.reassociation.map((group, i) =>
    split(
      b,
      source.sizes[i],
      source.strides[i],
      group.map((dim) => given[dim]),
    ),
  );
  return { ...source, sizes: groups.flatMap(({ sizes }) => sizes), strides: groups.flatMap(({ strides }) => strides) };
}

/** That of the innermost of `dims` whose size is not 1. In a layout of its own, any other may have any stride. */
function mergedStride(b: Builder, { sizes, strides }: Steps, dims: readonly number[], isContiguous: boolean): Mixed {
  const candidates = dims.filter((dim) => sizes[dim] !== 1);
  const innermost = candidates.at(-1);
  if (innermost === undefined) return strides[dims.find((dim) => typeof strides[dim] !== "number") ?? dims[0]];
  if (isContiguous || candidates.length === 1 || typeof sizes[innermost] === "number") return strides[innermost];
  const number = (mixed: Mixed): Int => new Int(b, arith.indexValue(b, mixed));
  const outer = number(mergedStride(b, { sizes, strides }, candidates.slice(0, -1), false));
  return number(strides[innermost]).unless(number(sizes[innermost]).is("eq", 1), outer).value.as(index);
}

export function ofCollapse(b: Builder, { src, reassociation }: ViewOf<typeof memref.CollapseShape>): Metadata {
  const source = metadataOf(b, src);
  const sizes: Mixed[] = [];
  const strides: Mixed[] = [];
  for (const group of reassociation) {
    const factors = group.map((dim) => source.sizes[dim]);
    sizes.push(productOf(b, factors));
    strides.push(mergedStride(b, source, group, memref.hasIdentityLayout(src.type)));
  }
  return { ...source, sizes, strides };
}
