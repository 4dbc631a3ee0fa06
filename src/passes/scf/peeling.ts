import type { Index } from "../../dialects/affine/applied-map.ts";
import { foldedApply, foldedMax, foldedMin } from "../../dialects/affine/builders.ts";
import { constant, indexValue } from "../../dialects/arith/constant.ts";
import { IndexCast } from "../../dialects/arith/ops.ts";
import { widthOf } from "../../dialects/arith/widths.ts";
import {
  Builder,
  booleanOption,
  constantInt,
  definePass,
  index,
  indexType,
  type Operation,
  type Rewriter,
  signlessIntegerOrIndex,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import { For } from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { opsInside } from "../ops-inside.ts";
import { applyPatterns } from "../patterns.ts";
import { decideExtremum, inlineConstantChoices } from "./extrema.ts";

type ForView = ViewOf<typeof For>;

/** The two loops that one has become. `peeled` runs at most once. */
export interface Peeled {
  readonly main: Operation;
  readonly peeled: Operation;
}

/** Whether the bounds mean the same as signed indices. */
function fitsIndex(loop: ForView): boolean {
  const bounds = [loop.lowerBound, loop.upperBound, loop.step];
  return widthOf(loop.step) <= 64 && (!loop.unsignedCmp || bounds.every((bound) => (constantInt(bound) ?? -1n) >= 0n));
}

function asIndex(b: Builder, bound: Value): Index {
  if (bound.is(index)) return bound;
  const known = constantInt(bound);
  return known === undefined ? b.create(IndexCast, { in: bound, out: indexType }).as(index) : indexValue(b, known);
}

/** Splits `loop` at what `middle` builds from its bounds, and gives the copy. The loop itself keeps the other part. */
function split(b: Builder, loop: ForView, copyRuns: "first" | "last", middle: (bounds: Index[]) => Mixed): Operation {
  const { op, lowerBound, upperBound, step } = loop;
  const point = middle([lowerBound, upperBound, step].map((bound) => asIndex(b, bound)));
  const typed =
    typeof point === "number"
      ? constant(b, step.type, point)
      : step.type === indexType
        ? point
        : b.create(IndexCast, { in: point, out: step.type });
  const bound = typed.as(signlessIntegerOrIndex);
  const copy = (copyRuns === "first" ? b : Builder.after(op)).clone(op);
  const [first, last] = copyRuns === "first" ? [copy, op] : [op, copy];
  for (const result of first.results) result.replaceUsesWith(last.resultAt(result.index));
  For.update(first, { upperBound: bound });
  For.update(last, { lowerBound: bound, initArgs: first.results });
  return copy;
}

/** Decides the `affine.min` and `affine.max` in `op` that turn on whether a whole step is left before `end`. */
function simplifyExtrema(rewriter: Rewriter, op: Operation, end: Value, hasWholeStep: boolean): void {
  const { step, region } = For.view(op);
  for (const inner of opsInside(op)) {
    if (inner.def.dialect !== "affine") continue;
    const bounds = new ValueBounds();
    const [count] = region.body.arguments;
    const left = bounds.of(end).minus(bounds.of(count));
    if (hasWholeStep) bounds.system.atMost(bounds.of(step), left);
    else bounds.system.less(left, bounds.of(step));
    const change = decideExtremum(inner, bounds);
    if (change) rewriter.apply("decide-extremum-after-peeling", inner, change);
  }
}

/** Moves the last iteration of an `scf.for`, if that is less than a whole step, to a loop of its own. */
export function peelLastIteration(rewriter: Rewriter, op: Operation): Peeled | undefined {
  const loop = For.view(op);
  const { lowerBound, upperBound, step } = loop;
  if (!fitsIndex(loop) || (constantInt(step) ?? 2n) <= 1n) return undefined;
  const bounds = new ValueBounds();
  const length = bounds.of(upperBound).minus(bounds.of(lowerBound));
  if (length.mod(bounds.of(step)).value === 0n || length.equals(bounds.of(step))) return undefined;
  // A loop that never runs may have its bounds reversed, and any step.
  const isOrdered = bounds.provesAtMost(0, length);
  const advances = bounds.provesLess(0, step) || bounds.provesLess(0, length);
  const peeled = rewriter.applyAndGet("peel-last-iteration", op, (b) =>
    split(b, loop, "last", ([lower, upper, stride]) => {
      const divisor = advances ? stride : foldedMax(b, (a, c) => [a, c], [stride, 1]);
      const end = foldedApply(b, (from, to, by) => to.sub(to.sub(from).mod(by)), [lower, upper, divisor]);
      return isOrdered ? end : foldedMax(b, (a, c) => [a, c], [end, lower]);
    }),
  );
  if (!peeled) return undefined;
  simplifyExtrema(rewriter, op, upperBound, true);
  simplifyExtrema(rewriter, peeled, upperBound, false);
  return { main: op, peeled };
}

/** Moves the first iteration of an `scf.for` to a loop of its own, unless there can be no second. */
export function peelFirstIteration(rewriter: Rewriter, op: Operation): Peeled | undefined {
  const loop = For.view(op);
  const bounds = new ValueBounds();
  const second = bounds.of(loop.lowerBound).plus(bounds.of(loop.step));
  if (!fitsIndex(loop) || (constantInt(loop.step) ?? 1n) <= 0n || bounds.provesAtMost(loop.upperBound, second))
    return undefined;
  const advances = bounds.provesLess(0, loop.step);
  const isWithin = advances && bounds.provesAtMost(second, loop.upperBound);
  const peeled = rewriter.applyAndGet("peel-first-iteration", op, (b) =>
    split(b, loop, "first", ([lower, upper, stride]) => {
      if (isWithin) return foldedApply(b, (from, by) => from.add(by), [lower, stride]);
      const by = advances ? stride : foldedMax(b, (a, c) => [a, c], [stride, 1]);
      return foldedMin(b, (from, each, to) => [from.add(each), to], [lower, by, upper]);
    }),
  );
  return peeled && { main: op, peeled };
}

export const forLoopPeeling = definePass({
  name: "scf-for-loop-peeling",
  summary: "Splits the last, partial iteration off each `scf.for`",
  options: {
    "peel-front": booleanOption(false, "Splits off the first iteration instead"),
    "skip-partial": booleanOption(true, "Leaves the loops inside a partial iteration as they are"),
  },
  requires: ["affine", "arith"],
  run(root, rewriter, options) {
    const peel = options["peel-front"] ? peelFirstIteration : peelLastIteration;
    const skipsPeeled = options["skip-partial"] && !options["peel-front"];
    const peelInside = ({ regions }: Operation): void => {
      for (const op of regions.flatMap(({ blocks }) => blocks.flatMap(({ ops }) => ops))) {
        const parts = op.def === For ? peel(rewriter, op) : undefined;
        peelInside(op);
        if (parts && !skipsPeeled) peelInside(parts.peeled);
      }
    };
    applyPatterns(rewriter, root, [inlineConstantChoices]);
    peelInside(root);
    applyPatterns(rewriter, root, [inlineConstantChoices]);
  },
});
