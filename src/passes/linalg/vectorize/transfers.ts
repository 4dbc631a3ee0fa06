import { indexValue } from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  anyShaped,
  anyVector,
  type Builder,
  elementOf,
  i1,
  range,
  type Value,
  type VectorType,
} from "../../../dialects/kit.ts";
import { rankOf, shapeOf, sizesOf } from "../../../dialects/linalg/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { Poison } from "../../../dialects/ub/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { type Dim, dimsOf, type Vector, vectorType } from "../../../dialects/vector/shapes.ts";
import { masked } from "../../vector/building.ts";
import { isExactly } from "./options.ts";

/** Where a vector lies in a tensor or buffer. Unless told otherwise, at the origin and along the last dimensions. */
export interface Placement {
  readonly indices?: readonly Mixed[];
  readonly map?: AffineMap;
  /** For each dimension of the vector. With a mask, every lane that is on must be in bounds. */
  readonly inBounds?: readonly boolean[];
  readonly mask?: Vector;
}

function transferFields(
  b: Builder,
  base: Value,
  { rank }: VectorType,
  { indices, map, inBounds, mask }: Placement,
): Pick<vector.Transfer, "base" | "indices" | "permutation_map" | "in_bounds"> {
  const dims = range(rankOf(base));
  const zero = indices || dims.length === 0 ? 0 : indexValue(b, 0);
  return {
    base: base.as(anyShaped),
    indices: dims.map((dim) => indexValue(b, indices?.[dim] ?? zero)),
    permutation_map: map ?? AffineMap.projection(dims.length, dims.slice(dims.length - rank)),
    in_bounds: range(rank).map((dim) => mask !== undefined || inBounds?.[dim] === true),
  };
}

/** The lanes that are masked off or out of bounds get `padding`, or else poison. */
export function read(b: Builder, base: Value, type: VectorType, at: Placement, padding?: Value): Vector {
  const fields = {
    ...transferFields(b, base, type, at),
    padding: padding ?? b.create(Poison, { result: type.element }),
    vector: type,
  };
  return masked(b, at.mask, (inner) => inner.createOp(vector.TransferRead, fields)).result.as(anyVector);
}

/** Gives the new tensor, or nothing for a buffer. */
export function write(b: Builder, valueToStore: Vector, base: Value, at: Placement): readonly Value[] {
  const fields = { ...transferFields(b, base, valueToStore.type, at), valueToStore };
  return masked(b, at.mask, (inner) => inner.createOp(vector.TransferWrite, fields)).results;
}

/** The mask whose first `sizes` lanes are on along each dimension. */
export function cornerMask(b: Builder, dims: readonly Dim[], sizes: readonly Mixed[]): Vector {
  const operands = sizes.map((size) => indexValue(b, size));
  return b.create(vector.CreateMask, { operands, result: vectorType(dims, i1) });
}

/** How a vector that may be larger than all of `base` keeps within it: by a mask, or by the transfer's own bounds. */
export type Clipping = "mask" | "bounds";

export function overAllOf(b: Builder, base: Value, dims: readonly Dim[], clipping: Clipping): Placement {
  const inBounds = shapeOf(base).map((size, dim) => isExactly(dims[dim], size));
  return clipping === "mask" && inBounds.includes(false)
    ? { mask: cornerMask(b, dims, sizesOf(b, base)) }
    : { inBounds };
}

export function readAll(b: Builder, base: Value, dims: readonly Dim[], clipping: Clipping, padding?: Value): Vector {
  return read(b, base, vectorType(dims, elementOf(base.type)), overAllOf(b, base, dims, clipping), padding);
}

export function writeAll(b: Builder, value: Vector, base: Value, clipping: Clipping): readonly Value[] {
  return write(b, value, base, overAllOf(b, base, dimsOf(value.type), clipping));
}
