import { ancestorIn, type Block, type Region, type Value } from "../../dialects/kit.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { isBuffer } from "./aliasing.ts";

/** For each block of `region`, the buffers from its other blocks that it or a later block uses. */
export function liveBuffers(region: Region): Map<Block, Set<Value>> {
  const live = new Map<Block, Set<Value>>();
  if (region.hasOneBlock) return live;
  for (const home of region.blocks)
    for (const buffer of [...home.arguments, ...home.ops.flatMap(({ results }) => results)].filter(isBuffer)) {
      const blocks = new Set(buffer.users.map((user) => ancestorIn(region, user)?.block));
      for (const block of blocks) {
        if (!block || block === home) continue;
        entryOf(live, block, () => new Set()).add(buffer);
        for (const branch of block.predecessors) blocks.add(branch.block);
      }
    }
  return live;
}
