import {
  ArrayAttr,
  type Attribute,
  Block,
  Builder,
  ComplexType,
  DenseElementsAttr,
  DYNAMIC,
  ElementsAttr,
  isNumberType,
  type MemRefType,
  mayHoldBranches,
  type Operation,
  rankedMemRef,
  required,
  type Type,
  typesOf,
  UnitAttr,
  type Value,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { joinMixed } from "../../../dialects/shared/mixed.ts";
import { endBlockBefore } from "../branches.ts";
import {
  add,
  emit,
  extract,
  gep,
  indexConstant,
  inSpaceOf,
  load,
  mul,
  poisonOf,
  sizeInBytes,
  sub,
} from "../building.ts";
import { Descriptor, OFFSET, SIZES, STRIDES } from "../descriptors.ts";
import { type Lowering, lowering, type Site } from "../lowering.ts";
import { allocateWith, callLibrary } from "../runtime.ts";
import { pointerTo } from "../types.ts";
import { DESCRIPTOR } from "../unranked.ts";

interface Extent {
  readonly sizes: readonly Value[];
  readonly strides: readonly Value[];
  readonly count: Value;
}

/** The numbers of a contiguous buffer. A count that no index holds is poison. */
function extentOf(b: Builder, site: Site, { shape }: MemRefType, dynamicSizes: readonly Value[]): Extent {
  const { index } = site.types;
  const sizes = joinMixed(shape, site.values(dynamicSizes)).map((size) =>
    typeof size === "number" ? indexConstant(b, index, size) : size,
  );
  const strides: Value[] = [];
  let count = indexConstant(b, index, 1);
  let known: bigint | undefined = 1n;
  for (let dim = shape.length - 1; dim >= 0; dim--) {
    strides[dim] = count;
    const isFirstFactor = known === 1n;
    known = known === undefined || shape[dim] === DYNAMIC ? undefined : known * BigInt(shape[dim]);
    if (isFirstFactor) count = sizes[dim];
    else if (known === undefined) count = mul(b, count, sizes[dim]);
    else count = known < 2n ** 63n ? indexConstant(b, index, known) : poisonOf(b, index);
  }
  return { sizes, strides, count };
}

function described(b: Builder, type: Type, allocated: Value, aligned: Value, { sizes, strides }: Extent): Value {
  const descriptor = Descriptor.blank(b, type).setPointers(allocated, aligned).set([OFFSET], 0);
  for (const [dim, size] of sizes.entries()) descriptor.set([SIZES, dim], size);
  for (const [dim, stride] of strides.entries()) descriptor.set([STRIDES, dim], stride);
  return descriptor.value;
}

const pointerOf = (type: memref.BufferType): llvm.PointerType => required(pointerTo(type), "pointer");
const isContiguous = ({ op }: { readonly op: Operation }): boolean =>
  memref.hasIdentityLayout(op.result.as(rankedMemRef).type);

/** The next multiple of `alignment`. */
function roundedUp(b: Builder, value: Value, alignment: Value): Value {
  const bumped = add(b, value, sub(b, alignment, indexConstant(b, value.type, 1)));
  return sub(b, bumped, emit(b, llvm.URem, [bumped, alignment], value.type));
}

/** The names of the functions that manage the heap. */
export interface Heap {
  readonly allocate: string;
  readonly allocateAligned: string;
  readonly free: string;
}

export const C_HEAP: Heap = { allocate: "malloc", allocateAligned: "aligned_alloc", free: "free" };
export const GENERIC_HEAP: Heap = {
  allocate: "_mlir_memref_to_llvm_alloc",
  allocateAligned: "_mlir_memref_to_llvm_aligned_alloc",
  free: "_mlir_memref_to_llvm_free",
};

/** alloc -> malloc, of enough more bytes to round the pointer up to its alignment */
const allocByMalloc = (heap: Heap): Lowering =>
  lowering(memref.Alloc, {
    match: isContiguous,
    build({ op, memref: { type }, dynamicSizes, alignment }, b, site) {
      const { index } = site.types;
      const element = site.type(type.element);
      const extent = extentOf(b, site, type, dynamicSizes);
      const bytes = sizeInBytes(b, index, element, extent.count);
      const natural = (): Value | undefined =>
        isNumberType(type.element) ? undefined : sizeInBytes(b, index, element);
      const boundary = alignment === undefined ? natural() : indexConstant(b, index, alignment);
      const memory = allocateWith(b, op, heap.allocate, [boundary ? add(b, bytes, boundary) : bytes]);
      const allocated = inSpaceOf(b, memory, pointerOf(type));
      const address = boundary && roundedUp(b, emit(b, llvm.PtrToInt, [allocated], index), boundary);
      const aligned = address ? emit(b, llvm.IntToPtr, [address], allocated.type) : allocated;
      return described(b, site.type(type), allocated, aligned, extent);
    },
  });

const LEAST_ALIGNMENT = 16;

/** alloc -> aligned_alloc, whose size must be a multiple of the alignment */
const allocAligned = (heap: Heap): Lowering =>
  lowering(
    memref.Alloc,
    {
      match: isContiguous,
      build({ op, memref: { type }, dynamicSizes, alignment }, b, site) {
        const { index } = site.types;
        const element = site.type(type.element);
        const extent = extentOf(b, site, type, dynamicSizes);
        const bytes = sizeInBytes(b, index, element, extent.count);
        const { size } = llvm.layoutOf(element);
        const wanted = alignment ?? Math.max(LEAST_ALIGNMENT, 2 ** Math.ceil(Math.log2(size)));
        const boundary = indexConstant(b, index, wanted);
        const factor = type.shape.reduce((all, each) => (each === DYNAMIC ? all : all * each), size);
        const whole = factor % wanted === 0 ? bytes : roundedUp(b, bytes, boundary);
        const pointer = inSpaceOf(b, allocateWith(b, op, heap.allocateAligned, [boundary, whole]), pointerOf(type));
        return described(b, site.type(type), pointer, pointer, extent);
      },
    },
    "memref.alloc-to-aligned-alloc",
  );

const dealloc = (heap: Heap): Lowering =>
  lowering(memref.Dealloc, {
    build({ op, memref: buffer }, b, site) {
      const value = site.value(buffer);
      const allocated = buffer.is(rankedMemRef)
        ? new Descriptor(b, value).allocated()
        : load(b, extract(b, value, [DESCRIPTOR]), pointerOf(buffer.type));
      callLibrary(b, op, heap.free, [inSpaceOf(b, allocated, llvm.ptr)]);
      return [];
    },
  });

export const heapRules = (heap: Heap, usesAlignedAlloc: boolean): Lowering[] => [
  (usesAlignedAlloc ? allocAligned : allocByMalloc)(heap),
  dealloc(heap),
];

const lowerAlloca = lowering(memref.Alloca, {
  match: isContiguous,
  build({ memref: { type }, dynamicSizes, alignment }, b, site) {
    const extent = extentOf(b, site, type, dynamicSizes);
    const fields = { elem_type: site.type(type.element), alignment };
    const pointer = emit(b, llvm.Alloca, [extent.count], pointerOf(type), fields);
    return described(b, site.type(type), pointer, pointer, extent);
  },
});

/** alloca_scope { body } -> stacksave, body, stackrestore */
const lowerAllocaScope = lowering(memref.AllocaScope, {
  match: ({ op }) => mayHoldBranches(op.block?.region),
  rewrite({ op, bodyRegion: { body }, results }, b, site) {
    const head = b.atEnd(endBlockBefore(op));
    const rest = required(op.block, "block");
    const after =
      results.length > 0
        ? new Block(
            typesOf(results).map((type) => site.type(type)),
            op.location,
          )
        : rest;
    rest.region?.insert(body, rest);
    if (after !== rest) {
      rest.region?.insert(after, rest);
      b.atEnd(after).create(llvm.Br, { dest: rest });
    }
    const saved = head.create(llvm.StackSave, { res: llvm.ptr });
    head.create(llvm.Br, { dest: body });
    const { terminator } = body;
    const end = Builder.before(terminator);
    end.create(llvm.StackRestore, { ptr: saved });
    end.create(llvm.Br, { dest: after, destOperands: site.values(terminator.operands) });
    terminator.erase();
    site.replace(op, after.arguments);
  },
});

/** What a global has for the pointer to free, so that freeing it fails at once. */
const NEVER_ALLOCATED = 0xdeadbeef;

function lowerGetGlobal(op: Operation, site: Site, global_name: string, arrays: Type): void {
  const b = Builder.before(op);
  const { index } = site.types;
  const { type } = op.result.as(rankedMemRef);
  const extent = extentOf(b, site, type, []);
  // Nothing uses the size, but MLIR's output has it.
  sizeInBytes(b, index, site.type(type.element), extent.count);
  const address = b.create(llvm.AddressOf, { global_name, res: pointerOf(type) });
  const first = gep(b, address, arrays, new Array<number>(type.rank + 1).fill(0));
  const allocated = emit(b, llvm.IntToPtr, [indexConstant(b, index, NEVER_ALLOCATED)], first.type);
  site.replace(op, described(b, site.type(type), allocated, first, extent));
}

/** A complex number is a struct of its parts. */
function onlyElementOf(elements: DenseElementsAttr): Attribute {
  const isComplex = elements.type.element instanceof ComplexType;
  return isComplex ? ArrayAttr.get([elements.part(0), elements.part(1)]) : elements.part(0);
}

/** A global is lowered together with the ops that get it. */
const lowerGlobal = lowering(memref.Global, {
  match: ({ type }, types) => memref.hasIdentityLayout(type) && types.typeFor(type) !== undefined,
  rewrite({ op, sym_name, sym_visibility = "public", type, initial_value, constant, alignment }, b, site) {
    const global_type = type.shape.reduceRight((inner, size) => llvm.arrayType(size, inner), site.type(type.element));
    const users = op.parentOp ? site.usersOfSymbol(op.parentOp, sym_name) : [];
    const elements = initial_value instanceof ElementsAttr ? initial_value : undefined;
    const undefinedValue = (inner: Builder): void => {
      inner.create(llvm.Return, { arg: inner.create(llvm.Undef, { res: global_type }) });
    };
    b.create(llvm.Global, {
      sym_name,
      global_type,
      value: type.rank === 0 && elements instanceof DenseElementsAttr ? onlyElementOf(elements) : elements,
      constant,
      alignment,
      linkage: sym_visibility === "public" ? "external" : "private",
      addr_space: pointerOf(type).addressSpace,
      initializer: initial_value === UnitAttr.instance ? b.region([], undefinedValue) : undefined,
    });
    op.erase();
    for (const user of users) if (user.def === memref.GetGlobal) lowerGetGlobal(user, site, sym_name, global_type);
  },
});

export const allocationRules: readonly Lowering[] = [lowerAlloca, lowerAllocaScope, lowerGlobal];
