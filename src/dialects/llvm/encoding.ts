// Numbers and vectors as bits, which is what `bitcast` and memory see.
import {
  asScalar,
  type Data,
  decodeFloat,
  elementOf,
  encodeFloat,
  FloatType,
  poison,
  range,
  type Scalar,
  type Type,
  VectorType,
} from "../kit.ts";
import { widthInBits } from "./layout.ts";
import { lanesIn, vectorOfLanes } from "./values.ts";

export interface Bits {
  readonly value: bigint;
  /** The bits that are poison. */
  readonly unknown: bigint;
}

/** The first lane has the lowest bits. */
export function bitsOf(data: Data, type: Type): Bits {
  const element = elementOf(type);
  const width = widthInBits(element);
  let value = 0n;
  let unknown = 0n;
  for (const [i, lane] of (type instanceof VectorType ? lanesIn(data, type) : [asScalar(data)]).entries()) {
    const shift = BigInt(i * width);
    if (lane === poison) unknown |= BigInt.asUintN(width, -1n) << shift;
    else if (element instanceof FloatType) value |= encodeFloat(element.format, lane as number) << shift;
    else value |= BigInt.asUintN(width, lane as bigint) << shift;
  }
  return { value, unknown };
}

export function dataOfBits({ value, unknown }: Bits, type: Type): Data {
  const element = elementOf(type);
  const width = widthInBits(element);
  const laneAt = (i: number): Scalar => {
    const shift = BigInt(i * width);
    if (BigInt.asUintN(width, unknown >> shift) !== 0n) return poison;
    return element instanceof FloatType
      ? decodeFloat(element.format, BigInt.asUintN(width, value >> shift))
      : BigInt.asIntN(width, value >> shift);
  };
  return type instanceof VectorType ? vectorOfLanes(range(type.elementCount).map(laneAt)) : laneAt(0);
}

export const reinterpret = (data: Data, from: Type, to: Type): Data => dataOfBits(bitsOf(data, from), to);
