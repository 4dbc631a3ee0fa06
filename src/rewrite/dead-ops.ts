import type { Block } from "../ir/block.ts";
import { isDead } from "../ir/effects.ts";

/** Erases the ops in `block` that nothing needs, in one pass from the end. */
export function eraseDeadOps(block: Block): void {
  for (const op of block.ops.reverse()) {
    if (isDead(op)) op.erase();
    else for (const region of op.regions) region.blocks.forEach(eraseDeadOps);
  }
}
