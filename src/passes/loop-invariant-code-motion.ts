import {
  definePass,
  isEffectFree,
  isSpeculatable,
  type Operation,
  type Rewriter,
  type Value,
} from "../dialects/kit.ts";

/** Whether all that `op` uses, in its regions too, is defined outside `loop` or inside `op`. */
function isInvariant(op: Operation, loop: Operation): boolean {
  const isOutside = (value: Value): boolean => !loop.contains(value.block?.parentOp);
  return (
    op.uses.every(({ value }) => isOutside(value)) && op.regions.every(({ captures }) => captures.every(isOutside))
  );
}

/** Moves what does not change between iterations out of every loop inside `root`, innermost loops first. */
function hoistLoopInvariants(root: Operation, rewriter: Rewriter): void {
  root.walkPostOrder((loop) => {
    if (loop === root) return;
    // The loop may never run, so the op must be harmless where it would not have.
    for (const region of loop.ask("loop")?.regions ?? [])
      for (const op of region.blocks.flatMap(({ ops }) => ops))
        if (!op.has("terminator") && isInvariant(op, loop) && isEffectFree(op) && isSpeculatable(op))
          rewriter.apply("hoist-loop-invariant", op, () => op.moveBefore(loop));
  });
}

export const loopInvariantCodeMotion = definePass({
  name: "loop-invariant-code-motion",
  summary: "Moves ops that give the same value in every iteration out of their loops",
  run: hoistLoopInvariants,
});
