import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

const utf8 = new TextDecoder();

/** A protobuf message, split into fields that stay views of the file until they are asked for. Bad bytes throw. */
export class Message {
  /** For each field, the bytes of each occurrence, without a length. Packed and unpacked lists then read alike. */
  private readonly fields = new Map<number, Uint8Array[]>();

  constructor(bytes: Uint8Array) {
    for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) {
      const [field, wireType] = reader.tag();
      const occurrences = this.fields.get(field) ?? [];
      occurrences.push(wireType === WireType.LengthDelimited ? reader.bytes() : reader.skip(wireType, field));
      this.fields.set(field, occurrences);
    }
  }

  has(field: number): boolean {
    return this.fields.has(field);
  }

  chunks(field: number): readonly Uint8Array[] {
    return this.fields.get(field) ?? [];
  }

  messages(field: number): Message[] {
    return this.chunks(field).map((bytes) => new Message(bytes));
  }

  message(field: number): Message | undefined {
    return this.messages(field).at(-1);
  }

  strings(field: number): string[] {
    return this.chunks(field).map((bytes) => utf8.decode(bytes));
  }

  string(field: number): string {
    return this.strings(field).at(-1) ?? "";
  }

  private numbers<T>(field: number, read: (reader: BinaryReader) => T): T[] {
    const numbers: T[] = [];
    for (const bytes of this.chunks(field))
      for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) numbers.push(read(reader));
    return numbers;
  }

  integers(field: number): bigint[] {
    return this.numbers(field, (reader) => BigInt(reader.int64()));
  }

  integer(field: number): number {
    return Number(this.integers(field).at(-1) ?? 0);
  }

  int32s(field: number): number[] {
    return this.numbers(field, (reader) => reader.int32());
  }

  floats(field: number): number[] {
    return this.numbers(field, (reader) => reader.float());
  }

  doubles(field: number): number[] {
    return this.numbers(field, (reader) => reader.double());
  }
}
