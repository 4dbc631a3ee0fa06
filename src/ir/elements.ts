import { type DeferredBytes, materialized } from "../runtime/deferred-bytes.ts";
import { Attribute, FloatAttr, IntegerAttr, type NumberAttr, wrapInteger } from "./attributes.ts";
import { decodeFloat, encodeFloat } from "./float-formats.ts";
import { Pool } from "./interned.ts";
import { keywordOrString } from "./spelling.ts";
import {
  ComplexType,
  FloatType,
  f32,
  f64,
  IntegerType,
  isNumberType,
  type NumberType,
  type RankedType,
  type Type,
} from "./types.ts";

/** The number type that an element is made of, or nothing if elements of this type are not stored as bytes. */
export function storedPartType(element: Type): NumberType | undefined {
  const part = element instanceof ComplexType ? element.part : element;
  return isNumberType(part) ? part : undefined;
}

/** Each number takes whole bytes, little-endian: `i1` and `i4` take one each. */
export function storageBytes(type: NumberType): number {
  return Math.ceil(type.width / 8);
}

export function elementBytes(element: Type): number {
  const part = storedPartType(element);
  return part ? storageBytes(part) * (element instanceof ComplexType ? 2 : 1) : 0;
}

export function readBits(bytes: Uint8Array, type: NumberType, position: number): bigint {
  const size = storageBytes(type);
  let bits = 0n;
  for (let i = size - 1; i >= 0; i--) bits = (bits << 8n) | BigInt(bytes[position * size + i]);
  return BigInt.asUintN(type.width, bits);
}

export function writeBits(bytes: Uint8Array, type: NumberType, position: number, value: bigint): void {
  const size = storageBytes(type);
  let bits = BigInt.asUintN(type.width, value);
  for (let i = 0; i < size; i++, bits >>= 8n) bytes[position * size + i] = Number(bits & 0xffn);
}

export function numberFromBits(type: NumberType, bits: bigint): NumberAttr {
  return type instanceof FloatType ? FloatAttr.fromBits(type, bits) : IntegerAttr.get(type, bits);
}

export function bitsOfNumber(attribute: NumberAttr): bigint {
  return attribute instanceof FloatAttr ? attribute.bits : BigInt.asUintN(attribute.type.width, attribute.value);
}

/** `bytes`, copied only if typed arrays could not view them where they are. */
export function aligned(bytes: Uint8Array, alignment: number): Uint8Array {
  return bytes.byteOffset % alignment === 0 ? bytes : new Uint8Array(bytes);
}

/** The numbers in `bytes`. Floats of 32 and 64 bits are a view, not a copy. */
export function decodeNumbers(type: NumberType, bytes: Uint8Array): ArrayLike<number | bigint> {
  const count = bytes.length / storageBytes(type);
  if (type === f32 || type === f64) {
    const { buffer, byteOffset } = aligned(bytes, type.width / 8);
    return new (type === f32 ? Float32Array : Float64Array)(buffer as ArrayBuffer, byteOffset, count);
  }
  return Array.from({ length: count }, (_, i) => {
    const bits = readBits(bytes, type, i);
    return type instanceof FloatType ? decodeFloat(type.format, bits) : wrapInteger(type, bits);
  });
}

export function encodeNumbers(type: NumberType, values: ArrayLike<number | bigint>): Uint8Array {
  if (type === f32) return new Uint8Array(Float32Array.from(values, Number).buffer);
  const bytes = new Uint8Array(values.length * storageBytes(type));
  for (let i = 0; i < values.length; i++)
    writeBits(
      bytes,
      type,
      i,
      type instanceof FloatType ? encodeFloat(type.format, Number(values[i])) : BigInt(values[i]),
    );
  return bytes;
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  if (a.buffer === b.buffer && a.byteOffset === b.byteOffset) return true;
  let i = 0;
  if (a.length > 64 && a.byteOffset % 4 === 0 && b.byteOffset % 4 === 0) {
    const count = Math.floor(a.length / 4);
    const [wordsA, wordsB] = [a, b].map((bytes) => new Int32Array(bytes.buffer, bytes.byteOffset, count));
    for (let word = 0; word < count; word++) if (wordsA[word] !== wordsB[word]) return false;
    i = count * 4;
  }
  for (; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Reads about a thousand bytes at most, so that interning weights costs nothing. */
function sampleHash(bytes: Uint8Array): number {
  const stride = Math.floor(bytes.length / 1024) | 1;
  let hash = 0;
  for (let i = 0; i < bytes.length; i += stride) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  return hash;
}

const HEX_DIGITS = new TextEncoder().encode("0123456789ABCDEF");
const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) => HEX_DIGITS[byte >> 4] | (HEX_DIGITS[byte & 15] << 8));

