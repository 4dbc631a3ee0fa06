import type { Block, Region } from "./block.ts";
import type { Operation } from "./operation.ts";
import type { Value } from "./value.ts";

/** The blocks that can be reached from the entry, each after all its successors but for back edges. */
export function postOrder(region: Region): Block[] {
  const order: Block[] = [];
  const seen = new Set([region.entry]);
  const path = region.entry ? [{ block: region.entry, visited: 0 }] : [];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const successor = top.block.successors[top.visited++];
    if (!successor) {
      order.push(top.block);
      path.pop();
    } else if (!seen.has(successor)) {
      seen.add(successor);
      path.push({ block: successor, visited: 0 });
    }
  }
  return order;
}

export interface DominatorNode {
  readonly block: Block;
  readonly children: DominatorNode[];
  /** The nodes that it dominates are numbered from `first` up to `first + size`. */
  first: number;
  size: number;
}

/** The dominator tree of a region's reachable blocks, by the iterative method of Cooper, Harvey and Kennedy. */
export class DominatorTree {
  private static readonly cache = new WeakMap<Region, DominatorTree>();
  private readonly nodes = new Map<Block, DominatorNode>();
  private readonly parents = new Map<Block, Block>();
  private readonly version: number;
  readonly root: DominatorNode;

  /** The tree of a region that is not empty. It is kept until the region's edges change. */
  static of(region: Region): DominatorTree {
    const tree = DominatorTree.ifCurrent(region) ?? new DominatorTree(region);
    DominatorTree.cache.set(region, tree);
    return tree;
  }

  static ifCurrent(region: Region): DominatorTree | undefined {
    const tree = DominatorTree.cache.get(region);
    return tree?.version === region.edgeVersion ? tree : undefined;
  }

  private constructor(region: Region) {
    this.version = region.edgeVersion;
    const blocks = postOrder(region).reverse();
    const parents = immediateDominators(blocks);
    const nodes = blocks.map((block): DominatorNode => ({ block, children: [], first: 0, size: 1 }));
    for (let i = nodes.length - 1; i > 0; i--) nodes[parents[i]].size += nodes[i].size;
    for (let i = 1; i < nodes.length; i++) {
      const parent = nodes[parents[i]];
      const sibling = parent.children.at(-1);
      nodes[i].first = sibling ? sibling.first + sibling.size : parent.first + 1;
      parent.children.push(nodes[i]);
      this.parents.set(nodes[i].block, parent.block);
    }
    for (const node of nodes) this.nodes.set(node.block, node);
    this.root = nodes[0];
  }

  isReachable(block: Block): boolean {
    return this.nodes.has(block);
  }

  /** The immediate dominator of a reachable block other than the entry. */
  parentOf(block: Block): Block | undefined {
    return this.parents.get(block);
  }

  /** Everything dominates an unreachable block. */
  dominates(a: Block, b: Block): boolean {
    const [above, below] = [this.nodes.get(a), this.nodes.get(b)];
    return !below || (above !== undefined && below.first >= above.first && below.first < above.first + above.size);
  }
}

/** For blocks in reverse post-order, the position of each one's immediate dominator. */
function immediateDominators(blocks: readonly Block[]): number[] {
  const positions = new Map<Block | undefined, number>(blocks.map((block, i) => [block, i]));
  const incoming = blocks.map((block) =>
    block.predecessors.flatMap((branch) => positions.get(branch.block) ?? []).sort((a, b) => b - a),
  );
  const parents = blocks.map((_, i): number => (i === 0 ? 0 : -1));
  for (let changed = true; changed; ) {
    changed = false;
    for (let i = 1; i < blocks.length; i++) {
      let common = -1;
      for (let other of incoming[i]) {
        if (parents[other] < 0) continue;
        if (common < 0) common = other;
        while (common !== other) {
          if (common > other) common = parents[common];
          else other = parents[other];
        }
      }
      changed ||= parents[i] !== common;
      parents[i] = common;
    }
  }
  return parents;
}

export function isReachable(block: Block): boolean {
  return !block.region || block.isEntry || DominatorTree.of(block.region).isReachable(block);
}

/** Whether the order of ops in `region` means nothing. An unknown op's single block gets the benefit of the doubt. */
export function isGraphRegion(region: Region | undefined): boolean {
  const owner = region?.parentOp;
  return owner !== undefined && (owner.def.isRegistered ? owner.has("graphRegions") : region?.hasOneBlock === true);
}

/** `op`, or the op around it, that lies directly in `region`. */
export function ancestorIn(region: Region | undefined, op: Operation): Operation | undefined {
  let ancestor: Operation | undefined = op;
  while (ancestor && ancestor.block?.region !== region) ancestor = ancestor.parentOp;
  return ancestor;
}

/** Whether `user` may use `value`. */
export function dominates(value: Value, user: Operation): boolean {
  const { block, definingOp } = value;
  const ancestor = user.block === block ? user : block && ancestorIn(block.region, user);
  if (!block || !ancestor?.block) return false;
  if (ancestor.block !== block)
    return (
      block.isEntry || (block.region !== undefined && DominatorTree.of(block.region).dominates(block, ancestor.block))
    );
  if (!definingOp || definingOp.position < ancestor.position) return true;
  return isGraphRegion(block.region) && (ancestor !== definingOp || user === definingOp);
}
