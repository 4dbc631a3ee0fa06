import { type AppliedMap, MapInputs } from "../../dialects/affine/applied-map.ts";
import { boundOf } from "../../dialects/affine/control-ops.ts";
import { canonicalizeOperands, For, If, Yield } from "../../dialects/affine/ops.ts";
import {
  AffineDim,
  AffineMap,
  Builder,
  booleanOption,
  definePass,
  IntegerSet,
  type Operation,
  type Region,
  type Rewriter,
} from "../../dialects/kit.ts";
import { Aliasing } from "./dependences/aliasing.ts";
import { footprintOf } from "./dependences/boxes.ts";
import { dependencesIn, mayLeadWith, someDependence } from "./dependences/conflicts.ts";
import { appliedOf, rangeOf, variableOf } from "./dependences/domain.ts";
import {
  buildLoop,
  hasTripsDivisibleBy,
  isRectangular,
  outermostLoops,
  perfectNest,
  setBound,
  shifted,
  tripCountOf,
} from "./loops.ts";
import { positiveListOption, positiveOption } from "./options.ts";

const DEFAULT_TILE_SIZE = 4;

/** Whether no dependence goes backwards along any loop of `band`, so that its tiles can run one after another. */
function isPermutable(band: readonly Operation[], aliasing: Aliasing): boolean {
  return !someDependence(dependencesIn(band[0], aliasing), (dependence) => {
    const distances = band.map((loop) => dependence.distance(loop));
    return mayLeadWith(1, distances, dependence.system, (forwards) =>
      distances.slice(1).some((distance) => !forwards.provesAtMost(0, distance)),
    );
  });
}

/** Where the tile of `loop` that starts at the variable of `tiles` ends. The end of a full tile is the first result. */
function endOfTile(loop: Operation, tiles: Operation, size: bigint): AppliedMap {
  const view = For.view(loop);
  const trips = tripCountOf(loop);
  const start = variableOf(tiles);
  if (trips !== undefined && trips < size) return shifted(start, trips * view.step);
  if (hasTripsDivisibleBy(loop, size)) return shifted(start, size * view.step);
  const inputs = new MapInputs();
  const ends = inputs.include(boundOf(view, "upper"));
  return inputs.applied([inputs.addDim(start).add(size * view.step), ...ends]);
}

/** Runs a copy of the loops within a tile, with no `min` in its bounds, whenever the tile is full. */
function separateFullTiles(band: readonly Operation[]): void {
  const slacks = band.flatMap((loop) => {
    const [full, ...others] = rangeOf(loop).upper;
    return others.map((end) => end.minus(full));
  });
  if (slacks.length === 0) return;
  const { map, operands } = appliedOf(slacks);
  const constraints = map.results.map((expr) => ({ expr, isEquality: false }));
  const b = Builder.before(band[0]);
  const holding = (fill: (inner: Builder) => void): Region =>
    b.region([], (inner) => {
      fill(inner);
      inner.create(Yield, { operands: [] });
    });
  const thenRegion = holding((inner) => {
    for (const loop of perfectNest(inner.clone(band[0])).slice(0, band.length)) {
      const end = boundOf(For.view(loop), "upper");
      setBound(loop, "upper", canonicalizeOperands({ ...end, map: end.map.withResults(end.map.results.slice(0, 1)) }));
    }
  });
  const branch = b.createOp(If, {
    condition: IntegerSet.get(map.dimCount, map.symbolCount, constraints),
    operands,
    results: [],
    thenRegion,
    elseRegion: holding(() => undefined),
  });
  band[0].moveBefore(branch.elseRegion.body.terminator);
}

/** Wraps a rectangular band in loops over its tiles. Its own loops then run within one tile. */
function tile(rewriter: Rewriter, band: readonly Operation[], sizes: readonly bigint[], separates: boolean): void {
  rewriter.apply("affine-tile", band[0], (outside) => {
    let b = outside;
    for (const [i, loop] of band.entries()) {
      const view = For.view(loop);
      const tiles = buildLoop(b, boundOf(view, "lower"), boundOf(view, "upper"), view.step * sizes[i]);
      setBound(loop, "upper", endOfTile(loop, tiles, sizes[i]));
      setBound(loop, "lower", { map: AffineMap.get(1, 0, [AffineDim.get(0)]), operands: [variableOf(tiles)] });
      b = Builder.before(tiles.regions[0].body.terminator);
    }
    b.insert(band[0]);
    if (separates) separateFullTiles(band);
  });
}

/** The largest size up to `wanted` that divides the trip count into two or more tiles. */
function dividingSize(loop: Operation, wanted: number): number {
  const trips = Number(tripCountOf(loop) ?? 0);
  let size = trips > 1 ? Math.min(wanted, Math.floor(trips / 2)) : wanted;
  while (trips % size !== 0) size--;
  return size;
}

/** Keeps the search for a divisor short. */
const MAX_CHOSEN_SIZE = 1 << 20;

/** Sizes whose product is how many times the band's memory exceeds the cache, as MLIR chooses them. */
function sizesForCache(band: readonly Operation[], cacheBytes: number): number[] {
  const footprint = footprintOf(band[0]);
  if (footprint === undefined) return band.map((loop) => dividingSize(loop, DEFAULT_TILE_SIZE));
  const excess = Math.max(1, Math.ceil(footprint / cacheBytes));
  const even = Math.floor(excess ** (1 / band.length));
  const rest = Math.max(1, Math.floor(excess / even ** (band.length - 1)));
  return band.map((loop, i) => dividingSize(loop, Math.min(i + 1 < band.length ? even : rest, MAX_CHOSEN_SIZE)));
}

export const affineLoopTile = definePass({
  name: "affine-loop-tile",
  summary: "Tiles the outermost perfect nests of affine loops",
  anchor: "func.func",
  options: {
    "cache-size": positiveOption(512, "The size in KiB of the cache to choose tile sizes for"),
    separate: booleanOption(false, "Give full tiles a copy of the loops that has simpler bounds"),
    "tile-size": positiveOption(0, "The size of a tile along every loop"),
    "tile-sizes": positiveListOption(
      `The size along each loop, outermost first. Further loops get ${DEFAULT_TILE_SIZE}`,
    ),
  },
  run(root, rewriter, { "cache-size": cacheSize, separate, "tile-size": size, "tile-sizes": listed }) {
    const aliasing = new Aliasing("apart");
    for (const band of outermostLoops(root).map(perfectNest)) {
      if (!isRectangular(band) || !isPermutable(band, aliasing)) continue;
      const isGiven = size > 0 || listed.length > 0;
      const wanted = isGiven
        ? band.map((_, i) => size || (listed[i] ?? DEFAULT_TILE_SIZE))
        : sizesForCache(band, cacheSize * 1024);
      const sizes = wanted.map(BigInt);
      if (band.every((loop, i) => For.view(loop).step * sizes[i] < 2n ** 62n)) tile(rewriter, band, sizes, separate);
    }
  },
});
