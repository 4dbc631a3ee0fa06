import { foldedApply } from "../../../dialects/affine/ops.ts";
import type { Builder, IndexType, Value } from "../../../dialects/kit.ts";
import { type Relayout, tilesOf } from "../../../dialects/linalg/ops.ts";
import { outerOrder } from "../../../dialects/linalg/pack-layout.ts";
import { type Mixed, splitMixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";

/** What a pack and the unpack that undoes it have in common. */
export type Layout = Omit<Relayout, "op" | "source" | "dest">;

export function layoutWith(
  outerDims: readonly number[],
  tiledDims: readonly number[],
  tiles: readonly Mixed[],
): Layout {
  const { statics, dynamics } = splitMixed<Value<IndexType>>(tiles);
  return { outer_dims_perm: outerDims, inner_dims_pos: tiledDims, static_inner_tiles: statics, inner_tiles: dynamics };
}

/** A tensor that can hold `source` in `layout`. */
export function emptyPacked(b: Builder, source: tensor.Ranked, layout: Layout): tensor.Ranked {
  const tiles = tilesOf(layout);
  const counts = tensor.sizesOf(b, source);
  for (const [i, dim] of layout.inner_dims_pos.entries())
    counts[dim] = foldedApply(b, (whole, tile) => whole.ceilDiv(tile), [counts[dim], tiles[i]]);
  const outer = outerOrder(layout, counts.length).map((dim) => counts[dim]);
  return tensor.empty(b, [...outer, ...tiles], source.type.element);
}
