import { CANCEL_SLOT, type Memory } from "./backend.ts";
import { ALIGNMENT, type Parameter } from "./module-format.ts";
import type { Resident } from "./resident.ts";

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

  /** Each value takes a slot for its address, and then one for each dynamic size. A scalar is a tensor of rank 0. */
  pass(parameters: readonly Parameter[], inputs: readonly Resident[]): void {
    let slot = 0;
    for (const [i, { address, shape }] of inputs.entries()) {
      this.set(slot++, address);
      for (const [dim, size] of parameters[i].shape.entries()) if (size === null) this.set(slot++, shape[dim]);
    }
  }

  /** The results that a function has left, in the same way. */
  take(parameters: readonly Parameter[]): Resident[] {
    let slot = 0;
    return parameters.map(({ type, shape }) => ({
      type,
      address: this.get(slot++),
      shape: shape.map((size) => size ?? this.get(slot++)),
    }));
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
