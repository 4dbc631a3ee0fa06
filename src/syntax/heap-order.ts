import type { Operation } from "../ir/operation.ts";

/** About as many objects as V8's young generation holds over two collections. */
const MAX_SLOTS = 1 << 19;
/** A shorter input's IR stays in the cache, however it is laid out. */
const MIN_INPUT_BYTES = 1 << 18;

/**
 * Keeps the ops that a reader makes side by side in memory, in the program's order, which halves the time of every
 * later walk. V8 copies young objects in the order in which old ones point at them. Left to find them through each
 * other, it scatters them, and each op then costs a cache miss.
 */
export class HeapOrder {
  private readonly latest: (object | undefined)[];
  private next = 0;

  static forInput(byteCount: number): HeapOrder | undefined {
    return byteCount < MIN_INPUT_BYTES ? undefined : new HeapOrder(Math.min(Math.floor(byteCount / 8), MAX_SLOTS));
  }

  private constructor(slots: number) {
    this.latest = new Array(slots).fill(undefined);
  }

  private append(part: object): void {
    if (this.next === this.latest.length) this.next = 0;
    this.latest[this.next++] = part;
  }

  add(op: Operation): void {
    this.append(op);
    for (let i = 0, count = op.operandCount; i < count; i++) this.append(op.use(i));
    for (let i = 0, count = op.resultCount; i < count; i++) this.append(op.resultAt(i));
  }
}