/** Two upper-case ASCII digits a byte. */
export function hexDigitsOf(bytes: Uint8Array): Uint8Array {
  const pairs = new Uint16Array(bytes.length);
  const quads = new Int32Array(pairs.buffer, 0, Math.floor(bytes.length / 2));
  for (let i = 0; i < quads.length; i++) quads[i] = HEX_PAIRS[bytes[2 * i]] | (HEX_PAIRS[bytes[2 * i + 1]] << 16);
  if (bytes.length % 2 === 1) pairs[bytes.length - 1] = HEX_PAIRS[bytes[bytes.length - 1]];
  return new Uint8Array(pairs.buffer);
}

/** `[[a, b], [c, d]]` */
export function spellNested(shape: readonly number[], spellAt: (position: number) => string): string {
  let position = 0;
  const spellFrom = (depth: number): string =>
    depth === shape.length
      ? spellAt(position++)
      : `[${Array.from({ length: shape[depth] }, () => spellFrom(depth + 1)).join(", ")}]`;
  return spellFrom(0);
}

/** A constant with a static shape. */
export abstract class ElementsAttr extends Attribute {
  protected constructor(override readonly type: RankedType) {
    super();
  }
}

const isBoolean = (type: Type): boolean => type instanceof IntegerType && type.width === 1;

const MAX_ELEMENTS_AS_TEXT = 100;

/** `dense<...>` of integers, floats or complex numbers. */
export class DenseElementsAttr extends ElementsAttr {
  // Held weakly, so that weights go when their program does.
  private static readonly pool = new Map<string, WeakRef<DenseElementsAttr>[]>();
  readonly partType: NumberType;
  /** One element stands for all, and `bytes` holds only that one. */
  readonly isSplat: boolean;

  /** Keeps `bytes`, which hold every element or just one, and must not change afterwards. */
  static fromBytes(type: RankedType, bytes: Uint8Array): DenseElementsAttr {
    const size = elementBytes(type.element);
    const uniform = bytes.length > size && sameBytes(bytes.subarray(size), bytes.subarray(0, -size));
    const stored = uniform ? new Uint8Array(bytes.subarray(0, size)) : bytes;
    const key = `${type.id} ${sampleHash(stored)}`;
    const alive = DenseElementsAttr.pool.get(key)?.filter((entry) => entry.deref()) ?? [];
    for (const entry of alive) {
      const candidate = entry.deref();
      if (candidate && sameBytes(candidate.bytes, stored)) return candidate;
    }
    const attribute = new DenseElementsAttr(type, stored);
    DenseElementsAttr.pool.set(key, [...alive, new WeakRef(attribute)]);
    return attribute;
  }

  /** Elements that are only made if they are read. Unlike other attributes, it is not shared with equal ones. */
  static deferred(type: RankedType, bytes: DeferredBytes): DenseElementsAttr {
    return new DenseElementsAttr(type, bytes);
  }

  /** The inverse of `serialized`. Gives nothing if the number of bytes is wrong. */
  static fromSerialized(type: RankedType, bytes: Uint8Array): DenseElementsAttr | undefined {
    const count = type.elementCount;
    if (isBoolean(type.element)) {
      if (bytes.length === 1 && (bytes[0] === 0 || bytes[0] === 0xff))
        return DenseElementsAttr.get(type, [bytes[0] & 1]);
      // LLVM 24 gives each element a byte.
      if (bytes.length === count && count > 1)
        return DenseElementsAttr.fromBytes(
          type,
          bytes.map((byte) => byte & 1),
        );
      if (bytes.length !== Math.ceil(count / 8)) return undefined;
      return DenseElementsAttr.fromBytes(
        type,
        new Uint8Array(count).map((_, i) => (bytes[i >> 3] >> (i & 7)) & 1),
      );
    }
    const size = elementBytes(type.element);
    return bytes.length === size || bytes.length === size * count
      ? DenseElementsAttr.fromBytes(type, bytes)
      : undefined;
  }

  /** From every element in row-major order, or just one. */
  static get(type: RankedType, values: ArrayLike<number | bigint>): DenseElementsAttr {
    return DenseElementsAttr.fromBytes(type, encodeNumbers(partTypeOf(type), values));
  }

  /** As `get`, but exact for NaN payloads and for floats wider than 64 bits. */
  static fromAttributes(type: RankedType, items: readonly NumberAttr[]): DenseElementsAttr {
    const part = partTypeOf(type);
    const bytes = new Uint8Array(items.length * storageBytes(part));
    for (const [position, item] of items.entries()) writeBits(bytes, part, position, bitsOfNumber(item));
    return DenseElementsAttr.fromBytes(type, bytes);
  }

