// Computing a slice of a tensor where it is needed, which is the step that all fusion takes.
import {
  type Builder,
  isEffectFree,
  type Operation,
  type Rewriter,
  rankedTensor,
  type Value,
} from "../../dialects/kit.ts";
import { isTensor } from "../../dialects/linalg/ops.ts";
import { hasUnitStrides, leadingSlice, sliceOf } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { partOf } from "./boxes.ts";
import { type Carried, isOnlyReader } from "./carried.ts";
import { tileableOf } from "./ops/all.ts";
import { buildTile } from "./tile.ts";

/** Replaces the uses of a slice by a tile of its producer, whose destinations `inits` stand for. Gives the tile's op. */
export type Fusion = (b: Builder, inits?: readonly Value[]) => { op: Operation; value: Value };

/** How to compute `slice` as a tile of the op that makes `produced`, if that can be done. */
export function fusionOf(produced: Value, slice: tensor.Extraction): Fusion | undefined {
  const op = produced.definingOp;
  const tileable = op && isEffectFree(op) ? tileableOf(op) : undefined;
  const wanted = sliceOf(slice);
  const iterations = hasUnitStrides(wanted) ? tileable?.iterationsFor?.(produced.index, wanted) : undefined;
  if (!op || !tileable || !iterations || !isTensor(produced)) return undefined;
  return (b, inits = op.ask("destinations") ?? []) => {
    const tile = buildTile(b, tileable, iterations(b, inits), inits);
    const dropped = tensor.droppedDimsOf(slice);
    const full = tile.values[produced.index];
    const part = dropped.includes(true) ? partOf(b, full, leadingSlice(wanted.sizes), dropped) : full;
    const value = tensor.castTo(b, part.as(rankedTensor), slice.result.type);
    slice.result.replaceUsesWith(value);
    return { op: tile.op, value };
  };
}

/**
 * Computes the slice of a carried tensor that an iteration starts from, so that the loops start from the producer's own
 * destination. Gives nothing unless that leaves no element as it was there.
 */
export function fusionOfInit(carried: Carried, slice: tensor.Extraction): Fusion | undefined {
  const produced = carried.init.value;
  const inits = produced.definingOp?.ask("destinations");
  const fusion = isOnlyReader(carried, slice) ? fusionOf(produced, slice) : undefined;
  if (!fusion || !inits) return fusion;
  return (b) => {
    const tile = fusion(b, inits.with(produced.index, carried.argument));
    carried.init.set(inits[produced.index]);
    return tile;
  };
}

export function eraseIfUnused(rewriter: Rewriter, op: Operation): void {
  if (!op.isErased && !op.isUsed) rewriter.eraseDead(op);
}
