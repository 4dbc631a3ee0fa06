import type { Block, Region } from "../ir/block.ts";
import { type MistypedReplacement, type Observer, setObserver } from "../ir/observer.ts";
import type { Operation } from "../ir/operation.ts";
import type { Use, Value } from "../ir/value.ts";

const NONE: readonly never[] = [];

/** Most lists of most rewrites get no item or one, and pushing onto an empty array makes room for 17. */
function appended<T>(list: readonly T[], item: T): readonly T[] {
  if (list === NONE) return [item];
  (list as T[]).push(item);
  return list;
}

/** Everything that one rewrite did, for checking it, undoing it and finding what to visit next. */
export class Journal implements Observer {
  private undoSteps: readonly (() => void)[] = NONE;
  /** The ops that were placed or changed or had an operand redirected, in order and with repeats. */
  touched: readonly Operation[] = NONE;
  /** The ops whose own validity may have changed. */
  altered: readonly Operation[] = NONE;
  placedOps: readonly Operation[] = NONE;
  erasedOps: readonly Operation[] = NONE;
  redirectedUses: readonly Use[] = NONE;
  /** Values that lost a use, and may now be dead. */
  released: readonly Value[] = NONE;
  /** Values that a use was redirected from. */
  bypassed: readonly Value[] = NONE;
  retiredValues: readonly Value[] = NONE;
  reshapedBlocks: readonly Block[] = NONE;
  /** The replacement at which the change was stopped, if it was. */
  refused: MistypedReplacement | undefined;
  movedBlocks: readonly Block[] = NONE;
  removedBlocks: readonly Block[] = NONE;

  remember(undo: () => void): void {
    this.undoSteps = appended(this.undoSteps, undo);
  }

  placed(op: Operation): void {
    this.placedOps = appended(this.placedOps, op);
    this.changed(op);
  }

  changed(op: Operation): void {
    if (this.altered.at(-1) !== op) this.altered = appended(this.altered, op);
    if (op.block) this.touched = appended(this.touched, op);
  }

  redirected(use: Use, previous: Value): void {
    this.redirectedUses = appended(this.redirectedUses, use);
    this.bypassed = appended(this.bypassed, previous);
    if (use.value.type === previous.type) this.touched = appended(this.touched, use.owner);
    else this.changed(use.owner);
  }

  erased(op: Operation): void {
    this.erasedOps = appended(this.erasedOps, op);
    for (let i = 0; i < op.operandCount; i++) this.released = appended(this.released, op.operand(i));
  }

  retired(value: Value): void {
    this.retiredValues = appended(this.retiredValues, value);
  }

  reshaped(block: Block, moved: boolean): void {
    this.reshapedBlocks = appended(this.reshapedBlocks, block);
    if (moved) this.movedBlocks = appended(this.movedBlocks, block);
  }

  removed(block: Block, region: Region): void {
    this.removedBlocks = appended(this.removedBlocks, block);
    if (region.parentOp) this.altered = appended(this.altered, region.parentOp);
  }

  /** Restores the IR, which must not have changed since. */
  undo(): void {
    const outer = setObserver(undefined);
    for (const step of this.undoSteps.toReversed()) step();
    this.undoSteps = NONE;
    setObserver(outer);
  }
}
