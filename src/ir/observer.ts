import type { Block, Region } from "./block.ts";
import type { Operation } from "./operation.ts";
import type { Use, Value } from "./value.ts";

/**
 * Hears of every change to the IR. The rewriter installs one while a rule runs, so a rule changes the IR through its
 * ordinary methods and still cannot escape being checked and undone.
 */
export interface Observer {
  /** Calling these in reverse order restores the IR. */
  remember(undo: () => void): void;
  /** `op` was put into a block: it is new, or it moved. */
  placed(op: Operation): void;
  /** The operand list, attributes or successors of `op`, or the signatures of its regions, changed. */
  changed(op: Operation): void;
  /** `use` held `previous` before. */
  redirected(use: Use, previous: Value): void;
  /** `op` is gone. Nested ops are reported too. */
  erased(op: Operation): void;
  /** `value` no longer exists, so it must end up unused. */
  retired(value: Value): void;
  /** `block` was put into a region, or its arguments changed, or it lost its last op. */
  reshaped(block: Block, moved: boolean): void;
  /** `block` left `region`. */
  removed(block: Block, region: Region): void;
}

export let observer: Observer | undefined;

/** Returns the observer that this one displaces. */
export function setObserver(next: Observer | undefined): Observer | undefined {
  const previous = observer;
  observer = next;
  return previous;
}

/** A change that can never be right, such as a replacement of another type. The rewriter adds the rule's name. */
export class InvalidChange extends Error {
  override readonly name: string = "InvalidChange";
}

/** It keeps the two values, so that a trace can show what the rule tried. */
export class MistypedReplacement extends InvalidChange {
  constructor(
    readonly from: Value,
    readonly to: Value,
  ) {
    super(`replaced a value of type '${from.type}' with one of type '${to.type}'`);
  }
}
