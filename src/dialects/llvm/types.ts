import { Pool } from "../../ir/interned.ts";
import { quote } from "../../ir/spelling.ts";
import {
  type AttributeParser,
  anyFloat,
  anyOf,
  DialectType,
  FloatType,
  IntegerType,
  i64,
  instanceOf,
  refine,
  signlessInteger,
  type Type,
  type TypeConstraint,
  VectorType,
  vectorOf,
} from "../kit.ts";

const pool = new Pool<LlvmType>();
/** Inside one of the dialect's types, another goes without its prefix. */
const nested = (type: Type): string => (type instanceof LlvmType ? type.body : String(type));

export abstract class LlvmType extends DialectType {
  constructor(body: string) {
    super("llvm", body);
  }
}

function interned<T extends LlvmType>(body: string, make: (body: string) => T): T {
  return pool.get(body, () => make(body)) as T;
}

export class VoidType extends LlvmType {
  declare private readonly isVoid: true;
}

export class PointerType extends LlvmType {
  constructor(
    body: string,
    readonly addressSpace: number,
  ) {
    super(body);
  }
}

export class ArrayType extends LlvmType {
  constructor(
    body: string,
    readonly length: number,
    readonly element: Type,
  ) {
    super(body);
  }
}

interface StructOptions {
  readonly name?: string;
  readonly isPacked?: boolean;
  /** Whether its members are unknown. */
  readonly isOpaque?: boolean;
}

export class StructType extends LlvmType {
  constructor(
    body: string,
    readonly members: readonly Type[],
    readonly options: StructOptions,
  ) {
    super(body);
  }
}

export class FuncType extends LlvmType {
  /** No type for `void`, and else the one. */
  readonly results: readonly Type[];

  constructor(
    body: string,
    readonly result: Type,
    readonly inputs: readonly Type[],
    readonly isVariadic: boolean,
  ) {
    super(body);
    this.results = result === voidType ? [] : [result];
  }
}

export const voidType: VoidType = interned("void", (body) => new VoidType(body));

export function pointerType(addressSpace = 0): PointerType {
  return interned(addressSpace ? `ptr<${addressSpace}>` : "ptr", (body) => new PointerType(body, addressSpace));
}

export const ptr: PointerType = pointerType();

export function arrayType(length: number, element: Type): ArrayType {
  return interned(`array<${length} x ${nested(element)}>`, (body) => new ArrayType(body, length, element));
}

export function structType(members: readonly Type[], options: StructOptions = {}): StructType {
  const name = options.name === undefined ? "" : `${quote(options.name)}, `;
  const content = options.isOpaque
    ? "opaque"
    : `${options.isPacked ? "packed " : ""}(${members.map(nested).join(", ")})`;
  return interned(`struct<${name}${content}>`, (body) => new StructType(body, [...members], options));
}

export function funcType(result: Type, inputs: readonly Type[], isVariadic = false): FuncType {
  const parameters = [...inputs.map(nested), ...(isVariadic ? ["..."] : [])].join(", ");
  return interned(
    `func<${nested(result)} (${parameters})>`,
    (body) => new FuncType(body, result, [...inputs], isVariadic),
  );
}

/** A lowered memref: the pointer that was allocated, the aligned one, the offset, the sizes and the strides. */
export function descriptorType(rank: number, pointer: PointerType = ptr, index: Type = i64): StructType {
  const lists = rank > 0 ? [arrayType(rank, index), arrayType(rank, index)] : [];
  return structType([pointer, pointer, index, ...lists]);
}

/** A lowered unranked memref: the rank, and a pointer to a descriptor of that rank. */
export const unrankedDescriptorType = (index: Type = i64): StructType => structType([index, ptr]);

/** The pointers and numbers of a descriptor, in the order in which a lowered function takes them. */
export function fieldTypesOf({ members }: StructType): Type[] {
  return members.flatMap((member) =>
    member instanceof ArrayType ? new Array<Type>(member.length).fill(member.element) : [member],
  );
}

export type AggregateType = ArrayType | StructType;

export const isAggregate = (type: Type): type is AggregateType =>
  type instanceof ArrayType || type instanceof StructType;

export function memberCount(type: AggregateType): number {
  return type instanceof ArrayType ? type.length : type.members.length;
}

export function memberType(type: AggregateType, index: number): Type {
  return type instanceof ArrayType ? type.element : type.members[index];
}

/** The type at `position` in nested structs and arrays, if there is one. */
export function typeAt(container: Type, position: readonly number[]): Type | undefined {
  let type = container;
  for (const index of position) {
    if (!isAggregate(type) || index < 0 || index >= memberCount(type)) return undefined;
    type = memberType(type, index);
  }
  return type;
}

