import {
  constantElements,
  constantInt,
  producer,
  rowMajorStrides,
  sameItems,
  type Type,
  type Value,
  VectorType,
} from "../kit.ts";
import { Broadcast, ConstantMask, CreateMask, fullSizes, isBroadcastable, ShapeCast } from "./ops.ts";
import { dimsOf, isUnit, sameDims } from "./shapes.ts";

// What rules ask about the op that defines a value.

/** The scalar that `value` repeats. */
export function splatScalar(value: Value): Value | undefined {
  const source = producer(value, Broadcast)?.source;
  return source?.type instanceof VectorType ? undefined : source;
}

/** What `value` is a broadcast of. A shape cast that only adds leading unit dimensions counts as one. */
export function broadcastSource(value: Value): Value | undefined {
  const cast = producer(value, ShapeCast);
  if (!cast) return producer(value, Broadcast)?.source;
  const [from, to] = [dimsOf(cast.source.type), dimsOf(cast.result.type)];
  return to.length >= from.length && sameDims(from, to.slice(to.length - from.length)) ? cast.source : undefined;
}

/** Whether broadcasting `source` to `a` and to `b` lists the same elements in row-major order. */
export function broadcastsAlike(source: Type, a: VectorType, b: VectorType): boolean {
  if (!isBroadcastable(source, a) || !isBroadcastable(source, b)) return false;
  const dims = dimsOf(source);
  const [inA, inB] = [a, b].map(({ shape, scalable, rank }) => {
    const strides = rowMajorStrides(shape);
    // A stride is a number times a power of vscale.
    const strideOf = (dim: number): number[] => [strides[dim], scalable.slice(dim + 1).filter(Boolean).length];
    return dims.flatMap((dim, i) => (isUnit(dim) ? [] : strideOf(rank - dims.length + i)));
  });
  return sameItems(inA, inB);
}

/** What every lane of `mask` is, if that is known. */
export function uniformMask(mask: Value): boolean | undefined {
  const splat = constantElements(mask) && constantInt(mask);
  if (splat !== undefined) return splat !== 0n;
  const fixed = producer(mask, ConstantMask);
  if (fixed?.mask_dim_sizes.includes(0)) return false;
  if (fixed) return sameItems(fixed.mask_dim_sizes, fullSizes(fixed.result.type)) || undefined;
  return producer(mask, CreateMask)?.operands.some((size) => (constantInt(size) ?? 1n) <= 0n) ? false : undefined;
}
