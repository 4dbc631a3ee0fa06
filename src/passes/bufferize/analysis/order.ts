import { ancestorIn, type Block, DominatorTree, type Operation, type Region } from "../../../dialects/kit.ts";

/** The regions around `op`, innermost first. */
export function regionsAround(op: Operation): Region[] {
  const regions: Region[] = [];
  for (let inner: Operation | undefined = op; inner?.block?.region; inner = inner.parentOp)
    regions.push(inner.block.region);
  return regions;
}

/** `a` and `b`, or the ops around them, in the innermost region that holds both. */
export function sideBySide(a: Operation, b: Operation): readonly [Operation, Operation] | undefined {
  for (let first: Operation | undefined = a; first; first = first.parentOp) {
    const second = ancestorIn(first.block?.region, b);
    if (second) return [first, second];
  }
  return undefined;
}

export function strictlyDominates(a: Block | undefined, b: Block | undefined): boolean {
  return a?.region !== undefined && b !== undefined && a !== b && DominatorTree.of(a.region).dominates(a, b);
}

/** Whether `a`, if it runs, is over before `b` first starts. */
export function precedes(a: Operation, b: Operation): boolean {
  const pair = sideBySide(a, b);
  if (!pair) return false;
  const [first, second] = pair;
  return first.block === second.block ? first.isBefore(second) : strictlyDominates(first.block, second.block);
}

/** Whether one or more branches lead from one block to another without entering `avoided`. */
export function leadsTo(from: Block, to: Block, avoided?: Block): boolean {
  const reached = new Set(from.successors);
  for (const block of reached) {
    if (block === avoided) continue;
    if (block === to) return true;
    for (const next of block.successors) reached.add(next);
  }
  return false;
}
