import { asScalar, forEachIndex, type Indices, type MemRefData, ShapedData } from "../kit.ts";

/** The indices of lane `at` of a vector that lies along the last dimensions, from `origin`. */
export function laneIndices(origin: readonly bigint[], at: readonly number[]): Indices {
  const skipped = origin.length - at.length;
  return origin.map((start, dim) => Number(start) + (at[dim - skipped] ?? 0));
}

export function loadLanes(memory: MemRefData, origin: readonly bigint[], shape: readonly number[]): ShapedData {
  return ShapedData.generate(shape, (at) => asScalar(memory.load(laneIndices(origin, at))));
}

export function storeLanes(memory: MemRefData, origin: readonly bigint[], { shape, elements }: ShapedData): void {
  forEachIndex(shape, (at, lane) => memory.store(laneIndices(origin, at), elements[lane]));
}
