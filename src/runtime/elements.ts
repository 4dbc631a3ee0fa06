import { RuntimeError } from "./errors.ts";

export type ElementArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array;

export interface ElementArrayClass {
  new (length: number): ElementArray;
  new (buffer: ArrayBuffer, byteOffset?: number, length?: number): ElementArray;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

/** A tensor in JavaScript's memory, in row-major order. */
export interface TensorData {
  /** The MLIR element type, such as "f32" or "i64". */
  readonly type: string;
  readonly shape: readonly number[];
  /** `i1` is 0 or 1 in a Uint8Array, narrow integers take the next wider array, and narrow floats are their bits.
   * A complex element is its real part and then its imaginary part. */
  readonly data: ElementArray;
}

const SIGNED = [Int8Array, Int16Array, Int32Array, BigInt64Array];
const UNSIGNED = [Uint8Array, Uint16Array, Uint32Array, BigUint64Array];
/** It grows by each other type that is asked about. */
const KNOWN = new Map<string, ElementArrayClass>([
  ["f32", Float32Array],
  ["f64", Float64Array],
  ["i1", Uint8Array],
  ["index", BigInt64Array],
]);

/** The type of each number in a tensor's array: a complex element is two, its real and its imaginary part. */
export const partOf = (type: string): string =>
  type.startsWith("complex<") ? type.slice("complex<".length, -1) : type;

/** The typed array that holds elements of an MLIR type. */
export function arrayClassOf(type: string): ElementArrayClass {
  const known = KNOWN.get(type);
  if (known) return known;
  const [, kind, width] = /^(s?i|ui|[bt]?f)([1-9]\d*)(E\w+)?$/.exec(partOf(type)) ?? [];
  const size = [8, 16, 32, 64].findIndex((bits) => Number(width) <= bits);
  const arrayClass = KNOWN.get(partOf(type)) ?? (kind === "i" || kind === "si" ? SIGNED : UNSIGNED)[size];
  if (!arrayClass) throw new RuntimeError(`'${type}' is not an element type that a tensor can have here`);
  KNOWN.set(type, arrayClass);
  return arrayClass;
}

/** In a module's memory, a narrow integer takes only the low bits of its element. Changes `data` in place. */
export function signExtended(type: string, data: ElementArray): ElementArray {
  const width = Number(/^s?i(\d+)$/.exec(type)?.[1]);
  if (width > 1 && width < 8 * data.BYTES_PER_ELEMENT)
    for (let i = 0; i < data.length; i++) {
      const value = BigInt.asIntN(width, BigInt(data[i]));
      data[i] = data.BYTES_PER_ELEMENT === 8 ? value : Number(value);
    }
  return data;
}

export function elementCount(shape: readonly number[]): number {
  let count = 1;
  for (const size of shape) count *= size;
  return count;
}

/** The length of a tensor's array. */
export function numberCount({ type, shape }: Pick<TensorData, "type" | "shape">): number {
  return elementCount(shape) * (partOf(type) === type ? 1 : 2);
}

export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** `2x?xf32`, where null is a dynamic size. */
export function spellTensorType({ shape, type }: { shape: readonly (number | null)[]; type: string }): string {
  return [...shape.map((size) => size ?? "?"), type].join("x");
}

/** The shortest digits that read back as the same element. */
export function spellElement(value: number | bigint, type: string): string {
  if (typeof value === "bigint" || partOf(type) === "f64" || Number.isInteger(value))
    return Object.is(value, -0) ? "-0" : String(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NAN" : value < 0 ? "-INF" : "INF";
  let digits = 1;
  while (Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return String(Number(value.toPrecision(digits)));
}
