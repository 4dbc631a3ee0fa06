import { definePass, isEffectFree, isSpeculatable, type Operation, type Rewriter } from "../../dialects/kit.ts";
import { isInvariant } from "../loop-invariant-code-motion.ts";
import { Aliasing, type Memory, WORLD } from "./dependences/aliasing.ts";
import { accessOf, groupByMemory, type Touch, touchesIn } from "./dependences/touches.ts";
import { bodyOf, findOps, isFor, spansAtLeast } from "./loops.ts";

const hasOnlyAffineEffects = (root: Operation): boolean =>
  findOps(root, (op) => !(accessOf(op) || op.def.is.recursiveEffects || isEffectFree(op))).length === 0;

/** An assertion, a call or an endless loop may keep the ops after it from running. */
const mayStop = (root: Operation): boolean =>
  touchesIn(root).some(({ memory }) => memory === WORLD) || findOps(root, (op) => op.name === "scf.while").length > 0;

/** The memories of `touches` that one op writes and another may touch. */
function contestedMemories(touches: readonly Touch[], aliasing: Aliasing): Set<Memory> {
  const groups = [...groupByMemory(touches)].map(([memory, { length }]) => ({ memory, length }));
  const written = new Set(touches.filter(({ isWrite }) => isWrite).map(({ memory }) => memory));
  const contested = new Set<Memory>();
  for (const target of written)
    for (const { memory, length } of groups)
      if (memory === target ? length > 1 : aliasing.mayAlias(memory, target)) contested.add(memory).add(target);
  return contested;
}

function hoistFrom(loop: Operation, rewriter: Rewriter, aliasing: Aliasing): void {
  const contested = contestedMemories(touchesIn(loop), aliasing);
  let isReached = spansAtLeast(loop, 1);
  for (const op of bodyOf(loop)) {
    const canMove =
      isInvariant(op, loop) &&
      hasOnlyAffineEffects(op) &&
      (isReached || (isEffectFree(op) && isSpeculatable(op))) &&
      !touchesIn(op).some(({ memory }) => contested.has(memory));
    if (canMove) rewriter.apply("affine-hoist-invariant", op, () => op.moveBefore(loop));
    else isReached &&= !mayStop(op);
  }
}

export const affineLoopInvariantCodeMotion = definePass({
  name: "affine-loop-invariant-code-motion",
  summary: "Moves what is the same in every iteration out of affine loops, loads and stores included",
  anchor: "func.func",
  run(root, rewriter) {
    const aliasing = new Aliasing("apart");
    for (const loop of findOps(root, isFor)) hoistFrom(loop, rewriter, aliasing);
  },
});
