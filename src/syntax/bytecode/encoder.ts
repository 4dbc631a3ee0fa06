import { PADDING } from "./encoding.ts";

const FIRST_CHUNK = 64;
const LARGEST_CHUNK = 1 << 16;
/** Longer data is referred to, not copied. */
const LONGEST_COPIED = 1 << 10;

/** Collects the primitives of bytecode. */
export class Encoder {
  private readonly done: Uint8Array[] = [];
  private doneSize = 0;
  private buffer = new Uint8Array(FIRST_CHUNK);
  private length = 0;
  /** What the position of the first byte must be a multiple of. */
  private alignment = 1;

  get size(): number {
    return this.doneSize + this.length;
  }

  /** Everything so far. */
  chunks(): readonly Uint8Array[] {
    if (this.length > 0) this.done.push(this.buffer.subarray(0, this.length));
    this.doneSize += this.length;
    this.buffer = this.buffer.subarray(this.length);
    this.length = 0;
    return this.done;
  }

  byte(value: number): void {
    if (this.length === this.buffer.length) {
      this.chunks();
      this.buffer = new Uint8Array(Math.min(LARGEST_CHUNK, 4 * this.buffer.buffer.byteLength));
    }
    this.buffer[this.length++] = value;
  }

  bytes(bytes: Uint8Array): void {
    if (bytes.length <= LONGEST_COPIED) {
      for (let i = 0; i < bytes.length; i++) this.byte(bytes[i]);
      return;
    }
    this.chunks();
    this.done.push(bytes);
    this.doneSize += bytes.length;
  }

  terminated(bytes: Uint8Array): void {
    this.bytes(bytes);
    this.byte(0);
  }

  blob(bytes: Uint8Array): void {
    this.number(bytes.length);
    this.bytes(bytes);
  }

  bigNumber(value: bigint): void {
    let size = 1;
    while (size <= 8 && value >> BigInt(7 * size)) size++;
    let bits = size > 8 ? value << 8n : ((value << 1n) | 1n) << BigInt(size - 1);
    for (let i = 0; i < size; i++, bits >>= 8n) this.byte(Number(bits & 0xffn));
  }

  number(value: number): void {
    if (value >= 1 << 21) {
      this.bigNumber(BigInt(value));
      return;
    }
    const size = value < 1 << 7 ? 1 : value < 1 << 14 ? 2 : 3;
    const bits = ((value << 1) | 1) << (size - 1);
    for (let i = 0; i < size; i++) this.byte(bits >> (8 * i));
  }

  /** Takes the low 64 bits of `value`. */
  signed(value: bigint): void {
    const word = BigInt.asIntN(64, value);
    this.bigNumber((word << 1n) ^ (word >> 63n));
  }

  flagged(value: number, flag: boolean): void {
    this.number(2 * value + Number(flag));
  }

  list<T>(items: readonly T[], write: (item: T) => void): void {
    this.number(items.length);
    for (const item of items) write(item);
  }

  align(alignment: number): void {
    this.alignment = Math.max(this.alignment, alignment);
    while (this.size % alignment !== 0) this.byte(PADDING);
  }

  append(other: Encoder): void {
    for (const chunk of other.chunks()) this.bytes(chunk);
  }

  section(id: number, content: Encoder): void {
    this.byte(content.alignment > 1 ? id | 0x80 : id);
    this.number(content.size);
    if (content.alignment > 1) {
      this.number(content.alignment);
      this.align(content.alignment);
    }
    this.append(content);
  }
}
