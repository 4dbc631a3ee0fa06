import {
  type Builder,
  type Operation,
  plainError,
  Refusal,
  type Rewriter,
  required,
  type Value,
} from "../../dialects/kit.ts";
import { isTensor } from "../../dialects/linalg/ops.ts";
import type { Box } from "./boxes.ts";
import { notePartitioned } from "./coverage.ts";
import { cutsOf, isForall, loopsToCut, refusal, staysWhole, type TileOptions } from "./cuts.ts";
import { emptyLike, unlessEmpty } from "./empty.ts";
import { countTiles, currentBox, openLoops } from "./loops.ts";
import { tileableOf } from "./ops/all.ts";
import type { Tile, Tileable } from "./tileable.ts";

export interface Tiled {
  /** The op that computes one tile. */
  readonly op: Operation;
  /** The new loops around it, outermost first. */
  readonly loops: readonly Operation[];
}

/** The op's inits, or for one that has none, empty tensors of the shapes of its results. */
function destinationsOf(b: Builder, op: Operation): readonly Value[] {
  const inits = op.ask("destinations");
  if (inits) return inits;
  const shapes = required(op.ask("resultShapes"), "result shapes")(b);
  return op.results.map((result, i) => emptyLike(b, result, shapes[i]));
}

/** Builds a tile, under a test that it is not empty if it may be and the op needs that. */
export function buildTile(b: Builder, tileable: Tileable, box: Box, inits: readonly Value[]): Tile {
  return unlessEmpty(
    b,
    tileable.allowsEmptyTiles ? [] : box.sizes,
    (inner) => tileable.tile(inner, box, inits),
    (inner, { values }) => values.map((value, i) => emptyLike(inner, value, tileable.resultBox(inner, i, box).sizes)),
  );
}

function buildLoops(b: Builder, tileable: Tileable, toCut: readonly number[], options: TileOptions): Tiled {
  const { op } = tileable;
  const extents = tileable.extents(b);
  const cuts = cutsOf(b, toCut, extents, options);
  const destinations = destinationsOf(b, op);
  const nest = openLoops(b, cuts, destinations.filter(isTensor), { ...options, forall: isForall(options) });
  const box = currentBox(nest, cuts, extents);
  const tile = buildTile(nest.body, tileable, box, op.resultCount > 0 ? nest.carried : destinations);
  nest.write(
    tile.values,
    tile.values.map((_, i) => tileable.resultBox(nest.body, i, box)),
  );
  op.replaceWith(nest.loops[0].results);
  return { op: tile.op, loops: nest.loops };
}

/** As `tile`, but an `scf.forall` steps by the size of a tile. */
export function tileInSteps(
  rewriter: Rewriter,
  op: Operation,
  options: TileOptions,
  finish?: (tiled: Tiled) => void,
): Tiled | undefined {
  const tileable = tileableOf(op);
  if (!tileable) throw new Refusal(plainError(op, "only ops implementing TilingInterface are supported"));
  const toCut = loopsToCut(tileable, options);
  if (toCut.length === 0) return { op, loops: [] };
  const revisiting = toCut.find((loop) => tileable.revisits?.(loop) && !staysWhole(tileable, loop, options));
  if (revisiting !== undefined && isForall(options))
    throw refusal(op, `tiling is not thread safe at axis #${revisiting}`);
  const writesAll =
    op
      .ask("structured")
      ?.indexingMaps.slice(-op.resultCount)
      .every((map) => map.projectedDims) ?? true;
  const tiled = rewriter.applyAndGet(isForall(options) ? "tile-using-forall" : "tile-using-for", op, (b) => {
    const made = buildLoops(b, tileable, toCut, options);
    finish?.(made);
    return made;
  });
  if (tiled && writesAll && revisiting === undefined) notePartitioned(tiled.loops);
  return tiled;
}

/**
 * Replaces `op` by loops over its tiles. Gives nothing if a listener held that back, and throws a `Refusal`, with
 * nothing changed, if the tiles would not give the op's result.
 */
export function tile(rewriter: Rewriter, op: Operation, options: TileOptions): Tiled | undefined {
  return tileInSteps(rewriter, op, options, isForall(options) ? ({ loops }): void => countTiles(loops[0]) : undefined);
}
