import { wrapInteger } from "../ir/attributes.ts";
import { joinComplex, splitComplex } from "../ir/complex-bits.ts";
import { type Data, MemRefData, poison, type Scalar, ShapedData } from "../ir/data.ts";
import { decodeNumbers, encodeNumbers, storageBytes } from "../ir/elements.ts";
import { decodeFloat, encodeFloat } from "../ir/float-formats.ts";
import {
  ComplexType,
  elementOf,
  FloatType,
  IntegerType,
  MemRefType,
  type NumberType,
  RankedType,
  type Type,
} from "../ir/types.ts";
import { arrayClassOf, bytesOf, signExtended, type TensorData } from "../runtime/elements.ts";

/** The type whose dense attributes lay `element` out as the runtime does: in 1, 2, 4 or 8 bytes. */
function paddedType(element: NumberType): NumberType {
  const bytes = arrayClassOf(String(element)).BYTES_PER_ELEMENT;
  return bytes === storageBytes(element) ? element : IntegerType.get(8 * bytes);
}

/** A tensor of the runtime as the interpreter's value of `type`. */
export function dataOfTensor({ shape, data }: TensorData, type: Type): Data {
  const whole = elementOf(type);
  const element = (whole instanceof ComplexType ? whole.part : whole) as NumberType;
  const padded = paddedType(element);
  const stored = decodeNumbers(padded, bytesOf(data));
  const unpad = (bits: number | bigint): number | bigint =>
    element instanceof FloatType ? decodeFloat(element.format, BigInt(bits)) : wrapInteger(element, BigInt(bits));
  const numbers = padded instanceof FloatType ? stored : Array.from(stored, unpad);
  const elements = whole instanceof ComplexType ? joinComplex(whole, numbers) : numbers;
  const shaped = new ShapedData(shape, elements);
  return type instanceof MemRefType ? MemRefData.holding(shaped) : type instanceof RankedType ? shaped : elements[0];
}

/** The interpreter's number, tensor, vector or memref as a shape and elements. */
export function elementsOfData(data: Data): ShapedData {
  if (data instanceof MemRefData) return data.snapshot();
  return data instanceof ShapedData ? data : new ShapedData([], [data as Scalar]);
}

/** Complex numbers as real ones, with a last dimension for the two parts. */
export function withParts(data: Data, type: ComplexType): ShapedData {
  const { shape, elements } = elementsOfData(data);
  const partsOf = (bits: Scalar): Scalar[] => (bits === poison ? [poison, poison] : splitComplex(type, BigInt(bits)));
  return new ShapedData([...shape, 2], Array.from(elements).flatMap(partsOf));
}

/** The interpreter's value of `type` as a tensor of the runtime. Poison becomes 0. */
export function tensorOfData(value: Data, type: Type): TensorData {
  const whole = elementOf(type);
  const element = (whole instanceof ComplexType ? whole.part : whole) as NumberType;
  const { shape, elements } = elementsOfData(whole instanceof ComplexType ? withParts(value, whole) : value);
  const padded = paddedType(element);
  const pad = (number: number | bigint): number | bigint =>
    element instanceof FloatType && padded !== element ? encodeFloat(element.format, Number(number)) : number;
  const bytes = encodeNumbers(
    padded,
    Array.from(elements, (each) => (each === poison ? 0 : pad(each))),
  );
  return {
    type: String(whole),
    shape: whole === element ? shape : shape.slice(0, -1),
    data: signExtended(String(element), new (arrayClassOf(String(element)))(bytes.buffer as ArrayBuffer)),
  };
}
