import { CANCEL_SLOT, type Memory } from "./backend.ts";
import { ALIGNMENT } from "./module-format.ts";

const SLOT_BYTES = 8;
const WORD = 2 ** 32;

/** The 8-byte places in a model's memory through which functions and kernels are given their arguments. */
export class Slots {
  /** Of the first slot. The cache line before it holds `CANCEL_SLOT`. */
  readonly address: number;
  private words: Uint32Array = new Uint32Array();

  static bytesFor(count: number): number {
    return ALIGNMENT + count * SLOT_BYTES;
  }

  constructor(
    private readonly memory: Memory,
    readonly start: number,
    private readonly count: number,
  ) {
    this.address = start + ALIGNMENT;
  }

  /** Where the low word of `slot` is in `words`. Memory that is not shared empties its views when it grows. */
  private locate(slot: number): number {
    if (this.words.length === 0) {
      const { buffer, byteOffset, length } = this.memory.view(this.start, Slots.bytesFor(this.count));
      this.words = new Uint32Array(buffer, byteOffset, length / 4);
    }
    return (ALIGNMENT + slot * SLOT_BYTES) / 4;
  }

  set(slot: number, value: number): void {
    const at = this.locate(slot);
    this.words[at] = value % WORD;
    this.words[at + 1] = value / WORD;
  }

  get(slot: number): number {
    const at = this.locate(slot);
    return this.words[at] + this.words[at + 1] * WORD;
  }

  lowWordOf(slot: number): number {
    const at = this.locate(slot);
    return this.words[at];
  }

  /** Any thread may set it. */
  get isCancelled(): boolean {
    const at = this.locate(CANCEL_SLOT);
    return Atomics.load(this.words, at) !== 0;
  }

  set isCancelled(value: boolean) {
    const at = this.locate(CANCEL_SLOT);
    Atomics.store(this.words, at, Number(value));
  }
}
