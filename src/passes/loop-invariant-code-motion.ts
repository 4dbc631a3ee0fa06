import {
  constantInt,
  definePass,
  everyEffect,
  isEffectFree,
  isSpeculatable,
  type Operation,
  type Region,
  type Rewriter,
  type Value,
} from "../dialects/kit.ts";

/** Whether all that `op` uses, in its regions too, is defined outside `loop` or inside `op`. */
export function isInvariant(op: Operation, loop: Operation): boolean {
  const isOutside = (value: Value): boolean => !loop.contains(value.block?.parentOp);
  return (
    op.uses.every(({ value }) => isOutside(value)) && op.regions.every(({ captures }) => captures.every(isOutside))
  );
}

export function isAlwaysEntered(loop: Operation, region: Region): boolean {
  const entries = loop.ask("regionFlow")?.filter(({ from }) => from === loop) ?? [];
  const possible = entries.filter((edge) => edge.mayBeTaken?.(constantInt) ?? true);
  return possible.length > 0 && possible.every(({ to }) => to === region);
}

/** An assertion, a call or an inner loop may keep the ops after it from running. */
const alwaysGoesOn = (op: Operation): boolean =>
  isSpeculatable(op) ||
  (op.regions.length === 0 && !op.has("terminator") && everyEffect(op, ({ on }) => on !== undefined));

/** Moves what does not change between iterations out of `loop`, if it is one. */
export function hoistInvariantsOf(loop: Operation, rewriter: Rewriter): void {
  for (const region of loop.ask("loop")?.regions ?? []) {
    let isReached = isAlwaysEntered(loop, region);
    for (const op of region.blocks.flatMap(({ ops }) => ops)) {
      // An op that can fail, such as a read of a tensor, may move only if it would have run anyway.
      const isHarmless = (): boolean => isSpeculatable(op) || (isReached && op.has("pure"));
      if (!op.has("terminator") && isInvariant(op, loop) && isEffectFree(op) && isHarmless())
        rewriter.apply("hoist-loop-invariant", op, () => op.moveBefore(loop));
      else isReached &&= alwaysGoesOn(op);
    }
  }
}

/** Innermost loops come first. */
function hoistLoopInvariants(root: Operation, rewriter: Rewriter): void {
  root.walkPostOrder((loop) => loop !== root && hoistInvariantsOf(loop, rewriter));
}

export const loopInvariantCodeMotion = definePass({
  name: "loop-invariant-code-motion",
  summary: "Moves ops that give the same value in every iteration out of their loops",
  run: hoistLoopInvariants,
});
