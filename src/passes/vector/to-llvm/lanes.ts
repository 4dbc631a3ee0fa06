import {
  allDefined,
  type Builder,
  forEachIndex,
  i32,
  i64,
  range,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { constant, emit, extract, indexConstant, insert, poisonOf } from "../../to-llvm/building.ts";
import { type Lowering, lowering, type Site } from "../../to-llvm/lowering.ts";
import { innerType, zeros } from "../building.ts";
import { requireFewLanes } from "../limit.ts";

// The ops that move lanes about. A vector of many dimensions has become nested arrays of its rows.

const getLane = (b: Builder, row: Value, position: Value): Value => emit(b, llvm.ExtractElement, [row, position]);

const setLane = (b: Builder, row: Value, position: Value, value: Value): Value =>
  emit(b, llvm.InsertElement, [row, value, position]);

const shuffle = (b: Builder, v1: Value, v2: Value, mask: readonly number[]): Value =>
  b.create(llvm.ShuffleVector, { v1: v1.as(llvm.vector), v2: v2.as(llvm.vector), mask });

const broadcastScalar = lowering(vector.Broadcast, {
  match: ({ source }) => !(source.type instanceof VectorType),
  build({ op, source, vector: { type } }, b, site) {
    requireFewLanes(op);
    const scalar = site.value(source);
    const start = poisonOf(b, site.type(type));
    const withFirstLane = (row: Value): Value => setLane(b, row, constant(b, i32, 0), scalar);
    const firstLanes = zeros(type.shape.at(-1) ?? 1);
    if (type.rank <= 1 && firstLanes.length === 1 && !type.isScalable) return withFirstLane(start);
    if (type.rank === 1) return shuffle(b, withFirstLane(start), start, firstLanes);
    const first = withFirstLane(poisonOf(b, site.type(innerType(type, type.rank - 1))));
    const row = shuffle(b, first, first, firstLanes);
    let rows = start;
    forEachIndex(type.shape.slice(0, -1), (at) => {
      rows = insert(b, rows, row, [...at]);
    });
    return rows;
  },
});

/** A position in a vector: one in the arrays, which LLVM needs to be constant, and then a lane if it goes that far. */
interface Place {
  readonly rows: readonly number[];
  readonly lane: Mixed | undefined;
}

function placeOf(op: vector.Positioned, { rank }: VectorType): Place | undefined {
  const position = rank === 0 ? [0] : vector.positionOf(op);
  const arrayRank = Math.max(rank - 1, 0);
  const rows = allDefined(
    position.slice(0, arrayRank).map((at) => (typeof at === "number" && at >= 0 ? at : undefined)),
  );
  return rows && { rows, lane: position[arrayRank] };
}

const laneNumber = (b: Builder, site: Site, lane: Mixed): Value =>
  typeof lane === "number" ? constant(b, i64, lane) : site.value(lane);

const partAt = (b: Builder, whole: Value, rows: readonly number[]): Value =>
  rows.length > 0 ? extract(b, whole, rows) : whole;

const extractPart = lowering(vector.Extract, {
  match: (op) => vector.isExactExtraction(op) && placeOf(op, op.source.type),
  build({ source }, b, site, { rows, lane }) {
    const part = partAt(b, site.value(source), rows);
    return lane === undefined ? part : getLane(b, part, laneNumber(b, site, lane));
  },
});

const insertPart = lowering(vector.Insert, {
  match: (op) => vector.isExactInsertion(op) && placeOf(op, op.dest.type),
  build({ valueToStore, dest }, b, site, { rows, lane }) {
    const value = site.value(valueToStore);
    const whole = site.value(dest);
    const part = lane === undefined ? value : setLane(b, partAt(b, whole, rows), laneNumber(b, site, lane), value);
    return rows.length > 0 ? insert(b, whole, part, rows) : part;
  },
});

const shuffleRows = lowering(vector.Shuffle, {
  build({ v1, v2, mask, vector: { type } }, b, site) {
    const [first, second] = site.values([v1, v2]);
    if (type.rank === 1 && v1.type === v2.type) return shuffle(b, first, second, mask);
    const count = v1.type.shape[0];
    const numbered = (at: number): Value => indexConstant(b, site.types.index, at);
    return mask.reduce(
      (result, from, to) => {
        const [source, at] = from < count ? [first, from] : [second, from - count];
        if (type.rank > 1)
          return from === vector.POISON_INDEX ? result : insert(b, result, extract(b, source, [at]), [to]);
        const lane = getLane(b, source, numbered(at));
        return setLane(b, result, numbered(to), lane);
      },
      poisonOf(b, site.type(type)),
    );
  },
});

const interleave = lowering(vector.Interleave, {
  match: ({ result }) => result.type.rank === 1,
  build({ op, lhs, rhs, result: { type } }, b, site) {
    requireFewLanes(op);
    const [vec1, vec2] = site.values([lhs, rhs]).map((each) => each.as(llvm.vector));
    if (type.isScalable) return b.create(llvm.Interleave2, { vec1, vec2 });
    const half = type.elementCount / 2;
    return shuffle(
      b,
      vec1,
      vec2,
      range(half).flatMap((lane) => [lane, half + lane]),
    );
  },
});

const deinterleave = lowering(vector.Deinterleave, {
  match: ({ source }) => source.type.rank === 1,
  build({ op, source, res1: { type } }, b, site) {
    requireFewLanes(op);
    const vec = site.value(source).as(llvm.vector);
    if (type.isScalable) {
      const pair = b.create(llvm.Deinterleave2, { vec });
      return [0, 1].map((parity) => extract(b, pair, [parity]));
    }
    const unused = poisonOf(b, vec.type);
    const everyOther = (parity: number): number[] => range(type.elementCount).map((lane) => 2 * lane + parity);
    return [0, 1].map((parity) => shuffle(b, vec, unused, everyOther(parity)));
  },
});

const fromElements = lowering(vector.FromElements, {
  match: ({ dest }) => dest.type.rank <= 1,
  build: ({ elements, dest }, b, site) =>
    site
      .values(elements)
      .reduce(
        (row, element, lane) => setLane(b, row, constant(b, i64, lane), element),
        poisonOf(b, site.type(dest.type)),
      ),
});

const toElements = lowering(vector.ToElements, {
  match: ({ source }) => source.type.rank <= 1,
  rewrite({ op, source, elements }, b, site) {
    const row = site.value(source);
    const lanes = elements.map((element, lane) => (element.isUsed ? getLane(b, row, constant(b, i64, lane)) : element));
    site.replace(op, lanes);
  },
});

const extractRun = lowering(vector.ScalableExtract, {
  build: ({ source, pos, result }, b, site) =>
    emit(b, llvm.VectorExtract, [site.value(source)], site.type(result.type), { pos }),
});

const insertRun = lowering(vector.ScalableInsert, {
  build({ valueToStore, dest, pos }, b, site) {
    const [part, whole] = site.values([valueToStore, dest]);
    return emit(b, llvm.VectorInsert, [whole, part], whole.type, { pos });
  },
});

export const laneRules: readonly Lowering[] = [
  broadcastScalar,
  extractPart,
  insertPart,
  shuffleRows,
  interleave,
  deinterleave,
  fromElements,
  toElements,
  extractRun,
  insertRun,
];
