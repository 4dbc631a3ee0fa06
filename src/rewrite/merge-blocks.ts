import type { Block, Region } from "../ir/block.ts";
import { targetsOf } from "../ir/branches.ts";
import { sameItems } from "../ir/lists.ts";
import type { Operation } from "../ir/operation.ts";
import type { Use, Value } from "../ir/value.ts";
import type { Rewriter } from "./rewriter.ts";
import { dropBranchOperands, forEachRegion } from "./simplify-regions.ts";

const hasKnownPredecessors = (block: Block): boolean => block.predecessors.every(({ def }) => def.spec.retarget);
const isLocal = (value: Value): boolean => value.users.every(({ block }) => block === value.block);

/** Equal for blocks that differ only in the values that they take from outside. Nothing for one that must stay. */
function shapeOf(block: Block, order: ReadonlyMap<Block, number>): string | undefined {
  const { ops } = block;
  const defined = [...block.arguments, ...ops.flatMap(({ results }) => results)];
  if (block.isEntry || !defined.every(isLocal)) return undefined;
  if (ops.some(({ regions }) => regions.some((region) => !region.isEmpty))) return undefined;
  const numbers = new Map(defined.map((value, i) => [value, i]));
  return JSON.stringify([
    defined.map(({ type }) => type.id),
    ops.map((op) => [
      op.name,
      op.resultCount,
      op.attributes.id,
      op.properties.map((property) => property?.id),
      op.operands.map((value) => numbers.get(value) ?? [value.type.id]),
      op.successors.map((successor) => order.get(successor)),
    ]),
  ]);
}

/** The operands of the first block that the others do not share, each with the value that every block has there. */
function differences(blocks: readonly Block[]): { use: Use; values: Value[] }[] {
  const operands = blocks.map(({ ops }) => ops.flatMap(({ uses }) => uses));
  return operands[0].flatMap((use, i) => {
    const values = operands.map((uses) => uses[i].value);
    return use.value.block !== blocks[0] && values.some((value) => value !== use.value) ? { use, values } : [];
  });
}

/** Makes the first block do the work of all, with new arguments for what differs. */
function mergeInto(blocks: readonly Block[]): void {
  const [leader] = blocks;
  const added: { argument: Value; values: Value[] }[] = [];
  for (const { use, values } of differences(blocks)) {
    const known = added.find((each) => sameItems(each.values, values));
    const argument = known?.argument ?? leader.addArgument(use.value.type, use.value.location);
    if (!known) added.push({ argument, values });
    use.set(argument);
  }
  const extras = new Map(blocks.map((block, i) => [block, added.map(({ values }) => values[i])]));
  for (const branch of new Set(blocks.flatMap(({ predecessors }) => predecessors)))
    branch.ask("retarget")?.(
      targetsOf(branch).map((target) => {
        const extra = extras.get(target.block);
        return extra ? { block: leader, args: [...target.args, ...extra] } : target;
      }),
    );
  for (const block of blocks.slice(1)) block.erase();
}

function mergeInRegion(rewriter: Rewriter, region: Region, owner: Operation): boolean {
  const order = new Map(region.blocks.map((block, i) => [block, i]));
  let changed = false;
  // Blocks can only become alike by getting the same successor, so later rounds look at no others.
  for (let candidates = region.blocks; candidates.length > 1; ) {
    const groups = new Map<string, Block[]>();
    for (const block of candidates) {
      const shape = hasKnownPredecessors(block) ? shapeOf(block, order) : undefined;
      if (shape && !groups.get(shape)?.push(block)) groups.set(shape, [block]);
    }
    const merged: Block[] = [];
    // A merge changes its predecessors' branches, so a group is checked again when its turn comes.
    for (const group of groups.values()) {
      const shape = group.length > 1 && shapeOf(group[0], order);
      const alike = shape ? group.filter((block) => shapeOf(block, order) === shape) : [];
      if (alike.length > 1 && rewriter.apply("merge-identical-blocks", owner, () => mergeInto(alike)))
        merged.push(alike[0]);
    }
    changed ||= merged.length > 0;
    const next = new Set(merged.flatMap(({ predecessors }) => predecessors.flatMap(({ block }) => block ?? [])));
    candidates = [...next].sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
  }
  return changed;
}

/** The arguments of `block` that every edge gives one and the same value. */
function uniformArguments(block: Block): Map<Value, Value> {
  const incoming = [...new Set(block.predecessors)].flatMap(targetsOf).filter((target) => target.block === block);
  const uniform = new Map<Value, Value>();
  for (const [i, value] of incoming[0]?.args.entries() ?? [])
    if (incoming.every(({ args }) => args[i] === value)) uniform.set(block.arguments[i], value);
  return uniform;
}

function dropRedundantArguments(rewriter: Rewriter, block: Block, owner: Operation): boolean {
  if (block.arguments.length === 0 || !hasKnownPredecessors(block)) return false;
  const uniform = uniformArguments(block);
  const drop = (): void => {
    for (const [argument, value] of uniform) argument.replaceUsesWith(value);
    for (const branch of new Set(block.predecessors)) dropBranchOperands(branch, new Set(uniform.keys()));
    block.eraseArguments((argument) => uniform.has(argument));
  };
  return uniform.size > 0 && rewriter.apply("drop-redundant-arguments", owner, drop) !== undefined;
}

/** Merges blocks that do the same, and drops arguments that always get one value. Gives whether anything changed. */
export function mergeBlocks(rewriter: Rewriter, root: Operation): boolean {
  let changed = false;
  forEachRegion(root, (region, owner) => {
    if (region.isEmpty || region.hasOneBlock) return;
    if (mergeInRegion(rewriter, region, owner)) changed = true;
    for (const block of region.blocks) if (dropRedundantArguments(rewriter, block, owner)) changed = true;
  });
  return changed;
}
