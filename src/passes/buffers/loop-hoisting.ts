import { constantInt, definePass, type Operation, type Value } from "../../dialects/kit.ts";
import { Alloc } from "../../dialects/memref/ops.ts";
import { isBuffer, viewedBy } from "./aliasing.ts";

const SEQUENTIAL_LOOPS = ["affine.for", "scf.for", "scf.while"];

/** Whether `buffer` is only read and written, directly or through views, so that it cannot outlive an iteration. */
export function staysLocal(buffer: Value): boolean {
  return buffer.users.every((user) => {
    const views = user.results.filter(isBuffer);
    if (views.length > 0) return views.every((view) => viewedBy(view) === buffer && staysLocal(view));
    const effects = user.ask("effects");
    if (!effects) return user.def.is.noMemoryEffect && !user.def.is.terminator;
    return effects.every(({ kind }) => kind !== "free") && effects.some(({ on }) => on === buffer);
  });
}

/** Any other size might be invalid where the allocation would not have run. */
export const isValidSize = (size: Value): boolean =>
  (constantInt(size) ?? -1n) >= 0n || size.definingOp?.name === "memref.dim";

/** The outermost loop that `alloc` can leave. */
function loopAround(alloc: Operation): Operation | undefined {
  let outermost: Operation | undefined;
  for (let loop = alloc.parentOp; loop && SEQUENTIAL_LOOPS.includes(loop.name); loop = loop.parentOp) {
    const isOutside = (size: Value): boolean => !loop.contains(size.block?.parentOp);
    if (!alloc.operands.every((size) => isOutside(size) && isValidSize(size))) break;
    outermost = loop;
  }
  return outermost;
}

export const bufferLoopHoisting = definePass({
  name: "buffer-loop-hoisting",
  summary: "Moves an allocation out of the sequential loops around it, if no iteration keeps or frees it",
  run(root, rewriter) {
    root.walkPostOrder((op) => {
      const loop = op.def === Alloc ? loopAround(op) : undefined;
      if (loop && staysLocal(op.result)) rewriter.apply("hoist-allocation", op, () => op.moveBefore(loop));
    });
  },
});
