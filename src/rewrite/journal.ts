import type { Block, Region } from "../ir/block.ts";
import { type Observer, setObserver } from "../ir/observer.ts";
import type { Operation } from "../ir/operation.ts";
import type { Use, Value } from "../ir/value.ts";

/** Everything that one rewrite did, for checking it, undoing it and finding what to visit next. */
export class Journal implements Observer {
  private readonly undoSteps: (() => void)[] = [];
  /** The ops that were placed or changed or had an operand redirected, in order and with repeats. */
  readonly touched: Operation[] = [];
  /** The ops whose own validity may have changed. */
  readonly altered: Operation[] = [];
  readonly placedOps: Operation[] = [];
  readonly erasedOps: Operation[] = [];
  readonly redirectedUses: Use[] = [];
  /** Values that lost a use, and may now be dead. */
  readonly released: Value[] = [];
  /** Values that a use was redirected from. */
  readonly bypassed: Value[] = [];
  readonly retiredValues: Value[] = [];
  readonly reshapedBlocks: Block[] = [];
  readonly movedBlocks: Block[] = [];
  readonly removedBlocks: Block[] = [];

  remember(undo: () => void): void {
    this.undoSteps.push(undo);
  }

  placed(op: Operation): void {
    this.placedOps.push(op);
    this.changed(op);
  }

  changed(op: Operation): void {
    if (this.altered.at(-1) !== op) this.altered.push(op);
    if (op.block) this.touched.push(op);
  }

  redirected(use: Use, previous: Value): void {
    this.redirectedUses.push(use);
    this.bypassed.push(previous);
    if (use.value.type === previous.type) this.touched.push(use.owner);
    else this.changed(use.owner);
  }

  erased(op: Operation): void {
    this.erasedOps.push(op);
    for (let i = 0; i < op.operandCount; i++) this.released.push(op.operand(i));
  }

  retired(value: Value): void {
    this.retiredValues.push(value);
  }

  reshaped(block: Block, moved: boolean): void {
    this.reshapedBlocks.push(block);
    if (moved) this.movedBlocks.push(block);
  }

  removed(block: Block, region: Region): void {
    this.removedBlocks.push(block);
    if (region.parentOp) this.altered.push(region.parentOp);
  }

  get isEmpty(): boolean {
    return this.undoSteps.length === 0;
  }

  /** Restores the IR, which must not have changed since. */
  undo(): void {
    const outer = setObserver(undefined);
    for (const step of this.undoSteps.splice(0).reverse()) step();
    setObserver(outer);
  }
}
