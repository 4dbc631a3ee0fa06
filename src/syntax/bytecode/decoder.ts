import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import { FileLocation } from "../../ir/location.ts";
import type { Source } from "../../ir/source.ts";
import { isAlignment } from "../file-metadata.ts";
import { PADDING } from "./encoding.ts";

/** Reads the primitives of bytecode from a range of a source. */
export class Decoder {
  constructor(
    readonly source: Source,
    public offset: number,
    readonly end: number,
  ) {}

  get atEnd(): boolean {
    return this.offset >= this.end;
  }

  /** Stops at bytecode that may be well formed, but cannot be used. */
  refuse(message: string): never {
    throw new DiagnosticError(errorAt(new FileLocation({ file: this.source.name, line: 0, column: 0 }), message));
  }

  fail(message: string): never {
    return this.refuse(`invalid bytecode at byte ${this.offset}: ${message}`);
  }

  /** Another decoder of what remains. */
  rest(): Decoder {
    return new Decoder(this.source, this.offset, this.end);
  }

  /** Skips `length` bytes, and gives where they begin. */
  private skip(length: number): number {
    const start = this.offset;
    if (length > this.end - start) this.fail(`expected ${length} more bytes, but only ${this.end - start} remain`);
    this.offset += length;
    return start;
  }

  byte(): number {
    return this.source.bytes[this.skip(1)];
  }

  /** A view, not a copy. */
  bytes(length: number): Uint8Array {
    return this.source.bytes.subarray(this.skip(length), this.offset);
  }

  /** A decoder of the next `length` bytes. */
  part(length: number): Decoder {
    return new Decoder(this.source, this.skip(length), this.offset);
  }

  /** The trailing zeros of the first byte say how many bytes follow. */
  bigNumber(): bigint {
    const first = this.byte();
    const more = first === 0 ? 8 : 31 - Math.clz32(first & -first);
    const rest = this.bytes(more).reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
    return first === 0 ? rest : ((rest << 8n) | BigInt(first)) >> BigInt(more + 1);
  }

  number(): number {
    const first = this.byte();
    if (first & 1) return first >> 1;
    if (first & 2) return (first >> 2) | (this.byte() << 6);
    if (first & 4) return (first >> 3) | (this.byte() << 5) | (this.byte() << 13);
    this.offset--;
    const value = Number(this.bigNumber());
    return Number.isSafeInteger(value) ? value : this.fail("a number is too large");
  }

  signed(): bigint {
    const zigzag = this.bigNumber();
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  /** A number whose lowest bit is a flag. */
  flagged(): [value: number, flag: boolean] {
    const both = this.number();
    return [Math.floor(both / 2), both % 2 === 1];
  }

  /** Checks that `count` things of a byte or more can follow, before anything is allocated for them. */
  count(count: number = this.number()): number {
    return count > this.end - this.offset ? this.fail(`a count of ${count} is more than the data can hold`) : count;
  }

  list<T>(item: () => T, count?: number): T[] {
    const items = new Array<T>(this.count(count));
    for (let i = 0; i < items.length; i++) items[i] = item();
    return items;
  }

  /** The item of `table` at an index. */
  pick<T>(table: readonly T[], what: string, index: number = this.number()): T {
    return index < table.length ? table[index] : this.fail(`invalid ${what} index: ${index}`);
  }

  /** The bytes before the next zero. */
  terminated(): Uint8Array {
    const length = this.source.bytes.subarray(this.offset, this.end).indexOf(0);
    return length < 0 ? this.fail("a string has no end") : this.bytes(length + 1).subarray(0, length);
  }

  align(alignment: number): void {
    if (!isAlignment(alignment)) this.fail(`an alignment of ${alignment} is no power of two`);
    while (this.offset % alignment !== 0) if (this.byte() !== PADDING) this.fail("expected padding");
  }

  section(): [id: number, content: Decoder] {
    const header = this.byte();
    const length = this.number();
    if (header & 0x80) this.align(this.number());
    return [header & 0x7f, this.part(length)];
  }
}
