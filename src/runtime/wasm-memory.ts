import type { Span } from "./backend.ts";
import { weigh } from "./ballast.ts";
import { RuntimeError } from "./errors.ts";

export const WASM_PAGE_BYTES: number = 1 << 16;
export const WASM_MAX_PAGES: number = 1 << 16;
const MIN_GROWTH_PAGES = 256;

/** The result of `action`, unless the engine refuses it the memory. */
function ifGranted<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Memory may be reserved up to its maximum, and some systems, such as iOS, grant far less than 4 GiB. */
function largest(initial: number, shared: boolean): WebAssembly.Memory | undefined {
  for (let maximum = WASM_MAX_PAGES; ; maximum = Math.max(initial, Math.floor(maximum * 0.75))) {
    const memory = ifGranted(() => new WebAssembly.Memory({ initial, maximum, shared }));
    if (memory || maximum === initial) return memory;
  }
}

/** A Wasm memory, which another thread may have grown. */
export class LinearMemory {
  private buffer: ArrayBufferLike;

  /** It is shared only if that is wanted and granted. */
  static create(pages: number, wantsShared: boolean): LinearMemory {
    if (pages > WASM_MAX_PAGES)
      throw new RuntimeError("out of memory: the module's constants do not fit in Wasm's 4 GiB");
    const memory = (wantsShared ? largest(pages, true) : undefined) ?? largest(pages, false);
    if (!memory) throw new RuntimeError(`out of memory: this system does not grant ${pages * WASM_PAGE_BYTES} bytes`);
    return new LinearMemory(memory);
  }

  constructor(readonly memory: WebAssembly.Memory) {
    this.buffer = this.refreshed();
  }

  get isShared(): boolean {
    return !(this.buffer instanceof ArrayBuffer);
  }

  private refreshed(): ArrayBufferLike {
    this.buffer = this.memory.buffer;
    if (this.isShared) weigh(this.memory, this.buffer.byteLength);
    return this.buffer;
  }

  view(address: number, length: number): Uint8Array {
    if (address + length > this.buffer.byteLength) {
      // Growing by nothing makes this thread see what another has added.
      this.memory.grow(0);
      this.refreshed();
    }
    return new Uint8Array(this.buffer, address, length);
  }

  /** Takes more than it needs where it can, since growing is slow and pages cost nothing until they are used. */
  extend(bytes: number): Span | undefined {
    const needed = Math.ceil(bytes / WASM_PAGE_BYTES);
    const ample = Math.max(needed, MIN_GROWTH_PAGES, Math.floor(this.buffer.byteLength / WASM_PAGE_BYTES / 4));
    for (const pages of [ample, needed]) {
      const before = ifGranted(() => this.memory.grow(pages));
      if (before === undefined) continue;
      this.refreshed();
      return { address: before * WASM_PAGE_BYTES, bytes: pages * WASM_PAGE_BYTES };
    }
    return undefined;
  }

  /** A copy that threads can share. */
  toShared(): LinearMemory {
    const { byteLength } = this.buffer;
    const copy = LinearMemory.create(byteLength / WASM_PAGE_BYTES, true);
    if (!copy.isShared)
      throw new RuntimeError("a call with a signal needs shared memory, which this system does not grant");
    // In halves, since 4 GiB is more than one array can hold.
    for (const start of [0, byteLength / 2]) copy.view(start, byteLength / 2).set(this.view(start, byteLength / 2));
    return copy;
  }
}

/** How the import of the memory begins. The next byte says whether it is shared. */
const MEMORY_IMPORT = new TextEncoder().encode("\x04host\x06memory\x02");
const SHARED_FLAG = 2;

/** Makes `code` import a memory of this kind, in place. Nothing else in it depends on the kind. */
export function importingMemory(code: Uint8Array<ArrayBuffer>, isShared: boolean): Uint8Array<ArrayBuffer> {
  const start = code.findIndex((_, at) => MEMORY_IMPORT.every((byte, i) => code[at + i] === byte));
  const flags = start + MEMORY_IMPORT.length;
  code[flags] = isShared ? code[flags] | SHARED_FLAG : code[flags] & ~SHARED_FLAG;
  return code;
}
