import { indexValue } from "../arith/ops.ts";
import { Builder, MemRefType, producer, type Rule, rankedMemRef, rankedTensor, rule } from "../kit.ts";
import { withConstantSizes } from "../memref/allocation-rules.ts";
import * as memref from "../memref/ops.ts";
import { constantOfMixed, splitMixed } from "../shared/mixed.ts";
import * as tensor from "../tensor/ops.ts";
import { AllocTensor, ToBuffer, ToTensor } from "./ops.ts";

/** alloc_tensor(c) -> cast(alloc_tensor() of static size c) */
const allocTensorStaticSizes = rule("alloc-tensor-static-sizes", AllocTensor, {
  match: ({ copy, dynamic_sizes, result }) => !copy && withConstantSizes(result.as(rankedTensor).type, dynamic_sizes),
  build({ shape, sizes }, b, { size_hint, memory_space, result }) {
    const { type } = result.as(rankedTensor);
    return tensor.castTo(
      b,
      b.create(AllocTensor, { dynamic_sizes: sizes, size_hint, memory_space, result: type.withShape(shape) }),
      type,
    );
  },
});

/** dim(alloc_tensor(n), 0) -> n */
const dimOfAllocTensor = rule("dim-of-alloc-tensor", tensor.Dim, {
  match({ source, index: axis }) {
    const [shapes, dim] = [producer(source, AllocTensor)?.op.ask("resultShapes"), constantOfMixed(axis) ?? -1];
    return shapes && dim >= 0 && dim < source.as(rankedTensor).type.rank && { shapes, dim };
  },
  build: ({ shapes, dim }, b) => indexValue(b, shapes(b)[0][dim]),
});

/** tensor.dim(to_tensor(m), i) -> memref.dim(m, i) */
const dimOfToTensor = rule("dim-of-to-tensor", tensor.Dim, {
  match: ({ source }) => producer(source, ToTensor)?.buffer,
  build: (source, b, { index: axis }) => b.create(memref.Dim, { source, index: axis }),
});

/** memref.dim(to_buffer(t), i) -> tensor.dim(t, i) */
const dimOfToBuffer = rule("dim-of-to-buffer", memref.Dim, {
  match: ({ source }) => producer(source, ToBuffer)?.tensor,
  build: (source, b, { index: axis }) => b.create(tensor.Dim, { source, index: axis }),
});

/** load(to_buffer(t), i) -> extract(t, i), if nothing can write to the buffer */
const loadOfToBuffer = rule("load-of-to-buffer", ToBuffer, {
  match({ buffer: { users }, read_only }) {
    const loads = users.flatMap((user) => memref.Load.match(user) ?? []);
    return (
      loads.length > 0 && (read_only || users.every(({ def }) => def === memref.Load || def === memref.Dim)) && loads
    );
  },
  rewrite(loads, _, { tensor: source }) {
    for (const { op, indices } of loads)
      op.replaceWith([Builder.before(op).create(tensor.Extract, { tensor: source.as(rankedTensor), indices })]);
  },
});

/** to_buffer(tensor.cast(t)) -> memref.cast(to_buffer(t)) */
const toBufferOfCast = rule("to-buffer-of-cast", ToBuffer, {
  match({ tensor: cast, buffer: { type } }) {
    const source = producer(cast, tensor.Cast)?.source;
    if (!source?.is(rankedTensor)) return undefined;
    const layout = type instanceof MemRefType ? type.layout : undefined;
    const buffer = MemRefType.get(source.type.shape, type.element, layout, type.memorySpace);
    return memref.areCastCompatible(buffer, type) && { tensor: source, buffer };
  },
  build: (fields, b, { read_only, buffer }) =>
    memref.castTo(b, b.create(ToBuffer, { ...fields, read_only }), buffer.type),
});

function castAlwaysSucceeds(from: memref.BufferType, to: memref.BufferType): boolean {
  const areRanked = from instanceof MemRefType && to instanceof MemRefType;
  return memref.areCastCompatible(from, to) && (!areRanked || memref.isAtLeastAsStatic(from, to));
}

/** to_buffer(to_tensor(m)) -> cast(m), or a copy of m where its layout may not fit */
const toBufferOfToTensor = rule("to-buffer-of-to-tensor", ToBuffer, {
  match({ tensor: contents, buffer: { type } }) {
    const source = producer(contents, ToTensor)?.buffer;
    const canAllocate = type instanceof MemRefType && memref.layoutMap(type).symbolCount === 0;
    return source && (canAllocate || castAlwaysSucceeds(source.type, type)) && source;
  },
  build(source, b, { buffer }) {
    if (castAlwaysSucceeds(source.type, buffer.type)) return memref.castTo(b, source, buffer.type);
    const { dynamics: dynamicSizes } = splitMixed(memref.sizesOf(b, source.as(rankedMemRef)));
    const target = b.create(memref.Alloc, { dynamicSizes, memref: buffer.type });
    b.create(memref.Copy, { source, target });
    return target;
  },
});

export const conversionRules: readonly Rule[] = [
  allocTensorStaticSizes,
  dimOfAllocTensor,
  dimOfToTensor,
  dimOfToBuffer,
  loadOfToBuffer,
  toBufferOfCast,
  toBufferOfToTensor,
];
