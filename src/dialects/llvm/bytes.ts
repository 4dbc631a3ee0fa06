import {
  checkedElementCount,
  type Data,
  f32,
  f64,
  i8,
  i32,
  i64,
  poison,
  range,
  type Storage,
  type Type,
} from "../kit.ts";
import { bitsOf, dataOfBits } from "./encoding.ts";
import { layoutOf, offsetOfMember } from "./layout.ts";
import { isAggregate, memberCount, memberType, ptr } from "./types.ts";
import { aggregateOf, membersOf } from "./values.ts";

/** Memory that holds values of any type at any offset. The caller checks the bounds. */
export interface Bytes {
  readonly size: number;
  load(offset: number, type: Type): Data;
  store(offset: number, type: Type, data: Data): void;
  /** A copy of some bytes. */
  slice(offset: number, size: number): RawBytes;
  overwrite(offset: number, source: RawBytes): void;
}

export type Lifetime = "heap" | "stack" | "static";

interface Access {
  get(view: DataView, offset: number): Data;
  set(view: DataView, offset: number, data: number | bigint): void;
}

const words: Access = {
  get: (view, offset) => view.getBigInt64(offset, true),
  set: (view, offset, data: bigint) => view.setBigInt64(offset, data, true),
};

/** A shorter way for the types that nearly every access has. */
const DIRECT = new Map<Type, Access>([
  [i64, words],
  [ptr, words],
  [
    i32,
    {
      get: (view, at): Data => BigInt(view.getInt32(at, true)),
      set: (view, at, x): void => view.setInt32(at, Number(x), true),
    },
  ],
  [
    f32,
    {
      get: (view, at): Data => view.getFloat32(at, true),
      set: (view, at, x: number): void => view.setFloat32(at, x, true),
    },
  ],
  [
    f64,
    {
      get: (view, at): Data => view.getFloat64(at, true),
      set: (view, at, x: number): void => view.setFloat64(at, x, true),
    },
  ],
]);

/** What `malloc`, `alloca` and globals give. A byte that was never written is poison. To a memref it is a buffer of `i8`. */
export class RawBytes implements Bytes, Storage {
  isFreed = false;
  /** The type of what was last stored or copied here. */
  storedType: Type | undefined;
  private readonly view: DataView;
  private readonly isKnown: Uint8Array;

  constructor(
    readonly size: number,
    readonly lifetime: Lifetime = "static",
  ) {
    this.view = new DataView(new ArrayBuffer(checkedElementCount([size])));
    this.isKnown = new Uint8Array(size);
  }

  read(position: number): Data {
    return this.load(position, i8);
  }

  write(position: number, element: Data): void {
    this.store(position, i8, element);
  }

  load(offset: number, type: Type): Data {
    if (isAggregate(type))
      return aggregateOf(
        range(memberCount(type)).map((i) => this.load(offset + offsetOfMember(type, i), memberType(type, i))),
      );
    const end = offset + layoutOf(type).storedSize;
    const direct = DIRECT.get(type);
    if (direct) {
      for (let at = offset; at < end; at++) if (!this.isKnown[at]) return poison;
      return direct.get(this.view, offset);
    }
    let value = 0n;
    let unknown = 0n;
    for (let at = end - 1; at >= offset; at--) {
      value = (value << 8n) | BigInt(this.view.getUint8(at));
      unknown = (unknown << 8n) | (this.isKnown[at] ? 0n : 0xffn);
    }
    return dataOfBits({ value, unknown }, type);
  }

  store(offset: number, type: Type, data: Data): void {
    this.encode(offset, type, data);
    this.storedType = type;
  }

  private encode(offset: number, type: Type, data: Data): void {
    if (isAggregate(type)) {
      for (const [i, member] of membersOf(data, type).entries())
        this.encode(offset + offsetOfMember(type, i), memberType(type, i), member);
      return;
    }
    const end = offset + layoutOf(type).storedSize;
    const direct = DIRECT.get(type);
    if (direct && data !== poison) {
      direct.set(this.view, offset, data as number | bigint);
      this.isKnown.fill(1, offset, end);
      return;
    }
    let { value, unknown } = bitsOf(data, type);
    for (let at = offset; at < end; at++, value >>= 8n, unknown >>= 8n) {
      this.view.setUint8(at, Number(value & 0xffn));
      this.isKnown[at] = Number((unknown & 0xffn) === 0n);
    }
  }

  private get content(): Uint8Array {
    return new Uint8Array(this.view.buffer);
  }

  slice(offset: number, size: number): RawBytes {
    const copy = new RawBytes(size);
    copy.content.set(this.content.subarray(offset, offset + size));
    copy.isKnown.set(this.isKnown.subarray(offset, offset + size));
    copy.storedType = this.storedType;
    return copy;
  }

  overwrite(offset: number, source: RawBytes): void {
    this.content.set(source.content, offset);
    this.isKnown.set(source.isKnown, offset);
    this.storedType = source.storedType ?? this.storedType;
  }

  fill(byte: number): this {
    this.content.fill(byte);
    this.isKnown.fill(1);
    return this;
  }
}
