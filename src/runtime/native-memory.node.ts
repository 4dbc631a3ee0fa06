import { totalmem } from "node:os";
import koffi from "koffi";
import type { Memory, Span } from "./backend.ts";
import { weigh } from "./ballast.ts";
import { RuntimeError } from "./errors.ts";

const libc = koffi.load(null);
const mmap = libc.func("intptr_t mmap(uintptr_t, size_t, int, int, int, long)");
const munmap = libc.func("int munmap(uintptr_t, size_t)");
const mprotect = libc.func("int mprotect(uintptr_t, size_t, int)");
const madvise = libc.func("int madvise(uintptr_t, size_t, int)");

// Linux's numbers, which x86-64 and ARM64 share.
const [PROT_READ, PROT_WRITE, MAP_PRIVATE, MAP_ANONYMOUS, MAP_FAILED] = [1, 2, 2, 0x20, -1];
const [MADV_DONTNEED, MADV_HUGEPAGE] = [4, 14];
const HUGE_PAGE_BYTES = 1 << 21;

const wholePages = (bytes: number): number => Math.ceil(bytes / HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;

const mappings = new FinalizationRegistry<Span>(({ address, bytes }) => munmap(address, bytes));

/** What threads share of a `NativeMemory`. */
export interface NativeRange {
  readonly start: number;
  readonly limit: number;
  /** Holds the end of what is writable. */
  readonly end: Float64Array<SharedArrayBuffer>;
}

/**
 * A range of addresses as large as the memory of the machine or container, which becomes writable as it is needed. All of it can be read,
 * with a margin at each end, since a kernel may load ahead of a loop that then does not run.
 */
export class NativeMemory implements Omit<Memory, "instantiate"> {
  readonly isShared = true;
  readonly dataAddress: number;
  spare: Span = { address: 0, bytes: 0 };

  static reserve(dataBytes: number): NativeMemory {
    const capacity = wholePages(Math.min(totalmem(), process.constrainedMemory() || Infinity));
    const bytes = capacity + 3 * HUGE_PAGE_BYTES;
    const address: number = mmap(0, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address === MAP_FAILED) throw new RuntimeError(`out of memory: cannot reserve ${bytes} bytes of addresses`);
    // Streaming weights through small pages would miss the TLB every 4 KiB.
    madvise(address, bytes, MADV_HUGEPAGE);
    const start = wholePages(address) + HUGE_PAGE_BYTES;
    const end = new Float64Array(new SharedArrayBuffer(8)).fill(start);
    const memory = new NativeMemory({ start, limit: start + capacity, end });
    mappings.register(memory, { address, bytes });
    const first = memory.extend(Math.max(dataBytes, 1));
    if (!first) throw new RuntimeError("out of memory: the module's constants do not fit");
    memory.spare = { address: start + dataBytes, bytes: first.bytes - dataBytes };
    return memory;
  }

  constructor(readonly range: NativeRange) {
    this.dataAddress = range.start;
  }

  view(address: number, length: number): Uint8Array {
    return length === 0 ? new Uint8Array() : new Uint8Array(koffi.view(BigInt(address), length));
  }

  extend(wanted: number): Span | undefined {
    const { start, limit, end } = this.range;
    const [address] = end;
    const bytes = wholePages(wanted);
    if (address + bytes > limit || mprotect(address, bytes, PROT_READ | PROT_WRITE) !== 0) return undefined;
    end[0] += bytes;
    weigh(this, end[0] - start);
    return { address, bytes };
  }

  discard(): void {
    const { start, end } = this.range;
    madvise(start, end[0] - start, MADV_DONTNEED);
  }
}
