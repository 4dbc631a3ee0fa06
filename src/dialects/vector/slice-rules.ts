import { anyVector, producer, type Rule, rule, sameItems } from "../kit.ts";
import {
  Broadcast,
  broadcast,
  ExtractStridedSlice,
  extract,
  InsertStridedSlice,
  shapeCast,
  subtracted,
} from "./ops.ts";
import { splatScalar } from "./producers.ts";

/** slice(insert_slice(x, v, o), p) -> slice(x, p - o), looking past insertions that lie elsewhere */
const sliceOfInsert = rule("vector-slice-of-insert", ExtractStridedSlice, {
  match({ source, offsets, result }) {
    const { shape, rank } = result.type;
    const origin = shape.map((_, dim) => offsets[dim] ?? 0);
    for (let op = producer(source, InsertStridedSlice); op; op = producer(op.dest, InsertStridedSlice)) {
      const box = op.valueToStore.type.shape;
      if (box.length !== rank) return undefined;
      const inner = subtracted(origin, op.offsets);
      if (inner.every((start, dim) => start >= 0 && start + shape[dim] <= box[dim]))
        return { source: op.valueToStore, offsets: inner.slice(0, offsets.length) };
      if (inner.every((start, dim) => start < box[dim] && start + shape[dim] > 0)) return undefined;
    }
    return undefined;
  },
  rewrite: (changes, _, { op }) => ExtractStridedSlice.update(op, changes),
});

/** slice(broadcast(x)) -> broadcast(slice(x)) */
const sliceOfBroadcast = rule("vector-slice-of-broadcast", ExtractStridedSlice, {
  match: ({ source }) => producer(source, Broadcast)?.source,
  build(input, b, { offsets, sizes, strides, result: { type } }) {
    if (!input.is(anyVector)) return broadcast(b, input, type);
    const { shape, rank } = input.type;
    const added = type.rank - rank;
    if (shape.every((size, dim) => size === 1 || size === type.shape[added + dim])) return broadcast(b, input, type);
    const own = (items: readonly number[], whereRepeated: number): number[] =>
      items.slice(added).map((item, dim) => (shape[dim] === 1 ? whereRepeated : item));
    const slice = { source: input, offsets: own(offsets, 0), sizes: own(sizes, 1), strides: own(strides, 1) };
    return broadcast(b, b.create(ExtractStridedSlice, slice), type);
  },
});

/** slice(v) -> shape_cast(v[p]), where the slice is one whole subvector */
const contiguousSlice = rule("vector-slice-to-extract", ExtractStridedSlice, {
  match({ source: { type }, sizes }) {
    let count = sizes.findLastIndex((size, dim) => size !== type.shape[dim]) + 1;
    if (type.isScalable || count === 0 || count === type.rank) return undefined;
    if (sizes.slice(0, count).some((size) => size !== 1)) return undefined;
    while (count < sizes.length - 1 && sizes[count] === 1) count++;
    return count;
  },
  build: (count, b, { source, offsets, result }) =>
    shapeCast(b, extract(b, source, offsets.slice(0, count)).as(anyVector), result.type),
});

/** insert_slice(splat(x), splat(x)) -> splat(x) */
const insertSplat = rule("vector-insert-slice-splat", InsertStridedSlice, {
  match({ valueToStore, dest }) {
    const scalar = splatScalar(valueToStore);
    return scalar === splatScalar(dest) && scalar;
  },
  build: (_, _b, { dest }) => dest,
});

/** insert_slice(slice(v, o), v, o) -> v */
const insertOwnSlice = rule("vector-insert-own-slice", InsertStridedSlice, {
  match({ valueToStore, dest, offsets }) {
    const slice = producer(valueToStore, ExtractStridedSlice);
    return slice?.source === dest && sameItems(slice.offsets, offsets);
  },
  build: (_, _b, { dest }) => dest,
});

export const sliceRules: readonly Rule[] = [
  sliceOfInsert,
  sliceOfBroadcast,
  contiguousSlice,
  insertSplat,
  insertOwnSlice,
];
