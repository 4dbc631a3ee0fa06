import { type AppliedMap, type Index, MapInputs } from "../../dialects/affine/applied-map.ts";
import { boundOf, constantBound } from "../../dialects/affine/control-ops.ts";
import { canonicalizeOperands, composeOperands, For, Parallel } from "../../dialects/affine/ops.ts";
import { boundMaps, boundsOf } from "../../dialects/affine/parallel-op.ts";
import {
  AffineConstant,
  AffineMap,
  type Builder,
  booleanOption,
  definePass,
  index,
  type Rule,
  rule,
} from "../../dialects/kit.ts";
import { variableOf } from "./dependences/domain.ts";
import { buildApply, canPromote, constantMap, findOps, fromBounds, isFor, promoteIfSingle, setBound } from "./loops.ts";

/** Gives the users of `variable`, which now counts iterations, `start + variable * step`. */
function rescale(b: Builder, variable: Index, start: AppliedMap, step: bigint): void {
  const { uses } = variable;
  const inputs = new MapInputs();
  const [first] = inputs.include(start);
  const old = buildApply(b, canonicalizeOperands(inputs.applied([first.add(inputs.addDim(variable).mul(step))])));
  for (const use of uses) use.set(old);
}

/** for i = a to b step s -> for k = 0 to (b - a) ceildiv s, with i = a + k * s */
const normalizeFor = rule("affine-normalize-for", For, {
  match: ({ lowerBoundMap, step }) =>
    lowerBoundMap.results.length === 1 && step > 0n && (constantBound(lowerBoundMap) !== 0n || step > 1n),
  rewrite(_, b, loop) {
    const { op, step, region } = loop;
    const trips = fromBounds(op, ([lower], upper) => upper.map((end) => end.sub(lower).ceilDiv(step)));
    rescale(b.atStart(region.body), variableOf(op), boundOf(loop, "lower"), step);
    setBound(op, "upper", canonicalizeOperands(trips));
    setBound(op, "lower", constantMap(0));
    For.update(op, { step: 1n });
  },
});

const ZERO = AffineConstant.get(0);

/** The same, along each dimension of a parallel loop. */
const normalizeParallel = rule("affine-normalize-parallel", Parallel, {
  match: ({ lowerBoundsMap, lowerBoundsGroups, upperBoundsGroups, steps }) =>
    [...lowerBoundsGroups, ...upperBoundsGroups].every((size) => size === 1) &&
    steps.every((step) => step > 0) &&
    steps.some((step, i) => step > 1 || lowerBoundsMap.results[i] !== ZERO),
  rewrite(_, b, band) {
    const { op, steps, region } = band;
    const inputs = new MapInputs();
    const ends = inputs.include(boundsOf(band, "upper"));
    const starts = inputs.include(boundsOf(band, "lower"));
    const trips = composeOperands(inputs.applied(ends.map((end, i) => end.sub(starts[i]).ceilDiv(steps[i]))));
    const inner = b.atStart(region.body);
    for (const [i, map] of boundMaps(band, "lower").entries())
      rescale(inner, region.body.arguments[i].as(index), { ...boundsOf(band, "lower"), map }, BigInt(steps[i]));
    Parallel.update(op, {
      lowerBoundsMap: AffineMap.get(
        0,
        0,
        steps.map(() => ZERO),
      ),
      upperBoundsMap: trips.map,
      mapOperands: trips.operands,
      steps: steps.map(() => 1),
    });
  },
});

/** for i = a to a + 1 { body } -> body, with i = a */
const promoteSingleTrip = rule("affine-promote-single-trip", For, {
  match: ({ op }) => canPromote(op),
  rewrite: (_, _b, { op }) => promoteIfSingle(op),
});

export const affineLoopNormalize = definePass({
  name: "affine-loop-normalize",
  summary: "Makes affine loops start at 0 and step by 1",
  anchor: "func.func",
  requires: ["arith"],
  options: { "promote-single-iter": booleanOption(false, "Replace a loop that runs once by its body") },
  run(root, rewriter, { "promote-single-iter": promotes }) {
    const forRules: Rule[] = promotes ? [promoteSingleTrip, normalizeFor] : [normalizeFor];
    for (const loop of findOps(root, (op) => isFor(op) || op.def === Parallel))
      for (const { name, attempt } of isFor(loop) ? forRules : [normalizeParallel]) {
        const change = loop.isErased ? undefined : attempt(loop);
        if (change) rewriter.apply(name, loop, change);
      }
  },
});