const FLOAT_NAMES = ["bf16", "f16", "f32", "f64", "f80", "f128"];

/** Whether LLVM IR has such a type. */
export function isCompatible(type: Type): boolean {
  if (type instanceof IntegerType) return type.signedness === "signless";
  if (type instanceof FloatType) return FLOAT_NAMES.includes(type.format.name);
  if (type instanceof VectorType) return type.rank === 1 && isCompatible(type.element);
  if (type instanceof ArrayType) return isCompatible(type.element);
  if (type instanceof StructType) return type.members.every(isCompatible);
  if (type instanceof FuncType) return [type.result, ...type.inputs].every(isCompatible);
  return type instanceof LlvmType;
}

export const compatible: TypeConstraint = {
  summary: "LLVM dialect-compatible type",
  test: (type): type is Type => isCompatible(type),
};
export const pointer: TypeConstraint<PointerType> = instanceOf(PointerType, "LLVM pointer type");
export const float: TypeConstraint<FloatType> = refine(anyFloat, "floating point LLVM type", isCompatible);

export const lanesOf = (element: TypeConstraint): TypeConstraint<VectorType> =>
  refine(vectorOf(element), `LLVM dialect-compatible vector of ${element.summary}`, isCompatible);

export const vector: TypeConstraint<VectorType> = refine(lanesOf(compatible), "LLVM dialect-compatible vector type");

const scalarOrVector = <T extends Type>(scalar: TypeConstraint<T>): TypeConstraint<T | VectorType> =>
  anyOf([scalar, lanesOf(scalar)]);

export const integers: TypeConstraint<IntegerType | VectorType> = scalarOrVector(signlessInteger);
export const floats: TypeConstraint<FloatType | VectorType> = scalarOrVector(float);
export const pointers: TypeConstraint<PointerType | VectorType> = scalarOrVector(pointer);

/** Each alias of a chain can double a type's text. */
const MAX_SPELLING = 2 ** 20;

/** A type, in which the dialect's own may lack their prefix. */
export function parseNestedType(p: AttributeParser): Type {
  const start = p.offset;
  const mnemonic = p.optionalKeyword(Object.keys(typeParsers));
  const type = mnemonic ? p.nested(() => typeParsers[mnemonic](p)) : p.type();
  if (nested(type).length > MAX_SPELLING) p.fail(`this type spells more than ${MAX_SPELLING} characters`, start);
  return type;
}

function parseMember(p: AttributeParser, role: string): Type {
  const start = p.offset;
  const type = parseNestedType(p);
  return type === voidType || type instanceof FuncType ? p.fail(`invalid ${role} type: '${type}'`, start) : type;
}

function parseCount(p: AttributeParser): number {
  return p.atDigit ? p.integer() : p.failExpected("integer value");
}

function parseArray(p: AttributeParser): Type {
  const length = p.atDigit ? Number(p.digits()) : p.failExpected("? x <type> or <integer> x <type>");
  if (p.byteAt(p.offset) !== "x".charCodeAt(0)) p.failExpected("'x' in dimension list");
  p.advanceTo(p.offset + 1);
  return arrayType(length, parseMember(p, "array element"));
}

function parseStruct(p: AttributeParser): Type {
  const name = p.optionalString();
  if (name !== undefined) p.expect(",");
  if (name !== undefined && p.eat("opaque")) return structType([], { name, isOpaque: true });
  const isPacked = p.eat("packed");
  const members = p.list("(", () => parseMember(p, "LLVM structure element"));
  return structType(members, { name, isPacked });
}

function parseFunc(p: AttributeParser): Type {
  const result = parseNestedType(p);
  const parameters = p.list("(", () => (p.eat("...") ? undefined : parseMember(p, "function argument")));
  const inputs = parameters.filter((type) => type !== undefined);
  if (parameters.slice(0, -1).includes(undefined)) p.fail("variadic arguments must be in the end of the argument list");
  return funcType(result, inputs, inputs.length < parameters.length);
}

function bracketed(p: AttributeParser, parse: (p: AttributeParser) => Type): Type {
  p.expect("<");
  const type = parse(p);
  p.expect(">");
  return type;
}

export const typeParsers: Record<string, (p: AttributeParser) => Type> = {
  void: () => voidType,
  ptr: (p) => (p.at("<") ? bracketed(p, () => pointerType(parseCount(p))) : ptr),
  array: (p) => bracketed(p, parseArray),
  struct: (p) => bracketed(p, parseStruct),
  func: (p) => bracketed(p, parseFunc),
};
