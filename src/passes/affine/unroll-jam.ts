import { For } from "../../dialects/affine/ops.ts";
import { computesSymbol } from "../../dialects/affine/subscripts.ts";
import { AddF, Constant } from "../../dialects/arith/ops.ts";
import {
  Builder,
  Cloner,
  definePass,
  FloatType,
  isNumberType,
  type Operation,
  type Rewriter,
  range,
  type Value,
} from "../../dialects/kit.ts";
import { type Combiner, neutralOf } from "../linalg/reductions.ts";
import { withCarried } from "../scf/carried.ts";
import { Aliasing } from "./dependences/aliasing.ts";
import { type Dependence, dependencesIn, mayLeadWith, someDependence } from "./dependences/conflicts.ts";
import { isDefinedIn, variableOf } from "./dependences/domain.ts";
import { bodyOf, buildApply, isFor, outermostLoops, promoteIfSingle, shifted } from "./loops.ts";
import { positiveOption } from "./options.ts";
import { buildCombination, reductionsOf } from "./reductions.ts";
import { canGroupBy, refuseHugeUnrolling, splitOffRemainder, unrollAffineLoop } from "./unroll.ts";

/** The loops in `loop` that its copies will share: those with only affine loops in between. */
const sharedLoops = (loop: Operation): Operation[] =>
  bodyOf(loop)
    .filter(isFor)
    .flatMap((inner) => [inner, ...sharedLoops(inner)]);

/** The body of `loop` in pieces: each inner loop, and each run of other ops. */
function piecesOf(loop: Operation): Operation[][] {
  const pieces: Operation[][] = [];
  for (const op of bodyOf(loop))
    if (isFor(op) || !op.previous || isFor(op.previous)) pieces.push([op]);
    else pieces.at(-1)?.push(op);
  return pieces;
}

/** Whether `second`, in a later iteration of `loop` that joins that of `first`, would now run before it. */
function isReversed(dependence: Dependence, loop: Operation, factor: bigint): boolean {
  const { first, second } = dependence;
  const distance = dependence.distance(loop);
  const system = dependence.system
    .clone()
    .less(0, distance)
    .less(distance, factor * For.view(loop).step);
  const common = sharedLoops(loop).filter((inner) => inner.contains(first.op) && inner.contains(second.op));
  const distances = common.map((inner) => dependence.distance(inner));
  if (mayLeadWith(-1, distances, system)) return true;
  const pieces = piecesOf(common.at(-1) ?? loop);
  const pieceOf = (op: Operation): number => pieces.findIndex((piece) => piece.some((each) => each.contains(op)));
  for (const each of distances) system.equal(each, 0);
  return pieceOf(second.op) < pieceOf(first.op) && !system.isEmpty();
}

/** Adds the copies of the body of `loop`, each with the values that one cloner knows. Gives the loop that results. */
function jam(
  loop: Operation,
  cloners: readonly Cloner[],
  inits: readonly Value[],
  beforeCopy: (b: Builder, used: readonly Value[], copy: number) => void,
): Operation {
  const count = loop.resultCount;
  const pieces = piecesOf(loop);
  const added = inits.map((init) => ({ init, yielded: init }));
  const wider = added.length > 0 ? withCarried(Builder.before(loop), loop, added) : loop;
  const { arguments: args, terminator } = wider.regions[0].body;
  const share = (values: readonly Value[], copy: number): Value[] => values.slice(copy * count, (copy + 1) * count);
  for (const [i, cloner] of cloners.entries()) {
    cloner.map(share(args.slice(1), 0), share(args.slice(1), i + 1));
    cloner.map(share(wider.results, 0), share(wider.results, i + 1));
  }
  for (const piece of pieces) {
    const b = Builder.after(piece[piece.length - 1]);
    if (isFor(piece[0])) {
      const { inits: own } = For.view(piece[0]);
      const copied = cloners.flatMap((cloner, i) => {
        beforeCopy(Builder.before(piece[0]), own, i);
        return own.map((value) => cloner.lookup(value));
      });
      jam(piece[0], cloners, copied, beforeCopy);
      continue;
    }
    const used = piece.flatMap((op) => [...op.operands, ...op.regions.flatMap(({ captures }) => captures)]);
    for (const [i, cloner] of cloners.entries()) {
      beforeCopy(b, used, i);
      for (const op of piece) b.clone(op, cloner);
    }
  }
  const yielded = terminator.operands.slice(0, count);
  for (const i of cloners.keys()) beforeCopy(Builder.before(terminator), yielded, i);
  terminator.setOperands([...yielded, ...cloners.flatMap((cloner) => yielded.map((value) => cloner.lookup(value)))]);
  return wider;
}

