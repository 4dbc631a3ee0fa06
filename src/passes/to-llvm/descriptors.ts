// A lowered memref is a struct: the pointer to free, the pointer to count from, the offset, the sizes and the strides.
import { type Builder, DYNAMIC, MemRefType, range, type Type, type Value } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { layoutOf, stridesAndOffset } from "../../dialects/memref/layout.ts";
import { emit, extract, gep, indexConstant, insert, poisonOf } from "./building.ts";
import type { Site } from "./lowering.ts";

export const ALLOCATED = 0;
export const ALIGNED = 1;
export const OFFSET = 2;
export const SIZES = 3;
export const STRIDES = 4;

/** A number is made a constant where it is put in. */
export type Field = Value | number;

/** Reads a descriptor, and fills one. Each method builds ops. */
export class Descriptor {
  constructor(
    private readonly b: Builder,
    public value: Value,
  ) {}

  static blank(b: Builder, type: Type): Descriptor {
    return new Descriptor(b, poisonOf(b, type));
  }

  /** For a memref whose type states all its numbers. */
  static ofStaticType(b: Builder, type: Type, memref: MemRefType, allocated: Value, aligned: Value): Descriptor {
    const { offset, strides } = layoutOf(memref);
    const descriptor = Descriptor.blank(b, type).setPointers(allocated, aligned).set([OFFSET], offset);
    for (const [dim, size] of memref.shape.entries()) descriptor.setDimension(dim, size, strides[dim]);
    return descriptor;
  }

  get index(): Type {
    return (this.value.type as llvm.StructType).members[OFFSET];
  }

  get(position: readonly number[]): Value {
    return extract(this.b, this.value, position);
  }

  allocated(): Value {
    return this.get([ALLOCATED]);
  }

  aligned(): Value {
    return this.get([ALIGNED]);
  }

  offset(): Value {
    return this.get([OFFSET]);
  }

  size(dim: number): Value {
    return this.get([SIZES, dim]);
  }

  stride(dim: number): Value {
    return this.get([STRIDES, dim]);
  }

  set(position: readonly number[], field: Field): this {
    const value = typeof field === "number" ? indexConstant(this.b, this.index, field) : field;
    this.value = insert(this.b, this.value, value, position);
    return this;
  }

  setPointers(allocated: Value, aligned: Value): this {
    return this.set([ALLOCATED], allocated).set([ALIGNED], aligned);
  }

  setDimension(dim: number, size: Field, stride: Field): this {
    return this.set([SIZES, dim], size).set([STRIDES, dim], stride);
  }

  /** The address of the first element of a memref of `type`. */
  start(type: MemRefType, element: Type): Value {
    const aligned = this.aligned();
    const { offset } = layoutOf(type);
    if (offset === 0) return aligned;
    return gep(this.b, aligned, element, [
      offset === DYNAMIC ? this.offset() : indexConstant(this.b, this.index, offset),
    ]);
  }
}

/** Where each number and pointer of a descriptor is, ranked or not. */
function fieldPositions({ members }: llvm.StructType): number[][] {
  return members.flatMap((member, i) =>
    member instanceof llvm.ArrayType ? range(member.length).map((dim) => [i, dim]) : [[i]],
  );
}

export const unpacked = (b: Builder, descriptor: Value): Value[] =>
  fieldPositions(descriptor.type as llvm.StructType).map((position) => extract(b, descriptor, position));

/** The inverse of `unpacked`. It fills one dimension after another. */
export function packed(b: Builder, type: llvm.StructType, fields: readonly Value[]): Value {
  const entries = fieldPositions(type).map((position, i) => ({ position, dim: position[1] ?? -1, field: fields[i] }));
  return entries
    .sort((first, second) => first.dim - second.dim)
    .reduce((struct, { field, position }) => insert(b, struct, field, position), poisonOf(b, type));
}

export const isStrided = (type: Type): type is MemRefType =>
  type instanceof MemRefType && stridesAndOffset(type) !== undefined;

/**
 * The address of an element of `memref`. It and `indices` are the original values. With `isInBounds`, LLVM is told that
 * the arithmetic does not wrap.
 */
export function elementPointer(
  b: Builder,
  site: Site,
  memref: Value<MemRefType>,
  indices: readonly Value[],
  isInBounds = false,
): Value {
  const descriptor = new Descriptor(b, site.value(memref));
  const element = site.type(memref.type.element);
  const start = descriptor.start(memref.type, element);
  const { strides } = layoutOf(memref.type);
  const mayDescend = strides.some((stride) =>
    stride === DYNAMIC ? site.types.options.hasNegativeStrides : stride < 0,
  );
  const overflowFlags = !isInBounds ? [] : mayDescend ? ["nsw"] : ["nsw", "nuw"];
  const combine = (def: typeof llvm.Add, lhs: Value, rhs: Value): Value =>
    emit(b, def, [lhs, rhs], lhs.type, { overflowFlags });
  let sum: Value | undefined;
  for (const [dim, position] of site.values(indices).entries()) {
    const stride = strides[dim];
    const step = (): Value =>
      stride === DYNAMIC ? descriptor.stride(dim) : indexConstant(b, descriptor.index, stride);
    const term = stride === 1 ? position : combine(llvm.Mul, position, step());
    sum = sum ? combine(llvm.Add, sum, term) : term;
  }
  const flags = !isInBounds ? [] : mayDescend ? (["inbounds"] as const) : (["inbounds", "nuw"] as const);
  return sum ? gep(b, start, element, [sum], flags) : start;
}
