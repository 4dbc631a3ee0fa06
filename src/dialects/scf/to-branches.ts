import { Branch } from "../cf/ops.ts";
import { type Block, Builder, type Operation, type Region, required } from "../kit.ts";
import { Yield } from "./branch-ops.ts";

/** Moves `op` and what follows it to a new block, and gives the old block and the new one. */
export function splitAt(op: Operation): [head: Block, tail: Block] {
  const head = required(op.block, "block");
  return [head, head.splitBefore(op)];
}

/** Moves the blocks of `region` before `exit`, with each `scf.yield` as a branch to that, and gives the first. */
export function spliceRegion(region: Region, exit: Block): Block {
  const { body, blocks } = region;
  for (const { last } of blocks) {
    const end = Yield.match(last);
    if (!end) continue;
    Builder.before(end.op).create(Branch, { dest: exit, destOperands: end.results });
    end.op.erase();
  }
  exit.region?.takeBlocks(region, exit);
  return body;
}

/** Replaces the results of `op` by new arguments of `block`. */
export function replaceWithArguments(op: Operation, block: Block): void {
  op.replaceWith(op.results.map(({ type }) => block.addArgument(type, op.location)));
}

/** Replaces an `scf.execute_region` by its blocks. */
export function spliceExecuteRegion(b: Builder, op: Operation): void {
  const [head, tail] = splitAt(op);
  b.atEnd(head).create(Branch, { dest: spliceRegion(op.regions[0], tail) });
  replaceWithArguments(op, tail);
}
