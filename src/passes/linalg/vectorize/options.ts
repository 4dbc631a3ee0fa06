import { DYNAMIC } from "../../../dialects/kit.ts";
import type { Dim } from "../../../dialects/vector/shapes.ts";

export interface VectorizeOptions {
  /**
   * The vector's size for each loop or dimension, where the op's own sizes are dynamic or smaller. The lanes in excess
   * are masked off. A dynamic size that is not proved to fit is checked by a `cf.assert`.
   */
  readonly sizes?: readonly Dim[];
  /** Allows a `tensor.extract` with other than one index in a body. */
  readonly extractsAnyRank?: boolean;
  /** The caller promises that each dynamic size is exactly the vector's, so that it needs no mask. */
  readonly fillsDynamicSizes?: boolean;
  /** Makes a `vector.contract` of a named product, instead of a multiplication and a reduction. */
  readonly keepsContractions?: boolean;
  /** Merges the position and the channel of a depthwise convolution into one dimension. */
  readonly flattensDepthwise?: boolean;
}

/** The message of that assertion. */
export const UNFIT_SIZE = "a size does not suit the vector size that it was vectorized with";

export const fixedDims = (shape: readonly number[]): Dim[] => shape.map((size) => ({ size, scalable: false }));

/** The dimensions of a vector that holds all of `shape`, or why there are none. */
export function dimsCovering(shape: readonly number[], given: readonly Dim[] = []): readonly Dim[] | string {
  if (shape.includes(0)) return "a vector cannot be empty";
  if (given.length === 0) return shape.includes(DYNAMIC) ? "dynamic sizes need vector sizes" : fixedDims(shape);
  if (given.length !== shape.length) return `expected ${shape.length} vector sizes, but got ${given.length}`;
  if (given.some(({ size }) => size <= 0)) return "vector sizes must be positive";
  const short = given.findIndex(({ size }, dim) => size < shape[dim]);
  return short < 0 ? given : `vector size ${given[short].size} is less than the static size ${shape[short]}`;
}

/** Whether a vector dimension has exactly `size` lanes. */
export const isExactly = ({ size: lanes, scalable }: Dim, size: number): boolean => !scalable && lanes === size;