/** Whether the copies can each keep a total of their own. That would round a sum of floats differently. */
function isRegroupable({ kind, op }: Combiner): boolean {
  const rounds = op.result.type instanceof FloatType && (kind === "add" || kind === "mul");
  return isNumberType(op.result.type) && (!rounds || AddF.view(op).fastmath.includes("reassoc"));
}

function canJam(loop: Operation, factor: bigint, aliasing: Aliasing): boolean {
  const hasFixedBounds = (inner: Operation): boolean => {
    const { lowerBoundOperands, upperBoundOperands } = For.view(inner);
    return ![...lowerBoundOperands, ...upperBoundOperands].some((value) => isDefinedIn(value, loop));
  };
  return (
    canGroupBy(loop, factor) &&
    !computesSymbol(loop) &&
    sharedLoops(loop).every(hasFixedBounds) &&
    !someDependence(dependencesIn(loop, aliasing), (each) => isReversed(each, loop, factor))
  );
}

/** Unrolls an `affine.for`, and merges the copies of each loop inside it, if that keeps every dependence. */
export function unrollAndJam(rewriter: Rewriter, loop: Operation, factor: bigint, aliasing: Aliasing): void {
  if (factor === 1n || sharedLoops(loop).length === 0) {
    unrollAffineLoop(rewriter, loop, factor);
    return;
  }
  const reductions = reductionsOf(loop);
  if (!reductions?.every(isRegroupable) || !canJam(loop, factor, aliasing)) return;
  refuseHugeUnrolling(loop, factor);
  rewriter.apply("affine-unroll-jam", loop, (b) => {
    const remainder = splitOffRemainder(loop, factor);
    if (remainder) promoteIfSingle(remainder);
    const { step } = For.view(loop);
    const variable = variableOf(loop);
    const cloners = range(Number(factor) - 1).map(() => new Cloner());
    const neutrals = reductions.map((each) => b.create(Constant, { value: neutralOf(each) }));
    for (const { op } of reductions) if (op.attribute("overflowFlags")) op.def.update(op, { overflowFlags: [] });
    For.update(loop, { step: step * factor });
    const wider = jam(
      loop,
      cloners,
      cloners.flatMap(() => neutrals),
      (at, used, copy) => {
        if (used.includes(variable))
          cloners[copy].map([variable], [buildApply(at, shifted(variable, BigInt(copy + 1) * step))]);
      },
    );
    combineTotals(wider, reductions);
    promoteIfSingle(wider);
  });
}

/** Gives the users of each reduction the combination of all the copies' totals. */
function combineTotals(loop: Operation, reductions: readonly Combiner[]): void {
  const b = Builder.after(loop);
  for (const [i, reduction] of reductions.entries()) {
    const totals = loop.results.filter(({ index }) => index % reductions.length === i);
    const { uses } = totals[0];
    const whole = totals.reduce((lhs, rhs) => buildCombination(b, reduction, lhs, rhs));
    for (const use of uses) use.set(whole);
  }
}

export const affineLoopUnrollJam = definePass({
  name: "affine-loop-unroll-jam",
  summary: "Unrolls the outermost affine loops, and merges the copies of the loops inside them",
  requires: ["arith"],
  options: { "unroll-jam-factor": positiveOption(4, "How many copies of the body to make") },
  run(root, rewriter, { "unroll-jam-factor": factor }) {
    const aliasing = new Aliasing("apart");
    for (const loop of outermostLoops(root)) unrollAndJam(rewriter, loop, BigInt(factor), aliasing);
  },
});
