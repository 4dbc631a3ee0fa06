// Ops that make a new descriptor for the same memory. Slices and regroupings are for `expand-strided-metadata`.
import {
  type AffineDim,
  Block,
  type Builder,
  bool,
  DYNAMIC,
  i1,
  i8,
  type MemRefType,
  type Operation,
  rankedMemRef,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { joinMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import { sliceOf } from "../../../dialects/shared/slices.ts";
import { canBranchAt, endBlockBefore } from "../branches.ts";
import {
  emit,
  extract,
  gep,
  indexConstant,
  inSpaceOf,
  load,
  memcpy,
  mul,
  spilled,
  store,
  structOf,
  sub,
} from "../building.ts";
import {
  ALIGNED,
  ALLOCATED,
  Descriptor,
  type Field,
  OFFSET,
  packed,
  SIZES,
  STRIDES,
  unpacked,
} from "../descriptors.ts";
import { resized } from "../elementwise.ts";
import { type Lowering, lowering, type Site } from "../lowering.ts";
import { pointerTo } from "../types.ts";
import { blankUnranked, DESCRIPTOR, loadPointers, POINTER_BYTES, RANK, storePointers } from "../unranked.ts";

const pointerOf = (type: memref.BufferType): Type => required(pointerTo(type), "pointer");

function pointersOf(b: Builder, site: Site, buffer: Value<memref.BufferType>): [allocated: Value, aligned: Value] {
  const value = site.value(buffer);
  if (!buffer.is(rankedMemRef)) return loadPointers(b, extract(b, value, [DESCRIPTOR]), pointerOf(buffer.type));
  const descriptor = new Descriptor(b, value);
  return [descriptor.allocated(), descriptor.aligned()];
}

const lowerCast = lowering(memref.Cast, {
  build({ source, dest }, b, site) {
    const value = site.value(source);
    const type = site.type(dest.type);
    if (value.type === type) return value;
    if (!source.is(rankedMemRef)) return load(b, extract(b, value, [DESCRIPTOR]), type);
    const address = spilled(b, value, indexConstant(b, site.types.index, 1));
    return structOf(b, type, [indexConstant(b, site.types.index, source.type.rank), address]);
  },
});

const lowerMemorySpaceCast = lowering(memref.MemorySpaceCast, {
  build({ source, dest }, b, site) {
    const value = site.value(source);
    const type = site.type(dest.type) as llvm.StructType;
    const moved = (pointers: readonly Value[]): Value[] =>
      pointers.map((each) => inSpaceOf(b, each, pointerOf(dest.type)));
    if (source.is(rankedMemRef)) {
      const fields = unpacked(b, value);
      return packed(b, type, [...moved(fields.slice(0, OFFSET)), ...fields.slice(OFFSET)]);
    }
    const rank = extract(b, value, [RANK]);
    const old = extract(b, value, [DESCRIPTOR]);
    const fresh = blankUnranked(b, type, rank);
    storePointers(b, fresh.address, moved(loadPointers(b, old, pointerOf(source.type))));
    const src = gep(b, old, pointerOf(source.type), [OFFSET]);
    const dst = gep(b, fresh.address, pointerOf(dest.type), [OFFSET]);
    memcpy(b, dst, src, sub(b, fresh.bytes, indexConstant(b, rank.type, 2 * POINTER_BYTES)));
    return fresh.value;
  },
});

const lowerReinterpretCast = lowering(memref.ReinterpretCast, {
  build(view, b, site) {
    const { offsets, sizes, strides } = sliceOf(view);
    const field = (mixed: Mixed): Field => (typeof mixed === "number" ? mixed : site.value(mixed));
    const descriptor = Descriptor.blank(b, site.type(view.result.type));
    descriptor.setPointers(...pointersOf(b, site, view.source)).set([OFFSET], field(offsets[0]));
    for (const [dim, size] of sizes.entries()) descriptor.setDimension(dim, field(size), field(strides[dim]));
    return descriptor.value;
  },
});

const lowerTranspose = lowering(memref.Transpose, {
  build(view, b, site) {
    const source = new Descriptor(b, site.value(view.in));
    if (view.permutation.isIdentity) return source.value;
    const descriptor = Descriptor.blank(b, site.type(view.result.type));
    for (const field of [ALLOCATED, ALIGNED, OFFSET]) descriptor.set([field], source.get([field]));
    for (const [dim, from] of view.permutation.results.entries())
      for (const list of [SIZES, STRIDES])
        descriptor.set([list, dim], source.get([list, (from as AffineDim).position]));
    return descriptor.value;
  },
});

const lowerView = lowering(memref.View, {
  build({ source, byte_shift, sizes: dynamicSizes, result: { type } }, b, site) {
    const { index } = site.types;
    const bytes = new Descriptor(b, site.value(source));
    const descriptor = Descriptor.blank(b, site.type(type)).set([ALLOCATED], bytes.allocated());
    descriptor.set([ALIGNED], gep(b, bytes.aligned(), i8, [site.value(byte_shift)])).set([OFFSET], 0);
    const { strides } = memref.layoutOf(type);
    const sizes = joinMixed(type.shape, site.values(dynamicSizes));
    let inner: { size: Value; stride: Value } | undefined;
    for (let dim = type.rank - 1; dim >= 0; dim--) {
      const given = sizes[dim];
      const size = typeof given === "number" ? indexConstant(b, index, given) : given;
      descriptor.set([SIZES, dim], size);
      const stride =
        inner && strides[dim] === DYNAMIC ? mul(b, inner.stride, inner.size) : indexConstant(b, index, strides[dim]);
      descriptor.set([STRIDES, dim], stride);
      inner = { size, stride };
    }
    return descriptor.value;
  },
});

/** The size at `position` in the list at `start`, as an index. */
function sizeAt(b: Builder, site: Site, shape: Value<MemRefType>, start: Value, position: Value): Value {
  const element = site.type(shape.type.element);
  return resized(b, load(b, gep(b, start, element, [position]), element), site.types.index, llvm.SExt);
}

const reshapeToRank = lowering(memref.Reshape, {
  match: ({ result }) => result.is(rankedMemRef) && result.type,
  build({ source, shape }, b, site, type) {
    const { index } = site.types;
    const descriptor = Descriptor.blank(b, site.type(type));
    descriptor.setPointers(...pointersOf(b, site, source)).set([OFFSET], 0);
    const { strides } = memref.layoutOf(type);
    let product: Value | undefined;
    for (let dim = type.rank - 1; dim >= 0; dim--) {
      const stride = product && strides[dim] === DYNAMIC ? product : indexConstant(b, index, strides[dim]);
      const position = (): Value => indexConstant(b, index, dim);
      const loaded = (at: Value): Value => sizeAt(b, site, shape, new Descriptor(b, site.value(shape)).aligned(), at);
      const size = type.shape[dim] === DYNAMIC ? loaded(position()) : indexConstant(b, index, type.shape[dim]);
      descriptor.setDimension(dim, size, stride);
      product = mul(b, stride, size);
    }
    return descriptor.value;
  },
});

/** A loop before `op` that counts down from `count` - 1. `step` gives the value to carry on, which starts at 1. */
function countDown(
  b: Builder,
  op: Operation,
  count: Value,
  step: (b: Builder, at: Value, carried: Value) => Value,
): void {
  const { type } = count;
  const one = indexConstant(b, type, 1);
  const last = sub(b, count, one);
  const head = endBlockBefore(op);
  const rest = required(op.block, "block");
  const test = new Block([type, type], op.location);
  const body = new Block();
  for (const block of [test, body]) rest.region?.insert(block, rest);
  b.atEnd(head).create(llvm.Br, { dest: test, destOperands: [last, one] });
  const [at, carried] = test.arguments;
  const testing = b.atEnd(test);
  const isLeft = emit(testing, llvm.ICmp, [at, indexConstant(testing, type, 0)], i1, { predicate: "sge" });
  testing.create(llvm.CondBr, { condition: isLeft.as(bool), trueDest: body, falseDest: rest });
  const inner = b.atEnd(body);
  const next = step(inner, at, carried);
  inner.create(llvm.Br, { dest: test, destOperands: [sub(inner, at, one), next] });
}

const reshapeToUnranked = lowering(
  memref.Reshape,
  {
    match: ({ op, result }) => !result.is(rankedMemRef) && canBranchAt(op),
    build({ op, source, shape, result }, b, site) {
      const { index } = site.types;
      const pointer = pointerOf(result.type);
      const list = new Descriptor(b, site.value(shape));
      const rank = list.size(0);
      const { value, address } = blankUnranked(b, site.type(result.type), rank);
      const pointers = pointersOf(b, site, source);
      // A source has the identity layout, so its offset is 0.
      const offset = source.is(rankedMemRef) ? extract(b, site.value(source), [OFFSET]) : indexConstant(b, index, 0);
      storePointers(b, address, pointers);
      store(b, offset, gep(b, address, pointer, [OFFSET]));
      const sizes = gep(b, address, llvm.structType([pointer, pointer, index, index]), [0, SIZES]);
      const strides = gep(b, sizes, index, [rank]);
      const start = list.aligned();
      countDown(b, op, rank, (inner, dim, stride) => {
        const size = sizeAt(inner, site, shape, start, dim);
        store(inner, size, gep(inner, sizes, index, [dim]));
        store(inner, stride, gep(inner, strides, index, [dim]));
        return mul(inner, stride, size);
      });
      return value;
    },
  },
  "memref.reshape-to-unranked",
);

export const viewRules: readonly Lowering[] = [
  lowerCast,
  lowerMemorySpaceCast,
  lowerReinterpretCast,
  lowerTranspose,
  lowerView,
  reshapeToRank,
  reshapeToUnranked,
];
