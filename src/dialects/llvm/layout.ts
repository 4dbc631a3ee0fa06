// Where values lie in memory: LLVM's layout on 64-bit, little-endian machines.
import { isNumberType, NoSemantics, type Type, VectorType } from "../kit.ts";
import { type AggregateType, ArrayType, memberType, PointerType, StructType } from "./types.ts";

export interface Layout {
  /** The bytes that a store writes. */
  readonly storedSize: number;
  /** The distance between two in an array. */
  readonly size: number;
  readonly alignment: number;
  /** Of a struct's members. */
  readonly offsets: readonly number[];
}

const POINTER_BITS = 64;
const MAX_SCALAR_ALIGNMENT = 16;

export const alignedUp = (size: number, alignment: number): number => Math.ceil(size / alignment) * alignment;

export function widthInBits(scalar: Type): number {
  if (isNumberType(scalar)) return scalar.width;
  if (scalar instanceof PointerType) return POINTER_BITS;
  throw new NoSemantics(`'${scalar}' has no size`);
}

function layoutOfBits(bits: number, maxAlignment: number): Layout {
  const storedSize = Math.ceil(bits / 8);
  const alignment = Math.min(2 ** Math.ceil(Math.log2(Math.max(storedSize, 1))), maxAlignment);
  return { storedSize, size: alignedUp(storedSize, alignment), alignment, offsets: [] };
}

function layoutOfStruct({ members, options }: StructType): Layout {
  let end = 0;
  let alignment = 1;
  const offsets = members.map(layoutOf).map((member) => {
    const own = options.isPacked ? 1 : member.alignment;
    const offset = alignedUp(end, own);
    alignment = Math.max(alignment, own);
    end = offset + member.size;
    return offset;
  });
  const size = alignedUp(end, alignment);
  return { storedSize: size, size, alignment, offsets };
}

function computeLayout(type: Type): Layout {
  if (type instanceof StructType && !type.options.isOpaque) return layoutOfStruct(type);
  if (type instanceof ArrayType) {
    const { size, alignment } = layoutOf(type.element);
    return { storedSize: size * type.length, size: size * type.length, alignment, offsets: [] };
  }
  // A vector's lanes are packed bit to bit.
  if (type instanceof VectorType) return layoutOfBits(type.elementCount * widthInBits(type.element), Infinity);
  return layoutOfBits(widthInBits(type), MAX_SCALAR_ALIGNMENT);
}

const layouts = new Map<Type, Layout>();

export function layoutOf(type: Type): Layout {
  const layout = layouts.get(type) ?? computeLayout(type);
  layouts.set(type, layout);
  return layout;
}

export function offsetOfMember(type: AggregateType, index: number): number {
  return type instanceof StructType ? layoutOf(type).offsets[index] : index * layoutOf(memberType(type, index)).size;
}
