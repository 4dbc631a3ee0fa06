import { DYNAMIC, invertPermutation, producer, range, sameItems, type Value, type VectorType } from "../kit.ts";
import type { Mixed } from "../shared/mixed.ts";
import {
  added,
  Extract,
  ExtractStridedSlice,
  FromElements,
  Insert,
  InsertStridedSlice,
  isExactExtraction,
  isExactInsertion,
  padded,
  partType,
  permuted,
  ShapeCast,
  Shuffle,
  subtracted,
  Transpose,
  type Vector,
} from "./ops.ts";
import { broadcastSource } from "./producers.ts";
import { dimsOf, indicesAt, isUnit, linearIndex, sameDims } from "./shapes.ts";

// Each function says where the part of `vector` at `position` came from, through one kind of op.

export interface Origin {
  readonly source: Value;
  readonly position: readonly Mixed[];
}

export function throughExtract(vector: Vector, position: readonly number[]): Origin | undefined {
  const inner = producer(vector, Extract);
  if (!inner || inner.dynamic_position.length > 0 || !isExactExtraction(inner)) return undefined;
  return { source: inner.source, position: [...inner.static_position, ...position] };
}

export function throughInsertsAndTransposes(vector: Vector, position: readonly number[]): Origin | undefined {
  // The dimensions that are taken whole are followed as distinct negative labels.
  const labels = range(vector.type.rank - position.length).map((i) => -2 - i);
  let at = [...position, ...labels];
  const originIn = (source: Value, where: readonly number[]): Origin | undefined => {
    const count = where.length - labels.length;
    return source !== vector && sameItems(where.slice(count), labels)
      ? { source, position: where.slice(0, count) }
      : undefined;
  };
  for (let source: Vector = vector; ; ) {
    const [transpose, insert] = [producer(source, Transpose), producer(source, Insert)];
    if (transpose) {
      at = permuted(at, invertPermutation(transpose.permutation));
      source = transpose.vector;
      continue;
    }
    if (!insert) return originIn(source, at);
    const inserted = insert.static_position;
    if (!isExactInsertion(insert)) return undefined;
    if (inserted.every((index, dim) => index === at[dim]))
      return originIn(insert.valueToStore, at.slice(inserted.length));
    if (inserted.every((index, dim) => index === DYNAMIC || at[dim] < 0 || index === at[dim])) return undefined;
    source = insert.dest;
  }
}

export function throughBroadcast(vector: Vector, position: readonly Mixed[]): Origin | undefined {
  const source = broadcastSource(vector);
  if (!source) return undefined;
  const [from, kept] = [dimsOf(source.type), dimsOf(vector.type).slice(position.length)];
  const count = from.length - kept.length;
  if (count < 0 || !sameDims(from.slice(count), kept)) return undefined;
  const own = position.slice(position.length - count);
  return { source, position: own.map((index, dim) => (isUnit(from[dim]) ? 0 : index)) };
}

export function throughShuffle(vector: Vector, position: readonly number[]): Origin | undefined {
  const shuffle = producer(vector, Shuffle);
  if (!shuffle || vector.type.rank !== 1) return undefined;
  const { v1, v2, mask } = shuffle;
  const [index, size] = [mask[position[0]], v1.type.elementCount];
  const [source, at] = index < size ? [v1, index] : [v2, index - size];
  return { source, position: source.type.rank === 0 ? [] : [at] };
}

/** Whether a position in the first `count` dimensions has one row-major offset whatever vscale is. */
function hasFixedOffsets(type: VectorType, count: number): boolean {
  const dims = dimsOf(type).slice(0, count);
  return !dims.some(({ scalable }, dim) => scalable && !dims.slice(0, dim).every(isUnit));
}

export function throughShapeCast(vector: Vector, position: readonly number[]): Origin | undefined {
  const source = producer(vector, ShapeCast)?.source;
  if (!source) return undefined;
  const count = source.type.rank - (vector.type.rank - position.length);
  if (count < 0 || partType(source.type, count) !== partType(vector.type, position.length)) return undefined;
  if (!hasFixedOffsets(source.type, count) || !hasFixedOffsets(vector.type, position.length)) return undefined;
  const offset = linearIndex(vector.type.shape.slice(0, position.length), position);
  return { source, position: indicesAt(source.type.shape.slice(0, count), offset) };
}

export function throughStridedSlice(vector: Vector, position: readonly number[]): Origin | undefined {
  const slice = producer(vector, ExtractStridedSlice);
  if (!slice || partType(slice.source.type, position.length) !== partType(vector.type, position.length))
    return undefined;
  return { source: slice.source, position: added(position, slice.offsets) };
}

export function throughStridedInserts(vector: Vector, position: readonly number[]): Origin | undefined {
  const { rank, shape } = vector.type;
  for (let insert = producer(vector, InsertStridedSlice); insert; insert = producer(insert.dest, InsertStridedSlice)) {
    const source = insert.valueToStore;
    const skipped = rank - source.type.rank;
    if (position.length < skipped) return undefined;
    const [box, inner] = [padded(source.type.shape, rank, 1), subtracted(position, insert.offsets)];
    if (inner.some((index, dim) => index < 0 || index >= box[dim])) continue;
    const isWhole = sameItems(box.slice(position.length), shape.slice(position.length));
    return isWhole ? { source, position: inner.slice(skipped) } : undefined;
  }
  return undefined;
}

export function throughFromElements(vector: Vector, position: readonly number[]): Origin | undefined {
  const list = producer(vector, FromElements);
  if (!list || position.length !== vector.type.rank) return undefined;
  return { source: list.op.operand(linearIndex(vector.type.shape, position)), position: [] };
}
