import { If } from "../../dialects/affine/ops.ts";
import { type Block, definePass, type Operation, type Rewriter, type Value } from "../../dialects/kit.ts";
import { Dealloc } from "../../dialects/memref/ops.ts";
import { Aliasing, isAllocation, WORLD } from "./dependences/aliasing.ts";
import { mayMeet } from "./dependences/conflicts.ts";
import { accessOf, hasUnknownEffects, isLoad, isStore, Touch, touchesOf } from "./dependences/touches.ts";

/** How many accesses are remembered at one point, which keeps the pass linear. */
const MAX_REMEMBERED = 128;

const remembering = (known: readonly Touch[], touch: Touch): Touch[] => [...known.slice(1 - MAX_REMEMBERED), touch];

const isSamePlace = (a: Touch, b: Touch): boolean => a.memory === b.memory && a.place === b.place;

/** Here an op of an unknown dialect may also touch whatever a call may. */
function allTouchesIn(root: Operation): Touch[] {
  const touches: Touch[] = [];
  root.walk((op) => {
    touches.push(...touchesOf(op));
    if (hasUnknownEffects(op)) touches.push(new Touch(op, WORLD, false), new Touch(op, WORLD, true));
  });
  return touches;
}

const runsAtMostOnce = (op: Operation): boolean => op.def === If || op.name === "scf.if";

class ScalarReplacement {
  private readonly aliasing = new Aliasing("unknown");
  /** The memrefs that have lost a load. */
  private readonly relieved = new Set<Value>();

  constructor(private readonly rewriter: Rewriter) {}

  /** Those of `known` whose elements none of `touches` meets. */
  private undisturbed(known: readonly Touch[], touches: readonly Touch[]): readonly Touch[] {
    if (touches.length === 0) return known;
    return known.filter((a) => !touches.some((b) => this.aliasing.mayAlias(a.memory, b.memory) && mayMeet(a, b)));
  }

  /** `known` are the accesses whose values are still in memory when `block` starts. */
  forwardIn(block: Block, atStart: readonly Touch[]): void {
    let known = atStart;
    for (const op of block.ops) {
      const touches = allTouchesIn(op);
      if (isLoad(op)) {
        const source = known.find((each) => isSamePlace(each, touches[0]));
        if (source) this.forward(source, op);
        else known = remembering(known, touches[0]);
        continue;
      }
      const after = this.undisturbed(
        known,
        touches.filter(({ isWrite }) => isWrite),
      );
      const seesOut = op.def.is.recursiveEffects && !op.def.is.isolatedFromAbove;
      const inside = runsAtMostOnce(op) ? known : after;
      for (const region of op.regions)
        for (const inner of region.blocks) this.forwardIn(inner, seesOut && inner.isEntry ? inside : []);
      known = isStore(op) ? remembering(after, touches[0]) : after;
    }
    this.eraseOverwrittenStores(block);
  }

  private forward({ op, isWrite, access }: Touch, load: Operation): void {
    const name = isWrite ? "affine-forward-store" : "affine-reuse-load";
    this.rewriter.apply(name, load, () => load.replaceWith([isWrite ? op.operand(0) : op.result]));
    if (access) this.relieved.add(access.memref);
  }

  private eraseOverwrittenStores(block: Block): void {
    let later: readonly Touch[] = [];
    for (const op of block.ops.reverse()) {
      if (later.length === 0 && !isStore(op)) continue;
      const touches = allTouchesIn(op);
      if (!isStore(op))
        later = this.undisturbed(
          later,
          touches.filter((each) => !each.isWrite || !each.access),
        );
      else if (later.some((each) => isSamePlace(each, touches[0])))
        this.rewriter.apply("affine-erase-overwritten-store", op, () => op.erase());
      else later = remembering(later, touches[0]);
    }
  }

  eraseUnreadBuffers(): void {
    for (const buffer of this.relieved) {
      const { definingOp, users } = buffer;
      const onlyWrites = (user: Operation): boolean =>
        user.def === Dealloc || (isStore(user) && accessOf(user)?.memref === buffer);
      if (!definingOp || !isAllocation(buffer) || !users.every(onlyWrites)) continue;
      this.rewriter.apply("affine-erase-unread-buffer", definingOp, () => {
        for (const op of [...users, definingOp]) op.erase();
      });
    }
  }
}

export const affineScalarReplacement = definePass({
  name: "affine-scalrep",
  summary: "Replaces affine loads by values that were stored or loaded before, and erases stores that nothing reads",
  anchor: "func.func",
  run(root, rewriter) {
    const pass = new ScalarReplacement(rewriter);
    for (const block of root.regions[0].blocks) pass.forwardIn(block, []);
    pass.eraseUnreadBuffers();
  },
});
