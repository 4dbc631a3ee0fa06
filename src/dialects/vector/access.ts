import {
  type Data,
  type Indices,
  MemRefData,
  NoSemantics,
  poison,
  RankedType,
  rowMajorStrides,
  ShapedData,
  sameItems,
  type Type,
  UndefinedBehavior,
  type Value,
  type Verdict,
} from "../kit.ts";
import { indicesAt, linearIndex } from "./shapes.ts";

// What the ops that read and write memrefs and tensors have in common.

export function checkIndexCount(base: Type, indices: readonly Value[]): Verdict {
  return base instanceof RankedType && indices.length !== base.rank && `requires ${base.rank} indices`;
}

/**
 * The indices of lane `at` of a vector that lies along the last dimensions, from `origin`. Where rows follow each other
 * without gaps, it may run on from one into the next.
 */
export function laneIndices({ shape, strides }: MemRefData, origin: readonly bigint[], at: readonly number[]): Indices {
  const skipped = origin.length - at.length;
  if (skipped < 0) throw new NoSemantics("the vector has more dimensions than the memref");
  const indices = origin.map((start, dim) => Number(start) + (at[dim - skipped] ?? 0));
  const last = shape.length - 1;
  const runsOn = (indices[last] < 0 || indices[last] >= shape[last]) && sameItems(strides, rowMajorStrides(shape));
  return runsOn ? indicesAt(shape, linearIndex(shape, indices)) : indices;
}

/**
 * Runs `access` on a memref, or on a copy of a tensor. An access to a tensor may be speculated, so where it is out of
 * bounds the result is poison.
 */
export function accessing(base: Data, access: (memory: MemRefData) => Data | undefined): Data | undefined {
  if (base instanceof MemRefData) return access(base);
  if (!(base instanceof ShapedData)) return poison;
  try {
    return access(MemRefData.holding(base));
  } catch (error) {
    if (error instanceof UndefinedBehavior) return poison;
    throw error;
  }
}
