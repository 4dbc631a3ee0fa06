import { indexValue, MulI, Select, SubI } from "../arith/ops.ts";
import {
  allDefined,
  anyVector,
  type Builder,
  constantInt,
  index,
  producer,
  type Rule,
  rule,
  sameItems,
  typesOf,
  type Value,
  type VectorType,
} from "../kit.ts";
import { constantOfMixed, type Mixed } from "../shared/mixed.ts";
import { maskTypeOf } from "./maskable.ts";
import {
  ConstantMask,
  CreateMask,
  ExtractStridedSlice,
  fullSizes,
  Mask,
  permuted,
  ShapeCast,
  Transpose,
  type Vector,
  VectorScale,
} from "./ops.ts";
import { uniformMask } from "./producers.ts";
import { dimsOf, isUnit, sameDims } from "./shapes.ts";

/** The sizes of a mask's true corner: all numbers for a `constant_mask`, and all values for a `create_mask`. */
function cornerOf(mask: Value): readonly Mixed[] | undefined {
  return producer(mask, ConstantMask)?.mask_dim_sizes ?? producer(mask, CreateMask)?.operands;
}

/** Numbers are clamped to the type. */
function cornerMask(b: Builder, result: VectorType, sizes: readonly Mixed[]): Vector {
  if (!sizes.every((size) => typeof size === "number"))
    return b.create(CreateMask, { operands: sizes.map((size) => indexValue(b, size)), result });
  const isEmpty = sizes.some((size) => size <= 0);
  const clamped = fullSizes(result).map((full, dim) => (isEmpty ? 0 : Math.min(sizes[dim], full)));
  return b.create(ConstantMask, { mask_dim_sizes: clamped, result });
}

/** The `c` of `c * vscale`. */
function vscaleMultiple(value: Value): bigint | undefined {
  if (producer(value, VectorScale)) return 1n;
  const product = producer(value, MulI);
  return producer(product?.lhs, VectorScale) && constantInt(product?.rhs);
}

/** create_mask(constants) -> constant_mask. A scalable dimension must be empty, or full whatever vscale is. */
const constantCorner = rule("vector-create-mask-to-constant", CreateMask, {
  match({ operands, result: { type } }) {
    const full = fullSizes(type);
    const sizeAt = (size: Value, dim: number): number | undefined => {
      const known = constantInt(size);
      if (known !== undefined) return type.scalable[dim] && known >= 0n ? undefined : Number(known);
      return (vscaleMultiple(size) ?? 0n) >= full[dim] ? full[dim] : undefined;
    };
    return allDefined(operands.map(sizeAt));
  },
  build: (sizes, b, { result }) => cornerMask(b, result.type, sizes),
});

/** transpose(mask(sizes)) -> mask(sizes reordered) */
const transposedCorner = rule("vector-transpose-of-mask", Transpose, {
  match: ({ vector, permutation, result }) =>
    result.type.rank > 0 &&
    sameItems(permuted(vector.type.scalable, permutation), result.type.scalable) &&
    cornerOf(vector),
  build: (sizes, b, { permutation, result }) => cornerMask(b, result.type, permuted(sizes, permutation)),
});

/** shape_cast(mask(sizes, 1, 1)) -> mask(sizes), where the cast drops all trailing unit dimensions */
const trimmedCorner = rule("vector-shape-cast-of-mask", ShapeCast, {
  match({ source, result }) {
    const [sizes, dims] = [cornerOf(source), dimsOf(source.type)];
    const rank = Math.max(dims.findLastIndex((dim) => !isUnit(dim)) + 1, 1);
    if (!sizes || !sameDims(dims.slice(0, rank), dimsOf(result.type))) return undefined;
    return sizes.slice(rank).every((size) => constantOfMixed(size) === 1) && sizes.slice(0, rank);
  },
  build: (sizes, b, { result }) => cornerMask(b, result.type, sizes),
});

const lessOffset = (b: Builder, size: Mixed, offset: number): Mixed =>
  typeof size === "number" ? size - offset : b.create(SubI, { lhs: size, rhs: indexValue(b, offset) }).as(index);

/** slice(mask(sizes), offsets) -> mask(sizes - offsets) */
const slicedCorner = rule("vector-slice-of-mask", ExtractStridedSlice, {
  match: ({ source }) => cornerOf(source),
  build: (sizes, b, { offsets, result }) =>
    cornerMask(
      b,
      result.type,
      sizes.map((size, dim) => (dim < offsets.length ? lessOffset(b, size, offsets[dim]) : size)),
    ),
});

/** mask(m) { yield xs } -> xs, or select(m, x, passthru) */
const emptyMask = rule("vector-empty-mask", Mask, {
  match({ maskRegion: { body }, mask, passthru, results }) {
    const yielded = body.terminator.operands;
    if (body.first !== body.last || !sameItems(typesOf(yielded), typesOf(results))) return undefined;
    const isSelectable = results.length === 1 && passthru?.is(anyVector) && maskTypeOf(passthru.type) === mask.type;
    return (!passthru || (isSelectable && passthru.type === results[0].type)) && yielded;
  },
  build: (yielded, b, { mask, passthru }) =>
    passthru ? [b.create(Select, { condition: mask, true_value: yielded[0], false_value: passthru })] : yielded,
});

/** mask(true) { op } -> op */
const allTrueMask = rule("vector-all-true-mask", Mask, {
  match: ({ maskRegion: { body }, mask }) => body.first !== body.last && uniformMask(mask) && body.first,
  build(masked, _, { op }) {
    masked.moveBefore(op);
    return masked.results;
  },
});

export const maskRules: readonly Rule[] = [
  constantCorner,
  transposedCorner,
  trimmedCorner,
  slicedCorner,
  emptyMask,
  allTrueMask,
];
