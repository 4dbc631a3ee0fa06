import { type Builder, product, type Rule, range, rule, type VectorType } from "../../dialects/kit.ts";
import {
  ExtractStridedSlice,
  extract,
  InsertStridedSlice,
  insert,
  ScalableExtract,
  ScalableInsert,
  ShapeCast,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { indicesAt, linearIndex, vectorType } from "../../dialects/vector/shapes.ts";
import { assemble, innerType, ones, poisonOf, subvector, zeros } from "./building.ts";
import { withLaneLimit } from "./limit.ts";

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** How many trailing dimensions two shapes share. */
function sharedRank(a: VectorType, b: VectorType): number {
  let count = 0;
  while (count < Math.min(a.rank, b.rank) && a.shape.at(-1 - count) === b.shape.at(-1 - count)) count++;
  return count;
}

/** How to move a run of `length` along the first dimension out of one row and into another. */
interface Runs {
  readonly length: number;
  take(row: Vector, offset: number): Vector;
  put(run: Vector, row: Vector, offset: number): Vector;
  /** What the row at `position` of the unfinished result starts as. */
  emptyRow(result: Vector, position: readonly number[]): Vector;
}

/** Fills `start` with the elements of `source`. A row of either is its last `rowRank` dimensions. */
function regroup(b: Builder, source: Vector, start: Vector, rowRank: number, runs: Runs): Vector {
  const layoutOf = ({ type: { shape } }: Vector): { rows: number[]; runsPerRow: number } => ({
    rows: shape.slice(0, -rowRank),
    runsPerRow: shape[shape.length - rowRank] / runs.length,
  });
  const from = layoutOf(source);
  const to = layoutOf(start);
  let result = start;
  let sourceRow = source;
  let resultRow = start;
  for (const i of range(product(from.rows) * from.runsPerRow)) {
    const taken = i % from.runsPerRow;
    const placed = i % to.runsPerRow;
    const position = indicesAt(to.rows, Math.floor(i / to.runsPerRow));
    if (taken === 0 && from.rows.length > 0)
      sourceRow = subvector(b, source, indicesAt(from.rows, i / from.runsPerRow));
    const run = from.runsPerRow === 1 ? sourceRow : runs.take(sourceRow, taken * runs.length);
    if (to.runsPerRow === 1) resultRow = run;
    else resultRow = runs.put(run, placed === 0 ? runs.emptyRow(result, position) : resultRow, placed * runs.length);
    if (placed === to.runsPerRow - 1) result = to.rows.length > 0 ? insert(b, resultRow, result, position) : resultRow;
  }
  return result;
}

/** shape_cast(v) -> the largest parts that both shapes have, each extracted and inserted */
const lowerFixed = rule("vector-lower-shape-cast", ShapeCast, {
  match: ({ source }) => !source.type.isScalable,
  build(_, b, { source, result: { type } }) {
    const shared = sharedRank(source.type, type);
    const outerShape = source.type.shape.slice(0, source.type.rank - shared);
    const count = type.rank - shared;
    if (outerShape.length === 0 || count === 0) {
      const whole = extract(b, source, zeros(outerShape.length));
      return insert(b, whole, poisonOf(b, type), zeros(count));
    }
    const length = gcd(outerShape[outerShape.length - 1], type.shape[count - 1]);
    const start = poisonOf(b, type);
    if (length === 1) {
      const offsetOf = (at: readonly number[]): number => linearIndex(type.shape.slice(0, count), at);
      return assemble(b, start, count, (at) => extract(b, source, indicesAt(outerShape, offsetOf(at))));
    }
    const empty = poisonOf(b, innerType(type, count - 1));
    const strides = ones(shared + 1);
    const sizes = [length, ...type.shape.slice(count)];
    const cornerAt = (offset: number): number[] => [offset, ...zeros(shared)];
    return regroup(b, source, start, shared + 1, {
      length,
      take: (row, offset) => b.create(ExtractStridedSlice, { source: row, offsets: cornerAt(offset), sizes, strides }),
      put: (valueToStore, dest, offset) =>
        b.create(InsertStridedSlice, { valueToStore, dest, offsets: cornerAt(offset), strides }),
      emptyRow: () => empty,
    });
  },
});

const isScalableLast = ({ scalable, rank }: VectorType): boolean => rank > 0 && scalable.indexOf(true) === rank - 1;

/** The same where only the last dimension is scalable, by `scalable.extract` and `scalable.insert` */
const lowerScalable = rule("vector-lower-scalable-shape-cast", ShapeCast, {
  match: ({ source, result }) => isScalableLast(source.type) && isScalableLast(result.type),
  build(_, b, { source, result: { type } }) {
    const length = gcd(source.type.shape[source.type.rank - 1], type.shape[type.rank - 1]);
    const runType = vectorType([{ size: length, scalable: true }], type.element);
    return regroup(b, source, poisonOf(b, type), 1, {
      length,
      take: (row, pos) => b.create(ScalableExtract, { source: row, pos, result: runType }),
      put: (valueToStore, dest, pos) => b.create(ScalableInsert, { valueToStore, dest, pos }),
      emptyRow: (result, position) => (position.length > 0 ? subvector(b, result, position) : result),
    });
  },
});

export const shapeCastRules: readonly Rule[] = withLaneLimit([lowerFixed, lowerScalable]);
