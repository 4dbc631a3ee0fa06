import type { Block, Operation, Value } from "../../../dialects/kit.ts";
import { type Aliasing, isAllocation, type Memory, WORLD } from "../dependences/aliasing.ts";
import { mayConflict } from "../dependences/conflicts.ts";
import { accessOf, type Touch, touchesIn } from "../dependences/touches.ts";

/** How many ops away a partner is looked for, which keeps the pass linear. */
const MAX_DISTANCE = 256;

/** Up to `MAX_DISTANCE` ops before or after `op`, nearest first. */
export function opsBeside(op: Operation, side: "previous" | "next"): Operation[] {
  const ops: Operation[] = [];
  for (let other = op[side]; other && ops.length < MAX_DISTANCE; other = other[side]) ops.push(other);
  return ops;
}

/** Whether `memory` is allocated in `block`, and only affine loads and stores know of it. */
export function isLocal(memory: Memory, block: Block | undefined): memory is Value {
  if (memory === WORLD || memory.block !== block || !isAllocation(memory)) return false;
  return memory.uses.every(
    ({ owner, index }) => accessOf(owner)?.memref === memory && index === owner.operands.indexOf(memory),
  );
}

/** What the ops of a block touch, and which of them must keep their order. */
export class Neighbours {
  private readonly known = new Map<Operation, readonly Touch[]>();

  constructor(readonly aliasing: Aliasing) {}

  touchesOf(op: Operation): readonly Touch[] {
    const touches = this.known.get(op) ?? touchesIn(op);
    this.known.set(op, touches);
    return touches;
  }

  forget(op: Operation): void {
    this.known.delete(op);
  }

  /** The affine loads or stores in `op`. */
  accesses(op: Operation, kind: "loads" | "stores", memory?: Memory): Touch[] {
    const isWanted = (touch: Touch): boolean => touch.isWrite === (kind === "stores") && !!touch.access;
    return this.touchesOf(op).filter((touch) => isWanted(touch) && (memory ?? touch.memory) === touch.memory);
  }

  /** How many of the ops after `op` touch `memory`. */
  usersAfter(op: Operation, memory: Memory): number {
    const isUser = (other: Operation): boolean => this.touchesOf(other).some((touch) => touch.memory === memory);
    return opsBeside(op, "next").filter(isUser).length;
  }

  conflict(first: Operation, second: Operation): boolean {
    return mayConflict(this.touchesOf(first), this.touchesOf(second), this.aliasing);
  }

  /** Whether `nest` has to stay after `op`. An assertion or a call may be what keeps the nest from going wrong. */
  private needs(nest: Operation, op: Operation): boolean {
    const isUsed = op.results.some(({ users }) => users.some((user) => nest.contains(user)));
    return isUsed || this.conflict(op, nest) || this.touchesOf(op).some(({ memory }) => memory === WORLD);
  }

  /** The op before which two nests can stand side by side. It is `second` if that need not move. */
  meetingPoint(first: Operation, second: Operation): Operation | undefined {
    let point: Operation | undefined;
    for (let op = first.next; op && op !== second; op = op.next) {
      if (!point && this.conflict(first, op)) point = op;
      if (point && this.needs(second, op)) return undefined;
    }
    return point ?? second;
  }
}
