import {
  type Block,
  type DominatorNode,
  DominatorTree,
  definePass,
  Equivalence,
  everyEffect,
  isDead,
  isEffectFree,
  isGraphRegion,
  type Operation,
  OpHasher,
  type Region,
  type Rewriter,
} from "../dialects/kit.ts";

interface Available {
  readonly op: Operation;
  readonly hash: number;
  /** For an op that reads memory, how many writes had been seen before it. */
  readonly writesBefore: number;
  readonly shadowed: Available | undefined;
}

/** Eliminates within one op that is isolated from above. */
class Eliminator {
  private readonly hasher = new OpHasher();
  private readonly byHash = new Map<number, Available | undefined>();
  private readonly inScope: Available[] = [];
  private writes = 0;

  constructor(
    private readonly rewriter: Rewriter,
    private readonly dead: Operation[],
  ) {}

  private leaveScope(size: number): void {
    for (const { hash, shadowed } of this.inScope.splice(size).reverse()) this.byHash.set(hash, shadowed);
  }

  private visitOp(op: Operation): void {
    if (op.def.is.terminator) return;
    if (isDead(op)) {
      this.dead.push(op);
      return;
    }
    const isPure = isEffectFree(op);
    if (!isPure && !everyEffect(op, ({ kind }) => kind === "read")) {
      if (!everyEffect(op, ({ kind }) => kind !== "write")) this.writes++;
      return;
    }
    if (!op.regions.every((region) => region.isEmpty || region.hasOneBlock)) return;
    const hash = this.hasher.hash(op);
    const shadowed = this.byHash.get(hash);
    let twin = shadowed;
    while (twin && !new Equivalence().ops(twin.op, op)) twin = twin.shadowed;
    if (twin && (isPure || (twin.op.block === op.block && twin.writesBefore === this.writes))) {
      const { results } = twin.op;
      this.rewriter.apply("cse", op, () => op.replaceWith(results));
      return;
    }
    const entry = { op, hash, writesBefore: this.writes, shadowed };
    this.byHash.set(hash, entry);
    this.inScope.push(entry);
  }

  private visitBlock(block: Block): void {
    for (let op = block.first, next: Operation | undefined; op; op = next) {
      next = op.next;
      if (op.regions.length > 0) {
        const inner =
          op.def.is.isolatedFromAbove || op.has("modifiesBody") || !op.def.isRegistered
            ? new Eliminator(this.rewriter, this.dead)
            : this;
        for (const region of op.regions) inner.visitRegion(region);
      }
      this.visitOp(op);
    }
  }

  visitRegion(region: Region): void {
    if (region.isEmpty) return;
    const outerSize = this.inScope.length;
    if (region.hasOneBlock) this.visitBlock(region.body);
    else if (!isGraphRegion(region)) {
      const pending: [DominatorNode, number][] = [[DominatorTree.of(region).root, outerSize]];
      for (let next = pending.pop(); next; next = pending.pop()) {
        const [node, size] = next;
        this.leaveScope(size);
        this.visitBlock(node.block);
        for (const child of node.children) pending.push([child, this.inScope.length]);
      }
    }
    this.leaveScope(outerSize);
  }
}

export function eliminateCommonSubexpressions(root: Operation, rewriter: Rewriter): void {
  const dead: Operation[] = [];
  for (const region of root.regions) new Eliminator(rewriter, dead).visitRegion(region);
  for (const op of dead) if (!op.isErased && !op.isUsed) rewriter.eraseDead(op);
}

export const cse = definePass({
  name: "cse",
  summary: "Replaces each op by an earlier equal one, and erases dead ops",
  run: eliminateCommonSubexpressions,
});
