import { MapInputs } from "../../dialects/affine/applied-map.ts";
import { boundOf } from "../../dialects/affine/control-ops.ts";
import { canonicalizeOperands, For } from "../../dialects/affine/ops.ts";
import { computesSymbol } from "../../dialects/affine/subscripts.ts";
import {
  Builder,
  booleanOption,
  Cloner,
  definePass,
  integerOption,
  type Operation,
  plainError,
  Refusal,
  type Rewriter,
  type Value,
} from "../../dialects/kit.ts";
import { variableOf } from "./dependences/domain.ts";
import {
  bodyOf,
  buildApply,
  canPromote,
  findOps,
  fromBounds,
  hasTripsDivisibleBy,
  isFor,
  promoteIfSingle,
  setBound,
  shifted,
  spansAtLeast,
  tripCountOf,
} from "./loops.ts";

const MAX_UNROLLED_OPS = 1_000_000;

export function refuseHugeUnrolling(loop: Operation, factor: bigint): void {
  if (BigInt(findOps(loop, () => true).length) * factor > MAX_UNROLLED_OPS)
    throw new Refusal(plainError(loop, `unrolling ${factor} times would make more than ${MAX_UNROLLED_OPS} ops`));
}

/** Makes each iteration of an `affine.for` or `scf.for` run its body `factor` times. The caller widens the step. */
export function repeatBody(loop: Operation, factor: bigint, variableOfCopy: (b: Builder, copy: bigint) => Value): void {
  const { arguments: args, terminator } = loop.regions[0].body;
  const [variable, ...carried] = args;
  const ops = bodyOf(loop);
  const b = Builder.before(terminator);
  const { isUsed } = variable;
  let yielded = terminator.operands;
  for (let copy = 1n; copy < factor; copy++) {
    const cloner = new Cloner().map(carried, yielded);
    if (isUsed) cloner.map([variable], [variableOfCopy(b, copy)]);
    for (const op of ops) b.clone(op, cloner);
    yielded = terminator.operands.map((value) => cloner.lookup(value));
  }
  terminator.setOperands(yielded);
}

/** A copy of `loop` after it, which goes on from the values that it carried, and whose results take the place of its. */
export function appendCopy(loop: Operation): Operation {
  const copy = Builder.after(loop).clone(loop);
  for (const result of loop.results) {
    result.replaceUsesWith(copy.resultAt(result.index));
    copy.ask("loop")?.inits[result.index].set(result);
  }
  return copy;
}

/** Whether `splitOffRemainder` can leave a multiple of `factor` iterations, and there may be any. */
export function canGroupBy(loop: Operation, factor: bigint): boolean {
  const { lowerBoundMap, upperBoundMap, step } = For.view(loop);
  if (step <= 0n || step * factor >= 2n ** 63n || (tripCountOf(loop) ?? factor) < factor) return false;
  return lowerBoundMap.results.length + upperBoundMap.results.length === 2 || hasTripsDivisibleBy(loop, factor);
}

/** Moves the iterations beyond a multiple of `factor` into a loop of their own, if there may be any. */
export function splitOffRemainder(loop: Operation, factor: bigint): Operation | undefined {
  if (hasTripsDivisibleBy(loop, factor)) return undefined;
  const view = For.view(loop);
  const { step } = view;
  const split = fromBounds(loop, ([lower], [upper]) => {
    const groups = upper.sub(lower).ceilDiv(step).floorDiv(factor);
    return [lower.add(groups.mul(factor * step))];
  });
  // If the bounds cross, the split lies below both, and the remainder must not start there.
  const inputs = new MapInputs();
  const starts = spansAtLeast(loop, 0) ? [split] : [split, boundOf(view, "lower")];
  const remainder = appendCopy(loop);
  setBound(remainder, "lower", canonicalizeOperands(inputs.applied(starts.flatMap((start) => inputs.include(start)))));
  setBound(loop, "upper", split);
  return remainder;
}

function unrollEvenly(loop: Operation, factor: bigint): void {
  const { step } = For.view(loop);
  For.update(loop, { step: step * factor });
  repeatBody(loop, factor, (b, copy) => buildApply(b, shifted(variableOf(loop), copy * step)));
  promoteIfSingle(loop);
}

/**
 * Unrolls an `affine.for`, and leaves the iterations that remain to a second loop, or with `unrollsRemainder` unrolls
 * those too where their number is known. Gives whether it could.
 */
export function unrollAffineLoop(
  rewriter: Rewriter,
  loop: Operation,
  factor: bigint,
  unrollsRemainder = false,
): boolean {
  if (computesSymbol(loop)) return false;
  if (factor === 1n && canPromote(loop))
    rewriter.apply("affine-promote-single-trip", loop, () => promoteIfSingle(loop));
  if (factor === 1n || (loop.resultCount === 0 && bodyOf(loop).length === 0)) return true;
  if (!canGroupBy(loop, factor)) return false;
  refuseHugeUnrolling(loop, factor);
  rewriter.apply("affine-unroll", loop, () => {
    const remainder = splitOffRemainder(loop, factor);
    const left = remainder && unrollsRemainder ? tripCountOf(remainder) : undefined;
    if (remainder) unrollEvenly(remainder, left || 1n);
    unrollEvenly(loop, factor);
  });
  return true;
}

/** Replaces an `affine.for` whose trip count is known by that many copies of its body. */
function unrollFully(rewriter: Rewriter, loop: Operation): void {
  const trips = tripCountOf(loop);
  if (trips) unrollAffineLoop(rewriter, loop, trips);
}

function innermostLoops(root: Operation): Operation[] {
  const loops = findOps(root, isFor);
  const outer = new Set(loops.map((loop) => loop.findParent(isFor)));
  return loops.filter((loop) => !outer.has(loop));
}

const FULLY = -1;

export const affineLoopUnroll = definePass({
  name: "affine-loop-unroll",
  summary: "Unrolls the innermost affine loops",
  requires: ["arith"],
  options: {
    "unroll-factor": integerOption(4, "How many copies of the body to make, or -1 for one for each iteration"),
    "unroll-up-to-factor": booleanOption(false, "Unroll fully a loop with fewer iterations than the factor"),
    "unroll-num-reps": integerOption(1, "How often to unroll the loops that are innermost by then"),
    "unroll-full-threshold": integerOption(-1, "With a factor of -1: unroll every loop of up to this many iterations"),
    "cleanup-unroll": booleanOption(false, "Also unroll the loop over the remaining iterations, where possible"),
  },
  run(root, rewriter, options) {
    const factor = options["unroll-factor"];
    const threshold = options["unroll-full-threshold"];
    if (factor === 0 || factor < FULLY)
      throw new Refusal(plainError(root, "Invalid option: 'unroll-factor' should be greater than 0 or equal to -1"));
    if (factor === FULLY && threshold >= 0) {
      for (const loop of findOps(root, (op) => isFor(op) && (tripCountOf(op) ?? Infinity) <= threshold))
        unrollFully(rewriter, loop);
      return;
    }
    const unrollsShort = options["unroll-up-to-factor"] || options["cleanup-unroll"];
    const changes = (loop: Operation): boolean => {
      const { step } = For.view(loop);
      if (factor === FULLY || (unrollsShort && (tripCountOf(loop) ?? factor) < factor)) unrollFully(rewriter, loop);
      else unrollAffineLoop(rewriter, loop, BigInt(factor), options["cleanup-unroll"]);
      return loop.isErased || For.view(loop).step !== step;
    };
    for (let round = 0; round < options["unroll-num-reps"]; round++)
      if (!innermostLoops(root).map(changes).includes(true)) break;
  },
});
