import { Branch } from "../../dialects/cf/ops.ts";
import { Return } from "../../dialects/func/ops.ts";
import type { Block, Region } from "../../ir/block.ts";
import { targetsOf } from "../../ir/branches.ts";
import { Builder } from "../../ir/builder.ts";
import { postOrder } from "../../ir/dominance.ts";
import { required } from "../../ir/lists.ts";
import { Operation } from "../../ir/operation.ts";
import { typesOf } from "../../ir/value.ts";
import type { Draft } from "./draft.ts";
import { signatureOf } from "./functions.ts";
import { allOps, type Edit, type Strategy, strategy } from "./strategy.ts";

export function allBlocks(module: Operation): Block[] {
  return allOps(module).flatMap((op) => op.regions.flatMap((region) => region.blocks));
}

function unreachableBlocks(module: Operation): Block[] {
  return allOps(module).flatMap((op) => op.regions.flatMap(unreachableIn));
}

function unreachableIn(region: Region): Block[] {
  if (region.entry === region.last) return [];
  const reachable = new Set(postOrder(region));
  return region.blocks.filter((block) => !reachable.has(block));
}

/** Erases those of `blocks` that only each other branch to. */
function eraseUnneeded(blocks: readonly Block[], draft: Draft): void {
  const unneeded = new Set<Block | undefined>(blocks);
  const needed = new Set(blocks.filter(({ predecessors }) => predecessors.some(({ block }) => !unneeded.has(block))));
  for (const block of needed) for (const successor of block.successors) needed.add(successor);
  draft.eraseBlocks(blocks.filter((block) => !needed.has(block)));
}

/** Also erases the blocks that `edit` cuts off. Those that were unreachable before stay, since they may be the fault. */
function rerouting<Site>(edit: (site: Site, draft: Draft) => void): Edit<Site> {
  return (sites, draft) => {
    const before = new Set(unreachableBlocks(draft.module));
    for (const site of sites) edit(site, draft);
    eraseUnneeded(
      unreachableBlocks(draft.module).filter((block) => !before.has(block)),
      draft,
    );
  };
}

export const dropUnreachableBlocks: Strategy = strategy("dropping blocks", unreachableBlocks, eraseUnneeded);

/** Leaves the region as another of its blocks does. */
function exitEarly(branch: Operation, draft: Draft): void {
  const owner = required(branch.parentOp, "parent");
  const model = branch.block?.region?.blocks.find(({ last }) => last?.successors.length === 0)?.last;
  const types = model ? typesOf(model.operands) : signatureOf(owner)?.results;
  if (!types) return;
  const values = types.map((type) => draft.standIn(branch, type, "neighbour"));
  const b = Builder.before(branch);
  if (model) b.insert(new Operation(model.def, branch.location, values, [], model.properties, model.attributes));
  else b.create(Return, { values });
  draft.erase(branch, "parameter");
}

export const exitInsteadOfBranching: Strategy = strategy(
  "dropping blocks",
  (module) => allOps(module).filter((op) => op.successors.length > 0),
  rerouting(exitEarly),
);

interface Edge {
  readonly branch: Operation;
  readonly index: number;
}

/** Makes `edge` the only one that leaves its block, unless another already is. */
function alwaysTake({ branch, index }: Edge, draft: Draft): void {
  if (branch.isErased || branch.successors.length < 2) return;
  const target = targetsOf(branch).at(index);
  if (!target) {
    branch.setSuccessors([branch.successors[index]]);
    return;
  }
  Builder.before(branch).create(Branch, { dest: target.block, destOperands: target.args });
  draft.erase(branch, "parameter");
}

export const decideBranches: Strategy = strategy(
  "dropping branches",
  (module) =>
    allOps(module).flatMap((branch) =>
      branch.successors.length > 1 ? branch.successors.map((_, index) => ({ branch, index })) : [],
    ),
  rerouting(alwaysTake),
  (edges, draft) => rerouting(alwaysTake)(edges.toReversed(), draft),
);

function isFallenInto(block: Block): boolean {
  const [branch, ...others] = block.predecessors;
  return others.length === 0 && branch?.successors.length === 1 && branch.block !== block;
}

export const mergeBlocks: Strategy = strategy(
  "merging blocks",
  (module) => allBlocks(module).filter(isFallenInto),
  (blocks, draft) => {
    for (const block of blocks) {
      if (!isFallenInto(block)) continue;
      const [branch] = block.predecessors;
      const home = required(branch.block, "block");
      const args =
        targetsOf(branch).at(0)?.args ?? block.arguments.map(({ type }) => draft.standIn(branch, type, "parameter"));
      draft.erase(branch, "parameter");
      block.inlineInto(home, undefined, args);
    }
  },
);

/** Sends the branches into a block that holds only a jump on to where it jumps. */
export const bypassBlocks: Strategy = strategy(
  "dropping blocks",
  (module) => allBlocks(module).filter((block) => !block.isEntry && block.first?.successors.length === 1),
  rerouting((block) => {
    const onward = targetsOf(block.terminator).at(0) ?? { block: block.successors[0], args: [] };
    for (const branch of new Set(block.predecessors)) {
      const retarget = branch.ask("retarget");
      if (!retarget) branch.setSuccessors(branch.successors.map((each) => (each === block ? onward.block : each)));
      retarget?.(
        targetsOf(branch).map((target) =>
          target.block === block
            ? {
                block: onward.block,
                args: onward.args.map((arg) => (arg.block === block ? target.args[arg.index] : arg)),
              }
            : target,
        ),
      );
    }
  }),
);
