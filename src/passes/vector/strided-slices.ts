import { type Rule, range, rule } from "../../dialects/kit.ts";
import { ExtractStridedSlice, InsertStridedSlice, insert, Shuffle } from "../../dialects/vector/ops.ts";
import { assemble, blank, canUnroll, subvector } from "./building.ts";
import { withLaneLimit } from "./limit.ts";

/** insert_slice(x, v) -> insert(insert_slice(x, v[p]), v, p), where x has fewer dimensions than v */
const insertIntoPart = rule("vector-insert-slice-into-part", InsertStridedSlice, {
  match: ({ valueToStore, dest }) => dest.type.rank - valueToStore.type.rank || undefined,
  build(count, b, { valueToStore, dest, offsets, strides }) {
    const position = offsets.slice(0, count);
    const fields = { valueToStore, dest: subvector(b, dest, position), offsets: offsets.slice(count), strides };
    return insert(b, b.create(InsertStridedSlice, fields), dest, position);
  },
});

/** insert_slice(x, v) -> an insertion of each row of x into its row of v */
const insertRows = rule("vector-insert-slice-by-rows", InsertStridedSlice, {
  match: ({ valueToStore: { type }, dest }) => type.rank > 1 && type.rank === dest.type.rank && canUnroll(type),
  build: (_, b, { valueToStore, dest, offsets: [first, ...offsets], strides }) =>
    range(valueToStore.type.shape[0]).reduce((whole, i) => {
      const rows = { valueToStore: subvector(b, valueToStore, [i]), dest: subvector(b, dest, [first + i]) };
      return insert(b, b.create(InsertStridedSlice, { ...rows, offsets, strides: strides.slice(1) }), whole, [
        first + i,
      ]);
    }, dest),
});

/** insert_slice(x, v) -> shuffle(x made as long as v, v), in one dimension */
const insertByShuffles = rule("vector-insert-slice-to-shuffles", InsertStridedSlice, {
  match: ({ dest: { type } }) => type.rank === 1 && !type.isScalable,
  build(_, b, { valueToStore, dest, offsets: [offset] }) {
    const count = valueToStore.type.elementCount;
    const lanes = range(dest.type.elementCount);
    const stretch = lanes.map((lane) => (lane < count ? lane : 0));
    const long = b.create(Shuffle, { v1: valueToStore, v2: valueToStore, mask: stretch });
    const mask = lanes.map((lane) => (lane >= offset && lane < offset + count ? lane - offset : lanes.length + lane));
    return b.create(Shuffle, { v1: long, v2: dest, mask });
  },
});

/** slice(v) -> [slice(v[i]) for each row i that it takes] */
const extractRows = rule("vector-slice-by-rows", ExtractStridedSlice, {
  match: ({ source, offsets }) =>
    (offsets.length > 1 || source.type.isScalable) && offsets.length > 0 && canUnroll(source.type),
  build(_, b, { source, offsets: [first, ...offsets], sizes, strides, result }) {
    const box = { offsets, sizes: sizes.slice(1), strides: strides.slice(1) };
    return assemble(b, blank(b, result.type), 1, ([i]) => {
      const row = subvector(b, source, [first + i]);
      return offsets.length === 0 ? row : b.create(ExtractStridedSlice, { source: row, ...box });
    });
  },
});

/** slice(v) -> shuffle(v, v), where only the first dimension is cut */
const extractByShuffle = rule("vector-slice-to-shuffle", ExtractStridedSlice, {
  match: ({ source, offsets }) => offsets.length === 1 && !source.type.isScalable,
  build: (_, b, { source, offsets, sizes }) =>
    b.create(Shuffle, { v1: source, v2: source, mask: range(sizes[0]).map((i) => offsets[0] + i) }),
});

/** Lower strided slices to shuffles of rows. */
export const stridedSliceRules: readonly Rule[] = withLaneLimit([
  insertIntoPart,
  insertRows,
  insertByShuffles,
  extractRows,
  extractByShuffle,
]);
