// How the interpreter holds the dialect's values. A pointer is its address, a bigint, and `undef` counts as poison.
import { stringToBytes } from "../../ir/spelling.ts";
import {
  ArrayAttr,
  type Attribute,
  asScalar,
  ComplexType,
  checkedElementCount,
  type Data,
  DialectData,
  dataOfAttribute,
  elementOf,
  encodeFloat,
  FloatType,
  normalizer,
  poison,
  range,
  type Scalar,
  ShapedData,
  StringAttr,
  splitComplex,
  type Type,
  VectorType,
} from "../kit.ts";
import { poisonAttr, undefAttr, zeroAttr } from "./attributes.ts";
import { type AggregateType, isAggregate, memberCount, memberType } from "./types.ts";

/** A struct or an array. */
export const aggregateOf = (members: readonly Data[]): Data => new DialectData(members);

/** The members of a struct or an array, which may be poison as a whole. */
export function membersOf(data: Data, type: AggregateType): readonly Data[] {
  if (data instanceof DialectData) return data.content as readonly Data[];
  return new Array<Data>(checkedElementCount([memberCount(type)])).fill(poison);
}

/** The lanes of a vector, which may be poison as a whole. */
export function lanesIn(data: Data, type: VectorType): Scalar[] {
  return Array.from(data instanceof ShapedData ? data.elements : ShapedData.filled(type.shape, poison).elements);
}

export const vectorOfLanes = (lanes: readonly Scalar[]): ShapedData => new ShapedData([lanes.length], lanes);

/** A value of `type` whose numbers `next` gives in order. */
export function dataOfNumbers(type: Type, next: (scalar: Type) => Scalar): Data {
  if (isAggregate(type))
    return aggregateOf(
      range(checkedElementCount([memberCount(type)])).map((i) => dataOfNumbers(memberType(type, i), next)),
    );
  return type instanceof VectorType ? ShapedData.generate(type.shape, () => next(type.element)) : next(type);
}

/** The numbers of a value, in order. */
export function numbersOf(data: Data, type: Type): Scalar[] {
  if (isAggregate(type)) return membersOf(data, type).flatMap((member, i) => numbersOf(member, memberType(type, i)));
  return type instanceof VectorType ? lanesIn(data, type) : [asScalar(data)];
}

export const zeroOf = (type: Type): Data => dataOfNumbers(type, (scalar) => (scalar instanceof FloatType ? 0 : 0n));

/** What a constant or a global's initial value holds, as a value of `type`. */
export function dataOfConstant(value: Attribute, type: Type): Data {
  if (value === zeroAttr) return zeroOf(type);
  if (value === undefAttr || value === poisonAttr) return poison;
  if (value instanceof ArrayAttr && isAggregate(type))
    return aggregateOf(value.items.map((item, i) => dataOfConstant(item, memberType(type, i))));
  if (value instanceof StringAttr)
    return aggregateOf(Array.from(stringToBytes(value.value), (byte) => BigInt.asIntN(8, BigInt(byte))));
  const data = dataOfAttribute(value);
  const given = value.type && elementOf(value.type);
  const elements: ArrayLike<Scalar> = data instanceof ShapedData ? data.elements : [asScalar(data)];
  const numbers: ArrayLike<Scalar> =
    given instanceof ComplexType
      ? Array.from(elements).flatMap((each) => splitComplex(given, each as bigint))
      : elements;
  let position = 0;
  return dataOfNumbers(type, (scalar) => {
    const number = numbers[position++ % numbers.length];
    // A float of a type that LLVM lacks stands for its bits.
    const isBits = given instanceof FloatType && !(scalar instanceof FloatType);
    return normalizer(scalar)(isBits ? encodeFloat(given.format, number as number) : number);
  });
}

/** `data`, with zero for whatever in it is poison. */
export function frozen(data: Data, type: Type): Data {
  if (data === poison) return zeroOf(type);
  if (isAggregate(type))
    return aggregateOf(membersOf(data, type).map((member, i) => frozen(member, memberType(type, i))));
  if (!(type instanceof VectorType)) return data;
  return vectorOfLanes(lanesIn(data, type).map((lane) => asScalar(frozen(lane, type.element))));
}
