import { indexValue } from "../../../dialects/arith/ops.ts";
import {
  AffineConstant,
  AffineDim,
  AffineMap,
  type Builder,
  DYNAMIC,
  elementOf,
  indexType,
  range,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import { type LoopNest, loopSources, operandsOf, sizeOf, staticLoopRanges } from "../../../dialects/linalg/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { type Dim, isUnit, type Vector, vectorType } from "../../../dialects/vector/shapes.ts";
import { transposed } from "../../vector/building.ts";
import { requireFit } from "./checks.ts";
import { isExactly } from "./options.ts";
import { cornerMask, type Placement } from "./transfers.ts";

/** The iterations of a loop nest, as the lanes of a vector with one dimension for each loop. */
export class Lanes {
  readonly loops: readonly number[];
  readonly staticRanges: readonly number[];
  private readonly ranges: readonly Mixed[];
  private readonly masks = new Map<string, Vector>();

  constructor(
    readonly b: Builder,
    nest: LoopNest,
    readonly dims: readonly Dim[],
    private readonly fillsDynamicSizes = false,
  ) {
    const operands = operandsOf(nest);
    const sources = loopSources(nest.indexingMaps);
    this.loops = range(dims.length);
    this.staticRanges = staticLoopRanges(nest);
    const mayMask = !this.loops.every((loop) => this.isFull(loop));
    this.ranges = this.staticRanges.map((size, loop) => {
      const [{ operand, dim }] = sources[loop];
      if (size === DYNAMIC && !fillsDynamicSizes) requireFit(b, operands[operand], dim, dims[loop]);
      return mayMask ? indexValue(b, size === DYNAMIC ? sizeOf(b, operands[operand], dim) : size) : size;
    });
  }

  /** Whether a loop has an iteration for every lane. */
  private isFull(loop: number): boolean {
    const size = this.staticRanges[loop];
    return size === DYNAMIC ? this.fillsDynamicSizes : isExactly(this.dims[loop], size);
  }

  mayBeEmpty(loop: number): boolean {
    return this.staticRanges[loop] === DYNAMIC && !this.fillsDynamicSizes;
  }

  dimsOver(loops: readonly number[]): Dim[] {
    return loops.map((loop) => this.dims[loop]);
  }

  typeOf(element: Type, loops: readonly number[] = this.loops): VectorType {
    return vectorType(this.dimsOver(loops), element);
  }

  /** The lanes along `loops` that are iterations, or nothing if all are. */
  mask(loops: readonly number[] = this.loops): Vector | undefined {
    if (loops.every((loop) => this.isFull(loop))) return undefined;
    const key = loops.join();
    const sizes = loops.map((loop) => this.ranges[loop]);
    const mask = this.masks.get(key) ?? cornerMask(this.b, this.dimsOver(loops), sizes);
    this.masks.set(key, mask);
    return mask;
  }

  /** Repeats a scalar, or a vector along the last of `loops`, along all of them. */
  spread(value: Value, loops: readonly number[] = this.loops): Vector {
    const type = this.typeOf(elementOf(value.type), loops);
    return value.type === type ? (value as Vector) : this.b.create(vector.Broadcast, { source: value, vector: type });
  }

  /** The index of one loop in each lane. It stays a scalar if the loop has one lane. */
  indexOf(loop: number): Value {
    if (isUnit(this.dims[loop])) return indexValue(this.b, 0);
    const last = this.loops.length - 1;
    const steps = this.b.create(vector.Step, { result: this.typeOf(indexType, [loop]) });
    if (loop === last) return steps;
    const swapped = this.loops.with(loop, last).with(last, loop);
    return transposed(this.b, this.spread(steps, swapped), swapped);
  }

  /** Where a vector along `loops` lies in an operand that `indexingMap` indexes. */
  placeIn({ results }: AffineMap, loops: readonly number[]): Placement {
    const dims = loops.map((loop) => results.indexOf(AffineDim.get(loop)));
    const moves = dims.map((dim) => (dim < 0 ? AffineConstant.get(0) : AffineDim.get(dim)));
    return {
      map: AffineMap.get(results.length, 0, moves),
      mask: this.mask(results.flatMap((expr) => (expr instanceof AffineDim ? [expr.position] : []))),
      inBounds: loops.map(() => this.fillsDynamicSizes),
    };
  }
}

export const isVector = (value: Value): value is Vector => value.type instanceof VectorType;
