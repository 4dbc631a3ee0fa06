import { For, Parallel } from "../../dialects/affine/ops.ts";
import {
  allDefined,
  Builder,
  booleanOption,
  definePass,
  FloatType,
  IntegerType,
  integerOption,
  type Operation,
  type Rewriter,
  typesOf,
} from "../../dialects/kit.ts";
import { type AtomicKind, combiningOpOf } from "../../dialects/memref/atomic-kinds.ts";
import { Aliasing } from "./dependences/aliasing.ts";
import { allocationIn, carriesDependence } from "./dependences/conflicts.ts";
import { hasUnknownEffects, touchesIn } from "./dependences/touches.ts";
import { findOps, isFor } from "./loops.ts";
import { buildCombination, reductionsOf } from "./reductions.ts";

/** The reductions that `affine.parallel` takes for signless integers and floats. */
const KINDS: readonly AtomicKind[] = ["addf", "mulf", "maximumf", "minimumf", "addi", "muli", "andi", "ori"];

/** Whether the iterations of an `affine.for` may run in any order, as far as memory goes. */
export function hasIndependentIterations(loop: Operation, aliasing: Aliasing): boolean {
  const touches = touchesIn(loop);
  return (
    findOps(loop, hasUnknownEffects).length === 0 &&
    touches.every((touch) => touch.access ?? allocationIn(touch, loop)) &&
    !carriesDependence(loop, aliasing, touches)
  );
}

/** Replaces an `affine.for` whose iterations are independent, but for reductions, by an `affine.parallel`. */
export function parallelize(rewriter: Rewriter, loop: Operation): void {
  const view = For.view(loop);
  const reductions = reductionsOf(loop);
  const isScalar = ({ type }: Operation["result"]): boolean => type instanceof FloatType || type instanceof IntegerType;
  const kinds =
    reductions && allDefined(reductions.map(({ op }) => KINDS.find((kind) => combiningOpOf(kind) === op.def)));
  if (!reductions || !kinds || !loop.results.every(isScalar) || view.step <= 0n || view.step > Number.MAX_SAFE_INTEGER)
    return;
  rewriter.apply("affine-parallelize", loop, (b) => {
    const { body } = view.region;
    body.terminator.setOperands(reductions.map(({ contribution }) => contribution));
    for (const { op } of reductions) op.erase();
    body.eraseArguments(({ index }) => index > 0);
    const totals = b.create(Parallel, {
      lowerBoundsMap: view.lowerBoundMap,
      lowerBoundsGroups: [view.lowerBoundMap.results.length],
      upperBoundsMap: view.upperBoundMap,
      upperBoundsGroups: [view.upperBoundMap.results.length],
      mapOperands: [...view.lowerBoundOperands, ...view.upperBoundOperands],
      steps: [Number(view.step)],
      reductions: kinds,
      results: typesOf(loop.results),
      region: view.region,
    });
    loop.replaceWith(
      reductions.map((each, i) => buildCombination(Builder.before(loop), each, view.inits[i], totals[i])),
    );
  });
}

function parallelDepthOf(op: Operation): number {
  const outer = op.findParent((parent) => parent.def === Parallel);
  return outer ? 1 + parallelDepthOf(outer) : 0;
}

export const affineParallelize = definePass({
  name: "affine-parallelize",
  summary: "Turns affine loops whose iterations are independent into `affine.parallel`",
  anchor: "func.func",
  requires: ["arith"],
  options: {
    "max-nested": integerOption(-1, "The most parallel loops to nest, or -1 for any number"),
    "parallel-reductions": booleanOption(false, "Also take loops that carry reductions, which reorders sums of floats"),
  },
  run(root, rewriter, { "max-nested": maxNested, "parallel-reductions": takesReductions }) {
    const aliasing = new Aliasing("apart");
    const isParallel = (op: Operation): boolean =>
      isFor(op) && (takesReductions || op.resultCount === 0) && hasIndependentIterations(op, aliasing);
    for (const loop of findOps(root, isParallel).reverse())
      if (maxNested < 0 || parallelDepthOf(loop) < maxNested) parallelize(rewriter, loop);
  },
});
