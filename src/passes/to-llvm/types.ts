import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import {
  ComplexType,
  FloatType,
  FunctionType,
  IntegerAttr,
  IntegerType,
  indexType,
  MemRefType,
  sameItems,
  type Type,
  typesOf,
  UnrankedMemRefType,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { type BufferType, stridesAndOffset } from "../../dialects/memref/layout.ts";
import { type Materializer, TypeConverter } from "../../rewrite/conversion/index.ts";
import { Descriptor, packed } from "./descriptors.ts";

export interface LlvmOptions {
  /** The width of an index. 64 unless set. */
  readonly indexWidth?: number;
  /** Whether functions take and give a memref as one pointer, which needs its type to be fully static. */
  readonly hasBarePointers?: boolean;
  /** Whether a stride that is known only at run time may be negative. */
  readonly hasNegativeStrides?: boolean;
}

/** The pointer to the elements, unless the memory space is no number. */
export function pointerTo({ memorySpace }: BufferType): llvm.PointerType | undefined {
  if (!memorySpace) return llvm.ptr;
  const isNumber = memorySpace instanceof IntegerAttr && memorySpace.value > 0n && memorySpace.value < 2n ** 24n;
  return isNumber ? llvm.pointerType(Number(memorySpace.value)) : undefined;
}

function convertVector({ shape, scalable }: VectorType, element: Type): Type | undefined {
  if (scalable.slice(0, -1).includes(true)) return undefined;
  const row: Type = VectorType.get([shape.at(-1) ?? 1], element, scalable.slice(-1));
  return shape.slice(0, -1).reduceRight((inner, size) => llvm.arrayType(size, inner), row);
}

function convertType(type: Type, index: IntegerType): Type | undefined {
  if (llvm.isCompatible(type)) return type;
  if (type === indexType) return index;
  if (type instanceof IntegerType) return IntegerType.get(type.width);
  if (type instanceof FloatType) return type.width <= 8 ? IntegerType.get(type.width) : undefined;
  if (type instanceof FunctionType) return llvm.ptr;
  if (type instanceof ComplexType) {
    const part = convertType(type.part, index);
    return part && llvm.structType([part, part]);
  }
  if (type instanceof VectorType) {
    const element = convertType(type.element, index);
    return element && convertVector(type, element);
  }
  if (!(type instanceof MemRefType || type instanceof UnrankedMemRefType)) return undefined;
  const pointer = convertType(type.element, index) && pointerTo(type);
  if (type instanceof UnrankedMemRefType) return pointer && llvm.unrankedDescriptorType(index);
  return pointer && stridesAndOffset(type) && llvm.descriptorType(type.rank, pointer, index);
}

/** A function's argument arrives as the fields of a descriptor, or as a bare pointer. */
const descriptorFromArguments =
  (index: IntegerType): Materializer =>
  (inputs, _, original): ReturnType<Materializer> => {
    const type =
      (original instanceof MemRefType || original instanceof UnrankedMemRefType) && convertType(original, index);
    if (!(type instanceof llvm.StructType)) return undefined;
    if (sameItems(typesOf(inputs), llvm.fieldTypesOf(type))) return (b) => packed(b, type, inputs);
    const [pointer] = inputs;
    const isBare = inputs.length === 1 && pointer.is(llvm.pointer) && original instanceof MemRefType;
    return isBare ? (b): Value => Descriptor.ofStaticType(b, type, original, pointer, pointer).value : undefined;
  };

/**
 * The types of the llvm dialect. An index is an integer, a memref a descriptor, a complex number a struct, and a vector
 * of several dimensions nested arrays of its rows. A float that LLVM lacks is its bits.
 */
export class LlvmTypes extends TypeConverter {
  readonly index: IntegerType;

  constructor(readonly options: LlvmOptions = {}) {
    const index = IntegerType.get(options.indexWidth ?? 64);
    const toDescriptor = descriptorFromArguments(index);
    super({
      name: "llvm",
      convert: (type) => convertType(type, index),
      materializeTarget: (inputs, types, original) =>
        types[0] instanceof llvm.StructType ? toDescriptor(inputs, types, original) : undefined,
      materializeSource(inputs, outputs, original) {
        const build = toDescriptor(inputs, outputs, original);
        return build && ((b) => b.create(UnrealizedConversionCast, { inputs: [build(b)].flat(), outputs }));
      },
    });
    this.index = index;
  }
}