  private constructor(
    type: RankedType,
    private held: Uint8Array | DeferredBytes,
  ) {
    super(type);
    this.partType = partTypeOf(type);
    this.isSplat = held.length === elementBytes(type.element);
  }

  get bytes(): Uint8Array {
    if (!(this.held instanceof Uint8Array)) this.held = materialized(this.held);
    return this.held;
  }

  /** As `bytes`, without making those that are deferred. */
  get contents(): Uint8Array | DeferredBytes {
    return this.held;
  }

  /** The element at a row-major position. Complex numbers have no attribute of their own: see `part`. */
  at(position: number): NumberAttr | undefined {
    return this.type.element === this.partType ? this.part(this.isSplat ? 0 : position) : undefined;
  }

  /** The stored number at `position`, where a complex element counts as two. */
  part(position: number): NumberAttr {
    return numberFromBits(this.partType, readBits(this.bytes, this.partType, position));
  }

  get splatValue(): NumberAttr | undefined {
    return this.isSplat ? this.at(0) : undefined;
  }

  /** The stored numbers: just one for a splat. */
  get stored(): ArrayLike<number | bigint> {
    return decodeNumbers(this.partType, this.bytes);
  }

  /** The same elements in another shape. A splat may also change its element count. */
  reshape(type: RankedType): DenseElementsAttr {
    return DenseElementsAttr.fromBytes(type, this.bytes);
  }

  /** Whether there are more than `limit` elements to list, so that the text form is hex. */
  isSpelledInHex(limit: number = MAX_ELEMENTS_AS_TEXT): boolean {
    return !this.isSplat && this.type.elementCount > limit;
  }

  /** The bytes as hex strings and bytecode hold them: there, `i1` takes one bit. */
  get serialized(): Uint8Array {
    if (!isBoolean(this.type.element)) return this.bytes;
    if (this.isSplat) return Uint8Array.of(this.bytes[0] ? 0xff : 0);
    const packed = new Uint8Array(Math.ceil(this.bytes.length / 8));
    for (let i = 0; i < this.bytes.length; i++) packed[i >> 3] |= this.bytes[i] << (i & 7);
    return packed;
  }

  /** What stands between the angle brackets. */
  spellElements(hexAbove?: number): string {
    if (this.isSpelledInHex(hexAbove)) return `"0x${new TextDecoder().decode(hexDigitsOf(this.serialized))}"`;
    const spellPart = (i: number): string =>
      this.partType.width === 1 ? String(this.bytes[i] !== 0) : this.part(i).spellValue();
    const spellAt = (i: number): string =>
      this.type.element === this.partType ? spellPart(i) : `(${spellPart(2 * i)},${spellPart(2 * i + 1)})`;
    if (this.isSplat) return spellAt(0);
    return this.type.elementCount === 0 ? "" : spellNested(this.type.shape, spellAt);
  }

  spellValue(): string {
    return `dense<${this.spellElements()}>`;
  }
}

function partTypeOf(type: RankedType): NumberType {
  const part = storedPartType(type.element);
  if (!part) throw new TypeError(`${type} does not hold numbers`);
  return part;
}

/** A named blob from the file's `dialect_resources`. It has no bytes if the file leaves them out. */
export class Resource {
  private static count = 0;
  readonly id: number = Resource.count++;

  constructor(
    readonly name: string,
    public bytes?: Uint8Array,
    public alignment = 1,
  ) {}

  /** Its attributes live as long as it does. */
  readonly attributes: Pool<DenseResourceAttr, Type> = new Pool();
}

/** `dense_resource<name>` */
export class DenseResourceAttr extends ElementsAttr {
  static get(type: RankedType, resource: Resource): DenseResourceAttr {
    return resource.attributes.get(type, () => new DenseResourceAttr(type, resource));
  }

  private constructor(
    type: RankedType,
    readonly resource: Resource,
  ) {
    super(type);
  }

  /** The same elements as a `dense` attribute, if the blob is there and has the right size. */
  toDense(): DenseElementsAttr | undefined {
    const { bytes } = this.resource;
    const size = elementBytes(this.type.element);
    if (size === 0 || bytes?.length !== size * this.type.elementCount) return undefined;
    return DenseElementsAttr.fromBytes(this.type, bytes);
  }

  spellValue(): string {
    return `dense_resource<${keywordOrString(this.resource.name)}>`;
  }
}
