import {
  type Block,
  type Builder,
  booleanOption,
  DominatorTree,
  definePass,
  isGraphRegion,
  type Operation,
  type Region,
  required,
  targetsOf,
  type Value,
} from "../../dialects/kit.ts";
import { Alloca, Load, Store } from "../../dialects/memref/ops.ts";
import { Poison } from "../../dialects/ub/ops.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { accessThrough } from "./slots.ts";

/** For each block of a region, the blocks at which its dominance ends. */
class Frontiers {
  readonly tree: DominatorTree;
  private readonly frontiers = new Map<Block, Set<Block>>();

  constructor(region: Region) {
    const tree = DominatorTree.of(region);
    this.tree = tree;
    for (const block of region.blocks)
      for (const branch of block.predecessors)
        for (let above = branch.block; above && above !== tree.parentOf(block); above = tree.parentOf(above)) {
          const frontier = entryOf(this.frontiers, above, () => new Set());
          if (!tree.isReachable(above) || frontier.has(block)) break;
          frontier.add(block);
        }
  }

  /** Those of the `live` blocks at which values from different `definers` may meet. */
  meetings(definers: Iterable<Block>, live: ReadonlySet<Block>): Set<Block> {
    const found = new Set<Block>();
    const sources = new Set(definers);
    for (const source of sources)
      for (const block of this.frontiers.get(source) ?? []) {
        if (!live.has(block)) continue;
        found.add(block);
        sources.add(block);
      }
    return found;
  }
}

/** A stack buffer of one element that is only loaded and stored. */
interface Slot {
  readonly alloca: Operation;
  /** The alloca, loads and stores of each block, in order. */
  readonly accesses: ReadonlyMap<Block, readonly Operation[]>;
  /** The blocks that need an argument for its value. */
  readonly meetings: ReadonlySet<Block>;
  readonly tree: DominatorTree;
}

function accessesByBlock(alloca: Operation, region: Region): Map<Block, Operation[]> | undefined {
  const { uses } = alloca.result;
  if (uses.length === 0 || !uses.every((use) => accessThrough(use) && use.owner.block?.region === region))
    return undefined;
  const accesses = new Map<Block, Operation[]>();
  for (const op of [alloca, ...uses.map(({ owner }) => owner)].sort((a, b) => a.position - b.position))
    entryOf(accesses, required(op.block, "block"), () => []).push(op);
  return accesses;
}

function slotOf(alloca: Operation, frontiersOf: (region: Region) => Frontiers): Slot | undefined {
  const region = alloca.block?.region;
  if (!region || isGraphRegion(region) || Alloca.view(alloca).memref.type.shape.some((size) => size !== 1))
    return undefined;
  const accesses = accessesByBlock(alloca, region);
  if (!accesses) return undefined;
  const blocksWhere = (test: (ops: readonly Operation[]) => boolean): Set<Block> =>
    new Set([...accesses].flatMap(([block, ops]) => (test(ops) ? block : [])));
  const definers = blocksWhere((ops) => ops.some(({ def }) => def !== Load));
  const live = blocksWhere(([first]) => first.def === Load);
  for (const { predecessors } of live)
    for (const { block } of predecessors) if (block && !definers.has(block)) live.add(block);
  const frontiers = frontiersOf(region);
  const meetings = frontiers.meetings(definers, live);
  const canPass = [...meetings].every(({ predecessors }) => predecessors.every(({ def }) => def.spec.retarget));
  return canPass ? { alloca, accesses, meetings, tree: frontiers.tree } : undefined;
}

/** load(slot) -> the value that was last stored, passed through block arguments where paths meet */
function promote(b: Builder, { alloca, accesses, meetings, tree }: Slot): void {
  const { element } = Alloca.view(alloca).memref.type;
  const unset = b.atStart(b.block).create(Poison, { result: element });
  const args = new Map([...meetings].map((block) => [block, block.addArgument(element, alloca.location)]));
  // A store stands for its operand, which may be a load that is yet to be replaced.
  const valueFrom = (source: Operation | Value): Value => ("def" in source ? source.operand(0) : source);
  const atEnds = new Map<Block, Operation | Value>(args);
  for (const [block, ops] of accesses)
    for (const op of ops) if (op.def !== Load) atEnds.set(block, op.def === Store ? op : unset);
  const atEnd = (block: Block | undefined): Operation | Value => {
    const passed: Block[] = [];
    let above = block;
    for (; above && !atEnds.has(above); above = tree.parentOf(above)) passed.push(above);
    const source = (above && atEnds.get(above)) ?? unset;
    for (const each of passed) atEnds.set(each, source);
    return source;
  };

  for (const branch of new Set([...meetings].flatMap(({ predecessors }) => predecessors))) {
    const passed = valueFrom(atEnd(branch.block));
    const extended = targetsOf(branch).map((to) =>
      meetings.has(to.block) ? { ...to, args: [...to.args, passed] } : to,
    );
    branch.ask("retarget")?.(extended);
  }
  for (const [block, ops] of accesses) {
    let current = ops[0].def === Load ? (args.get(block) ?? atEnd(tree.parentOf(block))) : unset;
    for (const op of ops) {
      // Only in code that cannot run is a load its own source.
      if (op.def === Load) op.result.replaceUsesWith(valueFrom(current) === op.result ? unset : valueFrom(current));
      else current = op.def === Store ? op : unset;
    }
  }
  for (const user of alloca.result.users) user.erase();
  alloca.erase();
  if (!unset.isUsed) unset.definingOp?.erase();
}

export const mem2reg = definePass({
  name: "mem2reg",
  summary: "Replaces stack buffers of one element by values and block arguments",
  options: { "region-simplify": booleanOption(true, "Has no effect, as in mlir-opt") },
  requires: ["ub"],
  run(root, rewriter) {
    const known = new Map<Region, Frontiers>();
    const frontiersOf = (region: Region): Frontiers => entryOf(known, region, () => new Frontiers(region));
    const pending = new Set<Operation>();
    root.walk((op) => op.def === Alloca && pending.add(op));
    for (const alloca of pending) {
      pending.delete(alloca);
      const slot = slotOf(alloca, frontiersOf);
      if (!slot) continue;
      const stored = alloca.result.users.flatMap((user) => Store.match(user)?.value.definingOp ?? []);
      if (!rewriter.apply("promote-stack-slot", alloca, (b) => promote(b, slot))) continue;
      // A buffer that this one held may now escape no more.
      for (const op of stored) if (op.def === Alloca && !op.isErased) pending.add(op);
    }
  },
});
