import * as affine from "../../../dialects/affine/ops.ts";
import { affineScopeOf, isValidDim, isValidSymbol } from "../../../dialects/affine/validity.ts";
import {
  AffineMap,
  AffineSymbol,
  type Builder,
  type IndexType,
  index,
  indexType,
  type Pass,
  type Value,
} from "../../../dialects/kit.ts";
import { buildFor, buildParallel } from "../../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import {
  buildIteration,
  buildSequentialLoops,
  type ElementAccess,
  type LoopBuilder,
  loopingPass,
  loopingRule,
} from "../to-loops.ts";

type Point = readonly Value<IndexType>[];

const affineAccess: ElementAccess = {
  load: (b, memref, indices) => b.create(affine.Load, { memref, indices, map: AffineMap.identity(indices.length) }),
  store: (b, value, memref, indices) =>
    void b.create(affine.Store, { value, memref, indices, map: AffineMap.identity(indices.length) }),
};

function buildAffineFor(b: Builder, extent: Mixed, body: (b: Builder, i: Value<IndexType>) => void): void {
  const known = constantOfMixed(extent);
  const operands = known === undefined && typeof extent !== "number" ? [extent] : [];
  const symbolic = operands.every((size) => isValidSymbol(size))
    ? AffineMap.get(0, 1, [AffineSymbol.get(0)])
    : AffineMap.identity(1);
  b.create(affine.For, {
    lowerBoundOperands: [],
    lowerBoundMap: AffineMap.constant(0),
    upperBoundOperands: operands,
    upperBoundMap: known === undefined ? symbolic : AffineMap.constant(known),
    step: 1n,
    inits: [],
    results: [],
    region: b.region([indexType], (inner, [i]) => {
      body(inner, i.as(index));
      inner.create(affine.Yield, { operands: [] });
    }),
  });
}

/** A size that `affine.for` cannot take, such as one that varies in an `scf.for`, makes them all `scf.for`. */
const buildAffineLoops: LoopBuilder = (b, nest, extents) => {
  const scope = affineScopeOf(nest.op);
  if (!scope || !extents.every((size) => typeof size === "number" || isValidDim(size, scope)))
    return buildSequentialLoops(b, nest, extents);
  const descend = (at: Builder, point: Point): void =>
    point.length === extents.length
      ? buildIteration(at, nest, point, affineAccess)
      : buildAffineFor(at, extents[point.length], (inner, i) => descend(inner, [...point, i]));
  descend(b, []);
};

/** Each run of parallel loops becomes one `scf.parallel`. */
const buildParallelLoops: LoopBuilder = (b, nest, extents) => {
  const descend = (at: Builder, point: Point): void => {
    const first = point.length;
    const reduction = [...nest.iteratorTypes, "reduction"].indexOf("reduction", first);
    const ranges = extents.slice(first, reduction).map((upper) => ({ upper }));
    if (first === extents.length) buildIteration(at, nest, point);
    else if (ranges.length > 0) buildParallel(at, ranges, (inner, indices) => descend(inner, [...point, ...indices]));
    else buildFor(at, { upper: extents[first] }, [], (inner, i) => descend(inner, [...point, i]));
  };
  descend(b, []);
};

export const convertLinalgToAffineLoops: Pass = loopingPass(
  "convert-linalg-to-affine-loops",
  "Replaces structured ops on buffers by affine loops, loads and stores",
  loopingRule("linalg-to-affine-loops", buildAffineLoops),
);

export const convertLinalgToParallelLoops: Pass = loopingPass(
  "convert-linalg-to-parallel-loops",
  "Replaces structured ops on buffers by parallel loops, and sequential ones for reductions",
  loopingRule("linalg-to-parallel-loops", buildParallelLoops),
);
