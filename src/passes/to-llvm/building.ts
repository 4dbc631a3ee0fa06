// Single ops of the llvm dialect. Nothing here folds.
import {
  type AnyOpDef,
  type Builder,
  IntegerAttr,
  indexType,
  numberAttribute,
  required,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";

/** An integer of `type`, whose attribute is an index. */
export const indexConstant = (b: Builder, type: Type, value: number | bigint): Value =>
  b.create(llvm.Constant, { value: IntegerAttr.get(indexType, value), res: type });

/** A scalar, or a splat. */
export const constant = (b: Builder, type: Type, value: number | bigint): Value =>
  b.create(llvm.Constant, { value: required(numberAttribute(type, value), `constant of '${type}'`), res: type });

export const poisonOf = (b: Builder, res: Type): Value => b.create(llvm.Poison, { res });

/** An op of any kind with one result, from its operands in order. */
export function emit(b: Builder, def: AnyOpDef, operands: readonly Value[], res?: Type, fields: object = {}): Value {
  const named: Record<string, unknown> = { ...fields, res };
  for (const [i, { name }] of def.operandGroups.list.entries()) named[name] = operands[i];
  return b.insert(def.instantiate(named, b.location)).result;
}

export function extract(b: Builder, container: Value, position: readonly number[]): Value {
  return emit(b, llvm.ExtractValue, [container], llvm.typeAt(container.type, position), { position });
}

export function insert(b: Builder, container: Value, value: Value, position: readonly number[]): Value {
  return emit(b, llvm.InsertValue, [container, value], container.type, { position });
}

/** A struct of `members`. */
export const structOf = (b: Builder, type: Type, members: readonly Value[]): Value =>
  members.reduce((struct, member, i) => insert(b, struct, member, [i]), poisonOf(b, type));

export const add = (b: Builder, lhs: Value, rhs: Value): Value => emit(b, llvm.Add, [lhs, rhs], lhs.type);
export const sub = (b: Builder, lhs: Value, rhs: Value): Value => emit(b, llvm.Sub, [lhs, rhs], lhs.type);
export const mul = (b: Builder, lhs: Value, rhs: Value): Value => emit(b, llvm.Mul, [lhs, rhs], lhs.type);

/** `base`, moved over values of `elem_type`. */
export function gep(
  b: Builder,
  base: Value,
  elem_type: Type,
  indices: readonly (Value | number)[],
  noWrapFlags: readonly ("inbounds" | "nuw")[] = [],
): Value {
  const fields = { ...llvm.gepIndices(indices), elem_type, noWrapFlags };
  return b.create(llvm.GEP, { base: base.as(llvm.pointers), ...fields, res: base.type });
}

export const load = (b: Builder, address: Value, type: Type, fields: object = {}): Value =>
  emit(b, llvm.Load, [address], type, fields);

export function store(b: Builder, value: Value, address: Value, fields: object = {}): void {
  b.create(llvm.Store, { value, addr: address.as(llvm.pointer), ...fields });
}

/** Room on the stack for `count` values. */
export const alloca = (b: Builder, count: Value, elem_type: Type): Value =>
  emit(b, llvm.Alloca, [count], llvm.ptr, { elem_type });

/** The address of a copy of `value` on the stack. `one` is that number. */
export function spilled(b: Builder, value: Value, one: Value): Value {
  const address = alloca(b, one, value.type);
  store(b, value, address);
  return address;
}

export function memcpy(b: Builder, dst: Value, src: Value, len: Value): void {
  b.insert(llvm.Memcpy.instantiate({ dst, src, len, isVolatile: false }, b.location));
}

/** The bytes that `count` values of `type` take, which only the target knows. */
export function sizeInBytes(b: Builder, index: Type, type: Type, count: Value | number = 1): Value {
  return emit(b, llvm.PtrToInt, [gep(b, b.create(llvm.Zero, { res: llvm.ptr }), type, [count])], index);
}

/** `pointer` in the address space of `type`. */
export const inSpaceOf = (b: Builder, pointer: Value, type: Type): Value =>
  pointer.type === type ? pointer : emit(b, llvm.AddrSpaceCast, [pointer], type);
