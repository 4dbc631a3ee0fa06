import type { Memory, Span } from "./backend.ts";
import { RuntimeError } from "./errors.ts";
import { type Header, padded } from "./module-format.ts";

export interface HeapBooks {
  readonly free: Span[];
  readonly allocated: readonly (readonly [address: number, bytes: number])[];
}

/** A best-fit allocator whose books are outside the memory that it hands out, so compiled code cannot damage them. */
export class Heap {
  /** In address order, and never adjacent. */
  private readonly free: Span[] = [];
  private readonly sizes = new Map<number, number>();
  usedBytes = 0;

  constructor(private readonly memory: Pick<Memory, "spare" | "extend">) {
    if (memory.spare.bytes > 0) this.addFree({ ...memory.spare });
  }

  /** Gives up what is free, and if asked what is allocated too, to another heap in the same addresses. */
  handOver(withAllocated: boolean): HeapBooks {
    const allocated = withAllocated ? [...this.sizes] : [];
    for (const [address, bytes] of allocated) {
      this.sizes.delete(address);
      this.usedBytes -= bytes;
    }
    return { free: this.free.splice(0), allocated };
  }

  receive({ free, allocated }: HeapBooks): void {
    for (const span of free) this.addFree(span);
    for (const [address, bytes] of allocated) {
      this.sizes.set(address, bytes);
      this.usedBytes += bytes;
    }
  }

  private addFree(span: Span): void {
    const { free } = this;
    let [at, end] = [0, free.length];
    while (at < end) {
      const middle = (at + end) >> 1;
      if (free[middle].address < span.address) at = middle + 1;
      else end = middle;
    }
    const [before, after] = [at > 0 ? free[at - 1] : undefined, free.at(at)];
    const joinsAfter = after !== undefined && span.address + span.bytes === after.address;
    if (joinsAfter) span.bytes += after.bytes;
    if (before && before.address + before.bytes === span.address) {
      before.bytes += span.bytes;
      if (joinsAfter) free.splice(at, 1);
    } else if (joinsAfter) free[at] = span;
    else free.splice(at, 0, span);
  }

  private bestFit(bytes: number): Span | undefined {
    let best: Span | undefined;
    for (const span of this.free) if (span.bytes >= bytes && (!best || span.bytes < best.bytes)) best = span;
    return best;
  }

  /** An aligned address, or nothing if memory has run out. */
  allocate(wanted: number): number | undefined {
    if (!(wanted >= 0)) return undefined;
    const bytes = padded(Math.max(wanted, 1));
    let span = this.bestFit(bytes);
    // New memory usually continues the last free span, so at first only the difference is asked for.
    for (let missing = bytes - (this.free.at(-1)?.bytes ?? 0); !span; missing = bytes) {
      const more = this.memory.extend(missing);
      if (!more) return undefined;
      this.addFree(more);
      span = this.bestFit(bytes);
    }
    const { address } = span;
    span.address += bytes;
    span.bytes -= bytes;
    if (span.bytes === 0) this.free.splice(this.free.indexOf(span), 1);
    this.sizes.set(address, bytes);
    this.usedBytes += bytes;
    return address;
  }

  /** For the module of `header`, whose code asks at `site`. */
  allocateOrThrow(bytes: number, { sites, dataBytes }: Header, site?: number): number {
    const address = this.allocate(bytes);
    if (address !== undefined) return address;
    throw new RuntimeError(
      `out of memory: cannot allocate ${bytes} bytes with ${this.usedBytes + dataBytes} in use`,
      site === undefined ? undefined : sites[site].location,
    );
  }

  release(address: number): void {
    const bytes = this.sizes.get(address);
    if (bytes === undefined) return;
    this.sizes.delete(address);
    this.usedBytes -= bytes;
    this.addFree({ address, bytes });
  }
}
