import { type Block, type Builder, type Operation, sameItems, type Target, targetsOf, type Value } from "../kit.ts";
import { Branch } from "./branch-ops.ts";

export const sameTarget = (a: Target, b: Target): boolean => a.block === b.block && sameItems(a.args, b.args);

/** For a rule's `build`: a `cf.br` in place of another branch. */
export function jumpTo({ block, args }: Target, b: Builder): readonly Value[] {
  return b.create(Branch, { dest: block, destOperands: args });
}

/** The branch on the only edge into `block`. */
export function soleBranchTo(block: Block | undefined): Operation | undefined {
  return block?.predecessors.length === 1 ? block.predecessors[0] : undefined;
}

/** Whether `block` only passes control on, and nothing else needs its arguments. */
function isForwarder({ first, arguments: args }: Block): boolean {
  return first?.def === Branch && args.every((argument) => argument.uses.every(({ owner }) => owner === first));
}

/** Like upstream, we leave the way into an endless ring alone, unless it is so long that following it again would cost. */
const MAX_KEPT_APPROACH = 16;

/** The forwarding blocks that control passes through from `start`, up to any ring of them. */
export function forwardersFrom(start: Block): Block[] {
  const chain = new Set<Block>();
  let block = start;
  for (; isForwarder(block) && !chain.has(block); block = block.successors[0]) chain.add(block);
  const blocks = [...chain];
  if (!chain.has(block)) return blocks;
  const approach = blocks.slice(0, blocks.indexOf(block));
  return approach.length > MAX_KEPT_APPROACH ? approach : [];
}

function throughForwarder({ block, args }: Target): Target {
  const [next] = targetsOf(block.terminator);
  return { block: next.block, args: next.args.map((value) => (value.block === block ? args[value.index] : value)) };
}

/** Where `target` leads in the end. The forwarders on the way are sent there too, so that no chain is followed twice. */
export function skipForwarders(target: Target): Target {
  const chain = forwardersFrom(target.block);
  for (const { terminator } of chain.slice(0, -1).reverse()) {
    const { block, args } = throughForwarder(targetsOf(terminator)[0]);
    Branch.update(terminator, { dest: block, destOperands: args });
  }
  return chain.length > 0 ? throughForwarder(target) : target;
}
