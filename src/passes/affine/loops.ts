// What the transformations of `affine.for` share.
import { type AppliedMap, MapInputs } from "../../dialects/affine/applied-map.ts";
import { boundOf, constantBound, type Side } from "../../dialects/affine/control-ops.ts";
import { Apply, composeOperands, For, Yield } from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/constant.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  allDefined,
  Builder,
  ceilDivide,
  indexType,
  knownDivisor,
  type Operation,
  type Value,
} from "../../dialects/kit.ts";
import { inlineBody } from "../../dialects/shared/region-edits.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { domainOf, isDefinedIn, type Range, rangeOf } from "./dependences/domain.ts";

export const bodyOf = (loop: Operation): Operation[] => loop.regions[0].body.ops.slice(0, -1);

/** The ops in `root` that pass `test`, inner ones first. */
export function findOps(root: Operation, test: (op: Operation) => boolean): Operation[] {
  const found: Operation[] = [];
  root.walkPostOrder((op) => test(op) && found.push(op));
  return found;
}

export const isFor = (op: Operation | undefined): boolean => op?.def === For;

/** `outermost`, and each loop of its kind that is alone in the body of the one before. */
export function perfectNest(outermost: Operation): Operation[] {
  const { first, last } = outermost.regions[0].body;
  return first?.def === outermost.def && first.next === last ? [outermost, ...perfectNest(first)] : [outermost];
}

/** Whether no bound of a nest depends on the nest, and it carries no values, so that its loops can change places. */
export function isRectangular(nest: readonly Operation[]): boolean {
  const isFixed = (value: Value): boolean => !isDefinedIn(value, nest[0]);
  return nest.every((loop) => loop.resultCount === 0 && For.view(loop).step > 0n && loop.operands.every(isFixed));
}

export function tripsOfRange({ lower, upper, step }: Range): bigint | undefined {
  const spans = allDefined(lower.flatMap((start) => upper.map((end) => end.minus(start).value)));
  if (!spans || step <= 0n) return undefined;
  const span = spans.reduce((a, b) => (a < b ? a : b));
  return span > 0n ? ceilDivide(span, step) : 0n;
}

export const tripCountOf = (loop: Operation): bigint | undefined => tripsOfRange(rangeOf(loop));

export function setBound(loop: Operation, side: Side, { map, operands }: AppliedMap): void {
  For.update(loop, { [`${side}BoundMap`]: map, [`${side}BoundOperands`]: operands });
}

export const constantMap = (value: bigint | number): AppliedMap => ({ map: AffineMap.constant(value), operands: [] });

/** `variable + offset` */
export const shifted = (variable: AppliedMap["operands"][number], offset: bigint): AppliedMap => ({
  map: AffineMap.get(1, 0, [AffineDim.get(0).add(offset)]),
  operands: [variable],
});

export const buildApply = (b: Builder, { map, operands }: AppliedMap): AppliedMap["operands"][number] =>
  b.create(Apply, { map, mapOperands: operands });

/** A simplified map whose results `compute` works out from those of the loop's lower and upper bounds. */
export function fromBounds(
  loop: Operation,
  compute: (lower: AffineExpr[], upper: AffineExpr[]) => AffineExpr[],
): AppliedMap {
  const inputs = new MapInputs();
  const upper = inputs.include(boundOf(For.view(loop), "upper"));
  const lower = inputs.include(boundOf(For.view(loop), "lower"));
  return composeOperands(inputs.applied(compute(lower, upper)));
}

/** Whether the trip count is known to be a multiple of `factor`. */
export function hasTripsDivisibleBy(loop: Operation, factor: bigint): boolean {
  const { step, lowerBoundMap } = For.view(loop);
  const trips = tripCountOf(loop);
  if (trips !== undefined) return trips % factor === 0n;
  const { map } = fromBounds(loop, ([lower], upper) => upper.map((end) => end.sub(lower).ceilDiv(step)));
  return lowerBoundMap.results.length === 1 && map.results.every((count) => knownDivisor(count) % factor === 0n);
}

/** A loop with an empty body. */
export function buildLoop(b: Builder, lower: AppliedMap, upper: AppliedMap, step: bigint): Operation {
  return b.createOp(For, {
    lowerBoundMap: lower.map,
    lowerBoundOperands: lower.operands,
    upperBoundMap: upper.map,
    upperBoundOperands: upper.operands,
    step,
    inits: [],
    results: [],
    region: b.region([indexType], (inner) => inner.create(Yield, { operands: [] })),
  }).op;
}

/** The affine loops in `root` that are in no other. */
export const outermostLoops = (root: Operation): Operation[] =>
  findOps(root, (op) => isFor(op) && !op.findParent(isFor));

/** Whether the upper bound of an `affine.for` is known to be at least `gap` past the lower. */
export function spansAtLeast(loop: Operation, gap: number): boolean {
  const known = new ValueBounds();
  known.system.include(domainOf(loop.block));
  const starts = known.resultsOf(boundOf(For.view(loop), "lower"));
  const ends = known.resultsOf(boundOf(For.view(loop), "upper"));
  return starts.every((start) => ends.every((end) => known.provesAtMost(start.plus(gap), end)));
}

function firstValueOf(loop: Operation): Value {
  const lower = boundOf(For.view(loop), "lower");
  const constant = constantBound(lower.map);
  const b = Builder.before(loop);
  if (constant === undefined) return lower.map === AffineMap.identity(1) ? lower.operands[0] : buildApply(b, lower);
  const scope = loop.findParent((parent) => parent.has("affineScope") || parent.has("isolatedFromAbove"));
  const entry = scope?.regions.find((region) => region.contains(loop.block))?.entry;
  return indexValue(entry ? b.atStart(entry) : b, constant);
}

export const canPromote = (loop: Operation): boolean =>
  tripCountOf(loop) === 1n && For.view(loop).lowerBoundMap.results.length === 1;

/** Replaces a loop by its body, if it runs once. */
export function promoteIfSingle(loop: Operation): void {
  if (!canPromote(loop)) return;
  const { region, inits } = For.view(loop);
  const [variable] = region.body.arguments;
  const first = variable.isUsed ? firstValueOf(loop) : variable;
  loop.replaceWith(inlineBody(region.body, Builder.before(loop), [first, ...inits]));
}
