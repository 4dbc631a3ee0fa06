import { AffineConstant, AffineMap, allDefined, IntegerSet, producer, type Rule, rule } from "../kit.ts";
import { inlineBody } from "../shared/region-edits.ts";
import { type AppliedMap, canonicalizeOperands, constantResults, sameApplication } from "./applied-map.ts";
import { Apply } from "./apply-ops.ts";
import { composeOperands } from "./compose.ts";
import { boundOf, constantTripCount, constraintMap, For, If, SIDES, type Side } from "./control-ops.ts";
import { dropDominatedResults } from "./operand-ranges.ts";
import { boundsOf, Parallel } from "./parallel-op.ts";

function simplifyBound(bound: AppliedMap, side: Side): AppliedMap {
  const values = allDefined(constantResults(bound));
  if (values) return { map: AffineMap.constant(SIDES[side].pick(values)), operands: [] };
  const { map, operands } = dropDominatedResults(canonicalizeOperands(composeOperands(bound)), side);
  return { map: map.withResults([...new Set(map.results)]), operands };
}

/** for(apply(inner, xs) ..) -> for(inner(xs) ..), with constant, repeated and overridden results removed */
const simplifyBounds = rule("affine-for-simplify-bounds", For, {
  match(loop) {
    const [lower, upper] = [boundOf(loop, "lower"), boundOf(loop, "upper")];
    const simpler = { lower: simplifyBound(lower, "lower"), upper: simplifyBound(upper, "upper") };
    return !(sameApplication(simpler.lower, lower) && sameApplication(simpler.upper, upper)) && simpler;
  },
  rewrite: ({ lower, upper }, _, { op }) =>
    For.update(op, {
      lowerBoundMap: lower.map,
      lowerBoundOperands: lower.operands,
      upperBoundMap: upper.map,
      upperBoundOperands: upper.operands,
    }),
});

/** for(no trips, inits) -> inits */
const zeroTrips = rule("affine-for-zero-trips", For, {
  match: (loop) => loop.inits.length > 0 && constantTripCount(loop) === 0n,
  build: (_, _b, { inits }) => inits,
});

/** for(inits) { yield xs } -> xs, where each is carried in its own place, or the loop's trips settle it */
const emptyBody = rule("affine-for-empty-body", For, {
  match(loop) {
    const { body } = loop.region;
    if (body.first !== body.last || loop.inits.length === 0) return undefined;
    const trips = constantTripCount(loop) ?? 0n;
    return allDefined(
      body.terminator.operands.map((value, i) => {
        if (value.block !== body) return trips > 0n ? value : undefined;
        return value.index === i + 1 || (trips === 1n && value.index > 0) ? loop.inits[value.index - 1] : undefined;
      }),
    );
  },
  build: (values) => values,
});

/** parallel(apply(inner, xs) ..) -> parallel(inner(xs) ..) */
const composeParallelBounds = rule("affine-parallel-compose-bounds", Parallel, {
  match(band) {
    const bounds = [boundsOf(band, "lower"), boundsOf(band, "upper")];
    const composed = bounds.map(composeOperands);
    return composed.some((each, i) => !sameApplication(each, bounds[i])) && composed;
  },
  rewrite: ([lower, upper], _, { op }) =>
    Parallel.update(op, {
      lowerBoundsMap: lower.map,
      upperBoundsMap: upper.map,
      mapOperands: [...lower.operands, ...upper.operands],
    }),
});

/** if(set, apply(inner, xs)) -> if(set . inner, xs) */
const composeCondition = rule("affine-if-compose-condition", If, {
  match({ condition, operands }) {
    const applied = { map: constraintMap(condition), operands };
    const simpler = canonicalizeOperands(
      operands.some((each) => producer(each, Apply)) ? composeOperands(applied) : applied,
    );
    return !sameApplication(simpler, applied) && simpler;
  },
  rewrite({ map, operands }, _, { op, condition }) {
    const constraints = condition.constraints.map(({ isEquality }, i) => ({ isEquality, expr: map.results[i] }));
    If.update(op, { condition: IntegerSet.get(map.dimCount, map.symbolCount, constraints), operands });
  },
});

/** if { a } else { } -> if { a } */
const dropEmptyElse = rule("affine-if-drop-empty-else", If, {
  match: ({ results, elseRegion: { entry } }) => results.length === 0 && entry?.first === entry?.last && entry,
  rewrite: (block) => block.erase(),
});

/** if (0 == 0) { a } else { b } -> a, and if (1 == 0) { a } else { b } -> b */
const settledCondition = rule("affine-if-settled", If, {
  match({ condition: { constraints }, thenRegion, elseRegion }) {
    const [{ expr, isEquality }] = constraints;
    if (constraints.length > 1 || !isEquality || !(expr instanceof AffineConstant)) return undefined;
    return [thenRegion, elseRegion][Number(expr.value)];
  },
  build: ({ entry }, b) => (entry ? inlineBody(entry, b) : []),
});

export const controlRules: readonly Rule[] = [
  simplifyBounds,
  zeroTrips,
  emptyBody,
  composeParallelBounds,
  composeCondition,
  dropEmptyElse,
  settledCondition,
];
