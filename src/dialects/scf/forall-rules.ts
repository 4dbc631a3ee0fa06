import { indexValue } from "../arith/constant.ts";
import {
  anyTensor,
  type Builder,
  type Operation,
  producer,
  type Rule,
  rule,
  sameItems,
  typesOf,
  type Value,
} from "../kit.ts";
import { madeStatic } from "../shared/mixed.ts";
import { dropResults, retypeArgument, withResultTypes } from "../shared/region-edits.ts";
import { sliceOf, sliceOverrun } from "../shared/slices.ts";
import { castTo, moreStaticSource } from "../tensor/cast-ops.ts";
import { Dim } from "../tensor/size-ops.ts";
import { ParallelInsertSlice } from "../tensor/slice-ops.ts";
import { dropUnitDimensions, neverRuns, runsOnce } from "./dimensions.ts";
import {
  Forall,
  type ForallView,
  forallBounds,
  forallDimensions,
  hasExactBounds,
  inlineIteration,
  sharedArguments,
  updatesIn,
} from "./forall-ops.ts";

function updatesOf(loop: ForallView, output: number): Operation[] {
  const shared = sharedArguments(loop)[output];
  return updatesIn(loop).filter((update) => update.ask("parallelUpdate")?.dest === shared);
}

const isMapped = ({ mapping }: ForallView): boolean => !!mapping?.items.length;

/** dim(forall shared_outs(t)) -> dim(t) */
const dimOfForall = rule("dim-of-forall", Dim, {
  match: ({ source }) => producer(source, Forall)?.outputs[source.index],
  rewrite: (source, _, { op }) => Dim.update(op, { source }),
});

/** forall shared_outs(cast(t)) -> cast(forall shared_outs(t)), if the slices still fit */
const shareUncastTensor = rule("share-uncast-tensor", Forall, {
  match(loop) {
    const narrowed = loop.outputs.map((output, i) => {
      const source = moreStaticSource(output);
      const fits = (update: Operation): boolean => {
        const insertion = ParallelInsertSlice.match(update);
        return !!source && !!insertion && !sliceOverrun(sliceOf(insertion), source.type.shape);
      };
      return source && updatesOf(loop, i).every(fits) ? source : output;
    });
    return !sameItems(narrowed, loop.outputs) && narrowed;
  },
  build(outputs, b, loop) {
    const widen = (at: Builder, value: Value, i: number): Value =>
      castTo(at, value.as(anyTensor), loop.results[i].as(anyTensor).type);
    for (const [i, { type }] of [...outputs.entries()].reverse()) {
      if (type === loop.results[i].type) continue;
      const updates = updatesOf(loop, i);
      const dest = retypeArgument(b, sharedArguments(loop)[i], type, (at, value) => widen(at, value, i));
      for (const update of updates) update.def.update(update, { dest });
    }
    Forall.update(loop.op, { outputs });
    return withResultTypes(b, loop.op, typesOf(outputs)).results.map((result, i) => widen(b, result, i));
  },
});

/** forall with a constant operand as a bound -> forall with a static bound */
const staticBounds = rule("make-forall-bounds-static", Forall, {
  match(loop) {
    const bounds = forallBounds(
      forallDimensions(loop).map(({ lower, upper, step }) => ({
        lower: madeStatic(lower, "bound"),
        upper: madeStatic(upper, "bound"),
        step: madeStatic(step, "divisor"),
      })),
    );
    const dynamicCount = bounds.dynamicLowerBound.length + bounds.dynamicUpperBound.length + bounds.dynamicStep.length;
    return dynamicCount < loop.op.uses.length - loop.outputs.length && hasExactBounds(loop) && bounds;
  },
  rewrite: (bounds, _, { op }) => Forall.update(op, bounds),
});

/** a shared tensor that is never updated, or whose result is unused -> its init */
const dropIdleOutputs = rule("drop-idle-forall-outputs", Forall, {
  match(loop) {
    const idle = loop.results.filter((result) => !result.isUsed || updatesOf(loop, result.index).length === 0);
    return idle.length > 0 && new Set(idle.map(({ index }) => index));
  },
  rewrite(idle, b, loop) {
    const [{ op, outputs, results }, shared] = [loop, sharedArguments(loop)];
    for (const i of idle) {
      for (const update of updatesOf(loop, i)) update.erase();
      for (const value of [shared[i], results[i]]) value.replaceUsesWith(outputs[i]);
    }
    loop.region.body.eraseArguments((argument) => idle.has(shared.indexOf(argument)));
    Forall.update(op, { outputs: outputs.filter((_, i) => !idle.has(i)) });
    dropResults(b, op, ({ index }) => idle.has(index));
  },
});

/** a box with no points -> its inits */
const dropIdleForall = rule("drop-idle-forall", Forall, {
  match: (loop) => !isMapped(loop) && forallDimensions(loop).some(neverRuns),
  build: (_, _b, { outputs }) => outputs,
});

/** forall (i, j), where i takes one value -> forall (j), or the body if no loop is left */
const dropUnitLoops = rule("drop-unit-forall-loops", Forall, {
  match(loop) {
    const dimensions = forallDimensions(loop);
    return (
      !isMapped(loop) && hasExactBounds(loop) && (dimensions.length === 0 || dimensions.some(runsOnce)) && dimensions
    );
  },
  rewrite(dimensions, b, loop) {
    const kept = dropUnitDimensions(b, loop.region.body, dimensions);
    if (kept.length > 0) Forall.update(loop.op, forallBounds(kept));
    else loop.op.replaceWith(inlineIteration(b, loop, [], loop.outputs));
  },
});

/** the induction variable of a loop that runs once -> its lower bound */
const fixUnitInductionVars = rule("fix-unit-induction-vars", Forall, {
  match(loop) {
    const fixed = forallDimensions(loop)
      .map((dimension, i) => ({ dimension, inductionVar: loop.region.body.arguments[i] }))
      .filter(({ dimension, inductionVar }) => inductionVar.isUsed && runsOnce(dimension));
    return fixed.length > 0 && fixed;
  },
  rewrite(fixed, b) {
    for (const { dimension, inductionVar } of fixed) inductionVar.replaceUsesWith(indexValue(b, dimension.lower));
  },
});

export const forallRules: readonly Rule[] = [
  dimOfForall,
  shareUncastTensor,
  staticBounds,
  dropIdleOutputs,
  dropIdleForall,
  dropUnitLoops,
  fixUnitInductionVars,
];
