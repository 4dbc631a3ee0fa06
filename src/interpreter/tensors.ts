import { wrapInteger } from "../ir/attributes.ts";
import { type Data, MemRefData, poison, type Scalar, ShapedData } from "../ir/data.ts";
import { decodeNumbers, encodeNumbers, storageBytes } from "../ir/elements.ts";
import { decodeFloat, encodeFloat } from "../ir/float-formats.ts";
import { elementOf, FloatType, IntegerType, MemRefType, type NumberType, RankedType, type Type } from "../ir/types.ts";
import { arrayClassOf, bytesOf, signExtended, type TensorData } from "../runtime/elements.ts";

/** The type whose dense attributes lay `element` out as the runtime does: in 1, 2, 4 or 8 bytes. */
function paddedType(element: NumberType): NumberType {
  const bytes = arrayClassOf(String(element)).BYTES_PER_ELEMENT;
  return bytes === storageBytes(element) ? element : IntegerType.get(8 * bytes);
}

/** A tensor of the runtime as the interpreter's value of `type`. */
export function dataOfTensor({ shape, data }: TensorData, type: Type): Data {
  const element = elementOf(type) as NumberType;
  const padded = paddedType(element);
  const stored = decodeNumbers(padded, bytesOf(data));
  const unpad = (bits: number | bigint): Scalar =>
    element instanceof FloatType ? decodeFloat(element.format, BigInt(bits)) : wrapInteger(element, BigInt(bits));
  const elements = padded instanceof FloatType ? stored : Array.from(stored, unpad);
  const shaped = new ShapedData(shape, elements);
  return type instanceof MemRefType ? MemRefData.holding(shaped) : type instanceof RankedType ? shaped : elements[0];
}

/** The interpreter's number, tensor, vector or memref as a shape and elements. */
export function elementsOfData(data: Data): ShapedData {
  if (data instanceof MemRefData) return data.snapshot();
  return data instanceof ShapedData ? data : new ShapedData([], [data as Scalar]);
}

/** The interpreter's value of `type` as a tensor of the runtime. Poison becomes 0. */
export function tensorOfData(value: Data, type: Type): TensorData {
  const element = elementOf(type) as NumberType;
  const { shape, elements } = elementsOfData(value);
  const padded = paddedType(element);
  const pad = (number: number | bigint): number | bigint =>
    element instanceof FloatType && padded !== element ? encodeFloat(element.format, Number(number)) : number;
  const bytes = encodeNumbers(
    padded,
    Array.from(elements, (each) => (each === poison ? 0 : pad(each))),
  );
  return {
    type: String(element),
    shape,
    data: signExtended(String(element), new (arrayClassOf(String(element)))(bytes.buffer as ArrayBuffer)),
  };
}
