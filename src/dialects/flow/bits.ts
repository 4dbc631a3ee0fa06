import {
  ComplexType,
  checkedElementCount,
  DialectAttr,
  decodeFloat,
  encodeFloat,
  FloatType,
  i1,
  isNumberType,
  normalizer,
  poison,
  type Scalar,
  ShapedData,
  type TensorType,
  type Type,
  UndefinedBehavior,
  type Verdict,
} from "../kit.ts";

const PACKED = DialectAttr.get("iree_encoding", "packed_storage");

/** How many bits IREE stores each element in. A boolean takes a byte, unless the tensor says that they are packed. */
export function storedWidth({ element, encoding }: TensorType): number {
  if (element === i1 && encoding !== PACKED) return 8;
  const part = element instanceof ComplexType ? element.part : element;
  return (isNumberType(part) ? part.width : 0) * (part === element ? 1 : 2);
}

export function verifySameSize(from: TensorType, to: TensorType): Verdict {
  const isOpaque = [from, to].some((type) => storedWidth(type) === 0);
  if (isOpaque && from.element !== to.element) return "can change only between types of numbers";
  const bitsIn = (type: TensorType): number => type.elementCount * storedWidth(type);
  return from.isStatic && to.isStatic && bitsIn(from) !== bitsIn(to) && `'${from}' and '${to}' differ in size`;
}

function bitsOf(element: Type, value: number | bigint): bigint {
  if (element instanceof FloatType) return encodeFloat(element.format, Number(value));
  // A complex number is held as its bits already.
  return isNumberType(element) ? BigInt.asUintN(element.width, BigInt(value)) : BigInt(value);
}

/** The bits of `data`, lowest first, as the elements of another type and shape. */
export function reinterpret(data: ShapedData, from: TensorType, to: TensorType, shape: readonly number[]): ShapedData {
  const [fromWidth, toWidth] = [from, to].map(storedWidth);
  if (data.elements.length * fromWidth !== checkedElementCount(shape) * toWidth)
    throw new UndefinedBehavior(`the shapes [${data.shape.join(", ")}] and [${shape.join(", ")}] differ in size`);
  if (from.element === to.element && fromWidth === toWidth) return new ShapedData(shape, data.elements);
  const wrap = normalizer(to.element);
  return ShapedData.generate(shape, (_, position): Scalar => {
    const start = position * toWidth;
    const first = Math.floor(start / fromWidth);
    let joined = 0n;
    for (let at = Math.floor((start + toWidth - 1) / fromWidth); at >= first; at--) {
      const part = data.elements[at];
      if (part === poison) return poison;
      joined = (joined << BigInt(fromWidth)) | bitsOf(from.element, part);
    }
    const bits = BigInt.asUintN(toWidth, joined >> BigInt(start % fromWidth));
    return to.element instanceof FloatType ? decodeFloat(to.element.format, bits) : wrap(bits);
  });
}
