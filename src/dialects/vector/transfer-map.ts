import { AffineConstant, AffineDim, AffineMap, i1, type RankedType, range, VectorType } from "../kit.ts";
import { dimsOf, shapeOf, UNIT, vectorType } from "./shapes.ts";

// A transfer's permutation map says, for each dimension of the vector, which dimension of the base it runs along.

export const BROADCAST = -1;

/** The base's dimension for each of the vector's, or `BROADCAST`. */
export const baseDimsOf = ({ results }: AffineMap): number[] =>
  results.map((result) => (result instanceof AffineDim ? result.position : BROADCAST));

export const minorIdentity = (inputs: number, results: number): AffineMap =>
  AffineMap.projection(inputs, range(inputs).slice(inputs - results));

export const isMinorIdentity = (map: AffineMap): boolean =>
  map.dimCount >= map.results.length && map === minorIdentity(map.dimCount, map.results.length);

/** The map that goes without saying, unless the vector has too many dimensions for one. */
export function defaultMap(base: RankedType, vector: VectorType): AffineMap | undefined {
  const rank = Math.max(vector.rank - shapeOf(base.element).length, 0);
  return rank > base.rank ? undefined : minorIdentity(base.rank, rank);
}

/** Why `map` does not pick distinct dimensions and zeros. */
export function permutationFault({ results }: AffineMap): string | undefined {
  for (const [i, result] of results.entries()) {
    if (result === AffineConstant.get(0)) continue;
    if (!(result instanceof AffineDim))
      return "requires a projected permutation_map (at most one dim or the zero constant can appear in each result)";
    if (results.indexOf(result) < i)
      return "requires a permutation_map that is a permutation (found one dim used more than once)";
  }
  return undefined;
}

/** The vector's dimensions that a mask has: those that are not broadcast, in the base's order. */
export function maskedDims(map: AffineMap): number[] {
  const baseDims = baseDimsOf(map);
  return range(baseDims.length)
    .filter((dim) => baseDims[dim] !== BROADCAST)
    .sort((a, b) => baseDims[a] - baseDims[b]);
}

export function transferMaskType(vector: VectorType, map: AffineMap): VectorType {
  const dims = dimsOf(vector);
  const masked = maskedDims(map).map((dim) => dims[dim] ?? UNIT);
  return masked.length === 0 ? VectorType.get([1], i1) : vectorType(masked, i1);
}
