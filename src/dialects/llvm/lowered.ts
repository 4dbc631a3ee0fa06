// A value of a builtin type, and what lowering to this dialect makes of it. With both ways known, a program means
// something at every step of its lowering, and can be compared with the program that it came from.
import {
  asScalar,
  ComplexType,
  type Data,
  type DialectData,
  elementOf,
  FloatType,
  IntegerType,
  i64,
  indexType,
  isNumberType,
  joinComplex,
  MemRefData,
  MemRefType,
  NoSemantics,
  normalizer,
  poison,
  rowMajorStrides,
  type Scalar,
  ShapedData,
  splitComplex,
  type TupleType,
  type Type,
  UndefinedBehavior,
  UnrankedMemRefType,
  VectorType,
} from "../kit.ts";
import { reinterpret } from "./encoding.ts";
import { layoutOf } from "./layout.ts";
import type { Memory } from "./memory.ts";
import {
  ArrayType,
  arrayType,
  descriptorType,
  fieldTypesOf,
  isCompatible,
  PointerType,
  StructType,
  structType,
  unrankedDescriptorType,
} from "./types.ts";
import { aggregateOf, dataOfNumbers, membersOf, numbersOf } from "./values.ts";

/** What lowering makes of `type`, with 64 bits for an index. */
export function loweredType(type: Type): Type {
  if (isCompatible(type)) return type;
  if (type === indexType) return i64;
  if (type instanceof IntegerType || type instanceof FloatType) return IntegerType.get(type.width);
  if (type instanceof ComplexType) return structType([loweredType(type.part), loweredType(type.part)]);
  if (type instanceof MemRefType) return descriptorType(type.rank);
  if (type instanceof UnrankedMemRefType) return unrankedDescriptorType();
  if (!(type instanceof VectorType)) throw new NoSemantics(`'${type}' has no form in memory`);
  const row: Type = VectorType.get([type.shape.at(-1) ?? 1], loweredType(type.element), [
    type.scalable.at(-1) ?? false,
  ]);
  return type.shape.slice(0, -1).reduceRight((inner, size) => arrayType(size, inner), row);
}

/** An integer at another width, or a float that LLVM lacks as its bits. */
function convertNumber(number: Scalar, from: Type, to: Type): Scalar {
  if (from === to) return number;
  const keepsBits = from instanceof FloatType !== to instanceof FloatType;
  return keepsBits ? asScalar(reinterpret(number, from, to)) : normalizer(to)(number);
}

function scalarOf(type: Type): Type {
  return type instanceof ArrayType ? scalarOf(type.element) : elementOf(type);
}

function descriptorOf({ storage, offset, shape, strides }: MemRefData, element: Type, memory: Memory): Data {
  const address = memory.addresses.addressOf(storage, element);
  const lists = shape.length > 0 ? [shape, strides].map((list) => aggregateOf(list.map(BigInt))) : [];
  return aggregateOf([memory.addresses.addressOfWhole(storage, element), address, BigInt(offset), ...lists]);
}

function known(data: Data): number {
  if (data === poison) throw new UndefinedBehavior("a memref's descriptor holds poison");
  return Number(data);
}

function memrefOf(descriptor: Data, type: StructType, element: Type, memory: Memory): MemRefData {
  const [, aligned, offset, ...lists] = membersOf(descriptor, type);
  const [shape = [], strides = []] = lists.map((list) => membersOf(list, type.members[3] as ArrayType).map(known));
  return new MemRefData(memory.storageAt(aligned as bigint, element), known(offset), shape, strides);
}

/** The memref that a rank and a pointer to a descriptor stand for. */
export function memRefAt([rank, address]: readonly Data[], element: Type, memory: Memory): MemRefData {
  const type = descriptorType(known(rank));
  return memrefOf(memory.load(address as bigint, type), type, element, memory);
}

/** `data` of the builtin `type`, as a value of the type `lowered`. */
export function lowerValue(data: Data, type: Type, lowered: Type, memory: Memory): Data {
  if (type === lowered || data === poison) return data;
  if (data instanceof MemRefData) {
    const element = elementOf(type);
    if (lowered instanceof PointerType) return memory.addresses.addressOf(data.storage, element);
    const descriptor = descriptorOf(data, element, memory);
    if (type instanceof MemRefType) return descriptor;
    const ranked = descriptorType(data.shape.length);
    const address = memory.allocate(layoutOf(ranked).size, "heap");
    memory.store(address, ranked, descriptor);
    return aggregateOf([BigInt(data.shape.length), address]);
  }
  if (type instanceof ComplexType) return aggregateOf(splitComplex(type, data as bigint));
  if (!isNumberType(elementOf(type))) throw new NoSemantics(`the interpreter cannot lower a value of '${type}'`);
  const numbers: ArrayLike<Scalar> = data instanceof ShapedData ? data.elements : [asScalar(data)];
  let next = 0;
  return dataOfNumbers(lowered, (scalar) => convertNumber(numbers[next++], elementOf(type), scalar));
}

/** The inverse of `lowerValue`. */
export function raiseValue(data: Data, lowered: Type, type: Type, memory: Memory): Data {
  if (type === lowered || data === poison) return data;
  if (type instanceof MemRefType && lowered instanceof PointerType)
    return new MemRefData(memory.storageAt(data as bigint, type.element), 0, type.shape, rowMajorStrides(type.shape));
  if (lowered instanceof StructType) {
    if (type instanceof MemRefType) return memrefOf(data, lowered, type.element, memory);
    const members = membersOf(data, lowered);
    if (type instanceof UnrankedMemRefType) return memRefAt(members, type.element, memory);
    if (type instanceof ComplexType)
      return members.includes(poison) ? poison : joinComplex(type, members as readonly number[])[0];
  }
  if (!isNumberType(elementOf(type))) throw new NoSemantics(`the interpreter cannot raise a value to '${type}'`);
  const numbers = numbersOf(data, lowered).map((number) => convertNumber(number, scalarOf(lowered), elementOf(type)));
  return type instanceof VectorType ? new ShapedData(type.shape, numbers) : numbers[0];
}

/** A memref or its descriptor, from the fields that a lowered function takes it as. */
export function valueOfFields(data: Data, { members }: TupleType, type: Type, memory: Memory): Data | undefined {
  const fields = [...(data as DialectData<readonly Data[]>).content];
  const lowered = loweredType(type);
  if (!(lowered instanceof StructType) || fieldTypesOf(lowered).length !== members.length) return undefined;
  const descriptor = aggregateOf(
    lowered.members.map((member) =>
      member instanceof ArrayType ? aggregateOf(fields.splice(0, member.length)) : fields.splice(0, 1)[0],
    ),
  );
  return raiseValue(descriptor, lowered, type, memory);
}
