import type { Block, Region } from "../ir/block.ts";
import { postOrder } from "../ir/dominance.ts";
import { isRemovable } from "../ir/effects.ts";
import type { Operation } from "../ir/operation.ts";
import type { Use, Value } from "../ir/value.ts";
import type { Rewriter } from "./rewriter.ts";

export function forEachRegion(op: Operation, visit: (region: Region, owner: Operation) => void): void {
  for (const region of op.regions) {
    visit(region, op);
    for (let block = region.entry; block; block = block.next)
      for (let inner = block.first; inner; inner = inner.next)
        if (inner.regions.length > 0) forEachRegion(inner, visit);
  }
}

/** Gives whether anything changed. */
export function eraseUnreachableBlocks(rewriter: Rewriter, root: Operation): boolean {
  let changed = false;
  forEachRegion(root, (region, owner) => {
    if (region.isEmpty || region.hasOneBlock) return;
    const reachable = new Set(postOrder(region));
    const dead = region.blocks.filter((block) => !reachable.has(block));
    const erase = (): void => {
      for (const block of dead) block.erase();
    };
    if (dead.length > 0 && rewriter.apply("erase-unreachable-blocks", owner, erase)) changed = true;
  });
  return changed;
}

/** The block argument that a branch passes `use` to. */
function forwardedTo({ owner, index }: Use): Value | undefined {
  if (owner.successors.length === 0) return undefined;
  const ranges = owner.ask("successorOperands") ?? [];
  const successor = ranges.findIndex(({ start, count }) => index >= start && index < start + count);
  return successor < 0 ? undefined : owner.successors[successor].arguments[index - ranges[successor].start];
}

/** Removes the operands of `branch` that feed the `dead` block arguments. */
export function dropBranchOperands(branch: Operation, dead: ReadonlySet<Value | undefined>): void {
  branch.def.dropOperands(branch, (use) => dead.has(forwardedTo(use)));
}

/** The arguments of `region`'s later blocks, and its ops, that nothing with an effect depends on, even through loops. */
function findDeadInCycles(region: Region): { ops: Operation[]; args: Set<Value> } {
  const live = new Set<Operation | Value>();
  const pending: Value[] = [];
  const keep = (op: Operation): void => {
    if (live.has(op)) return;
    live.add(op);
    op.walk((inner) => {
      for (const use of inner.uses) if (inner !== op || !forwardedTo(use)) pending.push(use.value);
    });
  };
  const { blocks } = region;
  const ops = blocks.flatMap((block) => block.ops);
  for (const op of ops) if (!isRemovable(op)) keep(op);
  const isOpaque = (block: Block): boolean =>
    block.isEntry || block.predecessors.some((branch) => !branch.def.spec.successorOperands);
  for (const block of blocks) if (isOpaque(block)) for (const argument of block.arguments) pending.push(argument);
  for (let value = pending.pop(); value; value = pending.pop()) {
    if (value.block?.region !== region || live.has(value)) continue;
    live.add(value);
    if (value.definingOp) keep(value.definingOp);
    else
      for (const branch of value.block.predecessors)
        for (const [i, { start }] of (branch.ask("successorOperands") ?? []).entries())
          if (branch.successors[i] === value.block) pending.push(branch.operand(start + value.index));
  }
  const args = blocks.flatMap((block) => block.arguments.filter((argument) => !live.has(argument)));
  return { ops: ops.filter((op) => !live.has(op)), args: new Set(args) };
}

/** Erases dead block arguments, and the ops that only they keep alive. Gives whether anything changed. */
export function eraseDeadArguments(rewriter: Rewriter, root: Operation): boolean {
  let changed = false;
  forEachRegion(root, (region, owner) => {
    if (region.isEmpty || region.hasOneBlock) return;
    const { ops, args } = findDeadInCycles(region);
    const erase = (): void => {
      const { blocks } = region;
      for (const { last } of blocks) if (last && last.successors.length > 0) dropBranchOperands(last, args);
      for (const op of ops) op.erase();
      for (const block of blocks)
        if (block.arguments.some((argument) => args.has(argument)))
          block.eraseArguments((argument) => args.has(argument));
    };
    if (args.size + ops.length > 0 && rewriter.apply("erase-dead-arguments", owner, erase)) changed = true;
  });
  return changed;
}
