import { indexType, type Rule, rule } from "../kit.ts";
import { dropUnitDimensions, neverRuns, runsOnce } from "./dimensions.ts";
import { inlineReducing, Parallel, parallelBounds, parallelDimensions } from "./parallel-ops.ts";

/** a box with no points -> its inits */
const dropIdleParallel = rule("drop-idle-parallel", Parallel, {
  match: (loop) => parallelDimensions(loop).some(neverRuns),
  build: (_, _b, { initVals }) => initVals,
});

/** parallel (i, j), where i takes one value -> parallel (j), or the body if no loop is left */
const dropUnitLoops = rule("drop-unit-parallel-loops", Parallel, {
  match: (loop) => parallelDimensions(loop).some(runsOnce),
  rewrite(_, b, loop) {
    const { op, initVals, region } = loop;
    const kept = dropUnitDimensions(b, region.body, parallelDimensions(loop));
    if (kept.length > 0) Parallel.update(op, parallelBounds(kept));
    else op.replaceWith(inlineReducing(b, region.body, [], initVals));
  },
});

/** parallel (i) { parallel (j) A } -> parallel (i, j) A */
const mergeNestedParallels = rule("merge-nested-parallels", Parallel, {
  match({ initVals, region: { body } }) {
    const inner = body.first?.next === body.last ? Parallel.match(body.first) : undefined;
    const isBox = inner?.op.uses.every(({ value }) => value.block !== body);
    return isBox && initVals.length === 0 && inner?.initVals.length === 0 && inner;
  },
  build(inner, b, outer) {
    const { body } = inner.region;
    for (const argument of outer.region.body.arguments)
      argument.replaceUsesWith(body.addArgument(indexType, argument.location, argument.index));
    const bounds = parallelBounds([...parallelDimensions(outer), ...parallelDimensions(inner)]);
    return b.create(Parallel, { ...bounds, region: inner.region });
  },
});

export const parallelRules: readonly Rule[] = [dropIdleParallel, dropUnitLoops, mergeNestedParallels];
