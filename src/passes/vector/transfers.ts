import { indexValue } from "../../dialects/arith/ops.ts";
import {
  AffineConstant,
  AffineDim,
  AffineMap,
  type Builder,
  elementOf,
  type IndexType,
  type Operation,
  rankedMemRef,
  rankedTensor,
  type Value,
  type VectorType,
  type ViewOf,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type Transfer, TransferRead, TransferWrite, type Vector } from "../../dialects/vector/ops.ts";
import { BROADCAST, baseDimsOf } from "../../dialects/vector/transfer-map.ts";

export type Read = ViewOf<typeof TransferRead>;
export type Write = ViewOf<typeof TransferWrite>;

/** The permutation map that `baseDimsOf` reads as `baseDims`. */
export function mapAlong({ permutation_map }: Transfer, baseDims: readonly number[]): AffineMap {
  const results = baseDims.map((dim) => (dim === BROADCAST ? AffineConstant.get(0) : AffineDim.get(dim)));
  return AffineMap.get(permutation_map.dimCount, 0, results);
}

/** Whether dimensions that are not broadcast run along the base's last ones, each in its own place. */
export function followsLastDims(map: AffineMap): boolean {
  const skipped = map.dimCount - map.results.length;
  return skipped >= 0 && baseDimsOf(map).every((dim, i) => dim === BROADCAST || dim === skipped + i);
}

/** Whether the base's elements are scalars, so that the map has a result for each dimension of the vector. */
export const holdsScalars = ({ base: { type } }: Transfer): boolean => elementOf(type.element) === type.element;

/** Where a transfer reads or writes. */
export type Access = Omit<Transfer, "op">;
type Changes = Partial<Access>;

export const accessOf = ({ base, indices, mask, permutation_map, in_bounds }: Transfer): Access => ({
  base,
  indices,
  mask,
  permutation_map,
  in_bounds,
});

/** A read like `read`, but for the type of its result and `changes`. */
export function readLike(b: Builder, read: Read, vector: VectorType, changes: Changes): Read {
  return b.createOp(TransferRead, { ...accessOf(read), padding: read.padding, vector, ...changes });
}

/** A write like `write`, but for what it stores and `changes`. */
export function writeLike(b: Builder, write: Write, valueToStore: Vector, changes: Changes): Write {
  return b.createOp(TransferWrite, { ...accessOf(write), valueToStore, ...changes });
}

export const TRANSFERS = [TransferRead, TransferWrite];

export const transferOf = (op: Operation): Read | Write => TransferRead.match(op) ?? TransferWrite.view(op);

export const vectorTypeOf = (transfer: Read | Write): VectorType =>
  ("vector" in transfer ? transfer.vector : transfer.valueToStore).type;

/** The size of the transfer's base in `dim`. */
export function baseSize(b: Builder, { base }: Access, dim: number): Value<IndexType> {
  return indexValue(
    b,
    base.is(rankedMemRef) ? memref.sizeOf(b, base, dim) : tensor.sizeOf(b, base.as(rankedTensor), dim),
  );
}
