import type { Index } from "../../dialects/affine/applied-map.ts";
import { Min } from "../../dialects/affine/apply-ops.ts";
import { constant, indexValue } from "../../dialects/arith/constant.ts";
import { AddI, AndI, CmpI, MulI } from "../../dialects/arith/ops.ts";
import { fitsSigned } from "../../dialects/arith/widths.ts";
import {
  AffineDim,
  AffineMap,
  allDefined,
  type Builder,
  bool,
  booleanOption,
  constantInt,
  definePass,
  i1,
  index,
  type Operation,
  type PassOption,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import {
  buildIf,
  buildParallel,
  type Dimension,
  inlineReducing,
  Parallel,
  parallelDimensions,
} from "../../dialects/scf/ops.ts";
import { tripsBetween } from "../../dialects/shared/loops.ts";
import { opsInside } from "../ops-inside.ts";

export function holdsParallelLoop(op: Operation): boolean {
  return opsInside(op).some(({ def }) => def === Parallel);
}

function hasWholeTiles({ lower, upper, step }: Dimension<Index>, size: number): boolean {
  const bounds = allDefined([lower, upper, step].map(constantInt));
  const trips = bounds && tripsBetween(bounds[0], bounds[1], bounds[2]);
  return trips !== undefined && trips % BigInt(size) === 0n;
}

/** What is left of a tile: min(extent, upper - start). */
function clippedExtent(b: Builder, extent: Index, upper: Index, start: Index): Index {
  const [d0, d1, d2] = [0, 1, 2].map(AffineDim.get);
  return b.create(Min, { map: AffineMap.get(3, 0, [d0, d1.sub(d2)]), operands: [extent, upper, start] });
}

/** parallel -> a parallel over tiles around a parallel over one tile, which is clipped or else tests each point */
function tile(b: Builder, loop: ViewOf<typeof Parallel>, sizes: readonly number[], testsPoints: boolean): void {
  const dimensions = parallelDimensions(loop);
  const zero = indexValue(b, 0);
  const factors = sizes.map((size) => indexValue(b, size));
  const extents = dimensions.map(({ step }, i) => b.create(MulI, { lhs: step, rhs: factors[i] }).as(index));
  const isPartial = dimensions.map((dimension, i) => !hasWholeTiles(dimension, sizes[i]));
  const tiles = dimensions.map((dimension, i) => ({ ...dimension, step: extents[i] }));
  buildParallel(b, tiles, (outer, starts) => {
    const points = dimensions.map(({ upper, step }, i) => ({
      lower: zero,
      upper: isPartial[i] && !testsPoints ? clippedExtent(outer, extents[i], upper, starts[i]) : extents[i],
      step,
    }));
    buildParallel(outer, points, (inner, offsets) => {
      const indices = offsets.map((lhs, i) => inner.create(AddI, { lhs, rhs: starts[i] }));
      const body = (at: Builder): Value[] => inlineReducing(at, loop.region.body, indices, []);
      if (!testsPoints || !isPartial.includes(true)) return body(inner);
      const isInside = indices.reduce(
        (all, lhs, i) =>
          inner.create(AndI, {
            lhs: all,
            rhs: inner.create(CmpI, { predicate: "slt", lhs, rhs: dimensions[i].upper }),
          }),
        constant(inner, i1, 1),
      );
      return buildIf(inner, isInside.as(bool), body);
    });
  });
  loop.op.erase();
}

const tileSizes: PassOption<readonly number[]> = {
  summary: "The iterations in a tile along each dimension, each at least 1, which is also what the rest get",
  defaultValue: [],
  parse(text): number[] | undefined {
    const sizes = text.split(",").filter(Boolean).map(Number);
    return sizes.every((size) => Number.isSafeInteger(size) && size > 0) ? sizes : undefined;
  },
};

export const parallelLoopTiling = definePass({
  name: "scf-parallel-loop-tiling",
  summary: "Tiles each innermost `scf.parallel` that has no reductions",
  options: {
    "parallel-loop-tile-sizes": tileSizes,
    "no-min-max-bounds": booleanOption(false, "Gives every tile its full size, and tests each point in it"),
  },
  requires: ["affine", "arith"],
  run(root, rewriter, options) {
    const innermost = opsInside(root).filter((op) => op.def === Parallel && !holdsParallelLoop(op));
    for (const loop of innermost.map((op) => Parallel.view(op))) {
      const sizes = loop.step.map((_, i) => options["parallel-loop-tile-sizes"][i] ?? 1);
      const fits = loop.step.every((step, i) => fitsSigned(64, (constantInt(step) ?? 1n) * BigInt(sizes[i])));
      if (fits && loop.results.length === 0)
        rewriter.apply("tile-parallel-loop", loop.op, (b) => tile(b, loop, sizes, options["no-min-max-bounds"]));
    }
  },
});
