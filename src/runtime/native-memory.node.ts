import { totalmem } from "node:os";
import koffi from "koffi";
import type { Memory, Span } from "./backend.ts";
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

/** A tensor can be read after its model is disposed, so the memory goes only when nothing refers to it. */
const mappings = new FinalizationRegistry<Span>(({ address, bytes }) => munmap(address, bytes));

/**
 * A range of addresses as large as the memory of the machine or container, which becomes writable as it is needed. All of it can be read,
 * with a margin at each end, since a kernel may load ahead of a loop that then does not run.
 */
export class NativeMemory implements Memory {
  readonly dataAddress: number;
  readonly spare: Span;
  private readonly limit: number;
  private end: number;

  constructor(dataBytes: number) {
    const capacity = wholePages(Math.min(totalmem(), process.constrainedMemory() || Infinity));
    const bytes = capacity + 3 * HUGE_PAGE_BYTES;
    const address: number = mmap(0, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address === MAP_FAILED) throw new RuntimeError(`out of memory: cannot reserve ${bytes} bytes of addresses`);
    mappings.register(this, { address, bytes });
    // Streaming weights through small pages would miss the TLB every 4 KiB.
    madvise(address, bytes, MADV_HUGEPAGE);
    this.dataAddress = this.end = wholePages(address) + HUGE_PAGE_BYTES;
    this.limit = this.dataAddress + capacity;
    const first = this.extend(Math.max(dataBytes, 1));
    if (!first) throw new RuntimeError("out of memory: the module's constants do not fit");
    this.spare = { address: this.dataAddress + dataBytes, bytes: first.bytes - dataBytes };
  }

  view(address: number, length: number): Uint8Array {
    return length === 0 ? new Uint8Array() : new Uint8Array(koffi.view(BigInt(address), length));
  }

  extend(wanted: number): Span | undefined {
    const [address, bytes] = [this.end, wholePages(wanted)];
    if (address + bytes > this.limit || mprotect(address, bytes, PROT_READ | PROT_WRITE) !== 0) return undefined;
    this.end += bytes;
    return { address, bytes };
  }

  discard({ address, bytes }: Span): void {
    const start = wholePages(address);
    const length = Math.floor((address + bytes - start) / HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;
    if (length > 0) madvise(start, length, MADV_DONTNEED);
  }
}
