import { indexValue } from "../arith/ops.ts";
import { AffineDim, type Builder, DYNAMIC, rankedMemRef, type Value } from "../kit.ts";
import * as memref from "../memref/ops.ts";
import type { Mixed } from "../shared/mixed.ts";
import * as tensor from "../tensor/ops.ts";
import { initMapsOf, isTensor, type LoopNest, loopSources, operandsOf, shapeOf } from "./structured.ts";

/** One size of a tensor or buffer. */
export function sizeOf(b: Builder, shaped: Value, dim: number): Mixed {
  if (isTensor(shaped)) return tensor.sizeOf(b, shaped, dim);
  const size = shapeOf(shaped)[dim];
  return size === DYNAMIC ? b.create(memref.Dim, { source: shaped.as(rankedMemRef), index: indexValue(b, dim) }) : size;
}

export function sizesOf(b: Builder, shaped: Value): Mixed[] {
  return shapeOf(shaped).map((_, dim) => sizeOf(b, shaped, dim));
}

/** The extent of each loop, from the first operand dimension that it indexes. */
export function loopRanges(b: Builder, nest: LoopNest): Mixed[] {
  const extents = new Array<Mixed>(nest.iteratorTypes.length);
  for (const [i, operand] of operandsOf(nest).entries())
    for (const [dim, expr] of nest.indexingMaps[i].results.entries())
      if (expr instanceof AffineDim) extents[expr.position] ??= sizeOf(b, operand, dim);
  return extents;
}

/** The sizes of each init, told by the inputs where they can be, so that the init itself may become unused. */
export function resultSizes(b: Builder, nest: LoopNest): Mixed[][] {
  const operands = operandsOf(nest);
  const sources = loopSources(nest.indexingMaps);
  return initMapsOf(nest).map(({ results }, i) =>
    shapeOf(nest.inits[i]).map((size, dim) => {
      if (size !== DYNAMIC) return size;
      const expr = results[dim];
      const source = expr instanceof AffineDim ? sources[expr.position][0] : undefined;
      const isInput = source && source.operand < nest.inputs.length;
      return indexValue(b, isInput ? sizeOf(b, operands[source.operand], source.dim) : sizeOf(b, nest.inits[i], dim));
    }),
  );
}
