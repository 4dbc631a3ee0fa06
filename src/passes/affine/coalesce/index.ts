import * as arith from "../../../dialects/arith/ops.ts";
import {
  Builder,
  bool,
  definePass,
  type Operation,
  type Rewriter,
  required,
  sameItems,
  type Value,
} from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import type { Loop } from "../../../dialects/shared/loops.ts";
import { inlineBody } from "../../../dialects/shared/region-edits.ts";
import { withCarried } from "../../scf/carried.ts";
import { isDefinedIn } from "../dependences/domain.ts";
import { findOps, isFor, perfectNest } from "../loops.ts";
import type { Integer } from "../unroll-scf.ts";
import { canCountAffineLoop, countAffineBand } from "./affine-counter.ts";
import { countScfBand } from "./scf-counter.ts";

const partsOf = (loop: Operation): Loop => required(loop.ask("loop"), "loop");
const initsOf = (loop: Operation): Value[] => partsOf(loop).inits.map(({ value }) => value);
const yieldedBy = (loop: Operation): Value[] => loop.regions[0].body.terminator.operands;

/** Whether what `inner` carries can go on from one of its runs to the next. */
function carriesThrough(outer: Operation, inner: Operation): boolean {
  if (outer.resultCount === 0) return sameItems(yieldedBy(inner), partsOf(inner).iterArgs);
  return sameItems(initsOf(inner), partsOf(outer).iterArgs) && sameItems(yieldedBy(outer), inner.results);
}

function canCoalesce(band: readonly Operation[]): boolean {
  const hasFixedBounds = (loop: Operation): boolean =>
    !loop.operands.slice(0, loop.operandCount - loop.resultCount).some((value) => isDefinedIn(value, band[0]));
  return (
    band.every((loop) => hasFixedBounds(loop) && (!isFor(loop) || canCountAffineLoop(loop))) &&
    band.slice(1).every((inner, i) => carriesThrough(band[i], inner))
  );
}

/**
 * The body may use what an outer loop carried into its iteration. The one loop carries each such value besides, and
 * renews it when the loops within that one start over. Gives that loop.
 */
function carrySnapshots(b: Builder, band: readonly Operation[], counts: readonly Integer[]): Operation {
  const seen = band.slice(0, -1).flatMap((loop, depth) =>
    partsOf(loop)
      .iterArgs.map((value, position) => ({ value, position, depth }))
      .filter(({ value }) => value.users.some((user) => user !== band[depth + 1])),
  );
  const { length } = partsOf(band[0]).iterArgs;
  if (seen.length === 0) return band[0];
  const inits = seen.map(({ position }) => initsOf(band[0])[position]);
  const loop = withCarried(
    Builder.before(band[0]),
    band[0],
    inits.map((init) => ({ init, yielded: init })),
  );
  const carried = partsOf(loop).iterArgs;
  const snapshots = seen.map(({ value, position, depth }, i) => {
    const uses = value.uses.filter(({ owner }) => owner !== band[depth + 1]);
    const isFirst = counts
      .slice(depth + 1)
      .map((lhs): Value => b.create(arith.CmpI, { predicate: "eq", lhs, rhs: arith.constant(b, lhs.type, 0) }))
      .reduce((lhs, rhs) => b.create(arith.AndI, { lhs: lhs.as(bool), rhs: rhs.as(bool) }));
    const snapshot = b.create(arith.Select, {
      condition: isFirst.as(bool),
      true_value: carried[position],
      false_value: carried[length + i],
    });
    for (const use of uses) use.set(snapshot);
    return snapshot;
  });
  loop.regions[0].body.terminator.setOperands([...yieldedBy(loop).slice(0, length), ...snapshots]);
  return loop;
}

function coalesce(band: readonly Operation[]): Operation {
  const usesOfVariable = band[0].regions[0].body.arguments[0].uses;
  const { counts, variables } = (isFor(band[0]) ? countAffineBand : countScfBand)(band);
  for (const use of usesOfVariable) use.set(variables[0]);
  const merged = carrySnapshots(Builder.before(band[1]), band, counts);
  for (const [i, loop] of band.entries())
    if (i > 0)
      loop.replaceWith(inlineBody(loop.regions[0].body, Builder.before(loop), [variables[i], ...initsOf(loop)]));
  return merged;
}

/**
 * Makes one loop of each longest run of loops in the perfect nest that starts at `outermost`, if their bounds do not
 * depend on each other. Gives the outermost loop afterwards, or nothing if no loops could be joined.
 */
export function coalesceNest(rewriter: Rewriter, outermost: Operation): Operation | undefined {
  const nest = perfectNest(outermost);
  let result: Operation | undefined;
  for (let end = nest.length; end > 1; end--) {
    const start = nest.findIndex((_, i) => i + 1 < end && canCoalesce(nest.slice(i, end)));
    if (start < 0) continue;
    const merged = rewriter.applyAndGet("coalesce-loops", nest[start], () => coalesce(nest.slice(start, end)));
    result = (start === 0 && merged) || outermost;
    end = start + 1;
  }
  return result;
}

const isCountedLoop = (op: Operation): boolean => isFor(op) || op.def === scf.For;

export const affineLoopCoalescing = definePass({
  name: "affine-loop-coalescing",
  summary: "Makes one loop of perfectly nested `affine.for` or `scf.for` loops",
  anchor: "func.func",
  requires: ["affine", "arith"],
  run(root, rewriter) {
    const loops = findOps(root, isCountedLoop);
    const inner = new Set(loops.map((loop) => perfectNest(loop)[1]));
    for (const loop of loops) if (!inner.has(loop)) coalesceNest(rewriter, loop);
  },
});
