import { DYNAMIC, MemRefType, type Operation, rankedMemRef, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { outputShapeOf, type Reassociation } from "../../../dialects/shared/reshapes.ts";
import { sliceOf } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { anyBufferFor, type BufferTypes, bufferFor } from "../buffer-types.ts";
import type { Replacement } from "../model.ts";
import { always, type Model, model } from "../model.ts";
import { refuseIf } from "../tensors.ts";
import { viewOfFirst } from "./shared.ts";

function stridedTypeOf(op: Operation, source: Value, types: BufferTypes): MemRefType {
  const type = types.of(source);
  refuseIf(op, !memref.stridedMemRef.test(type) && `cannot take a view of '${type}', which is not strided`);
  return type as MemRefType;
}

const cast = model(tensor.Cast, ({ source, dest }) => ({
  aliases: viewOfFirst,
  bufferType(_, types): memref.BufferType {
    const from = types.of(source);
    return from instanceof MemRefType
      ? bufferFor(dest.type, from.memorySpace, from.layout)
      : anyBufferFor(dest.type, from.memorySpace);
  },
  rewrite: (b, site) => [memref.castTo(b, site.buffer(source), site.types.of(dest))],
}));

const extractSlice = model(tensor.ExtractSlice, (view) => ({
  aliases: viewOfFirst,
  isPartial: always,
  bufferType: (_, types) =>
    memref.subviewType(stridedTypeOf(view.op, view.source, types), sliceOf(view), tensor.droppedDimsOf(view)),
  rewrite: (b, site) => [memref.subview(b, site.ranked(view.source), sliceOf(view), tensor.droppedDimsOf(view))],
}));

const expandShape = model(tensor.ExpandShape, (view) => ({
  aliases: viewOfFirst,
  bufferType: (_, types) =>
    memref.expandedType(stridedTypeOf(view.op, view.src, types), view.reassociation, view.result.type.shape),
  rewrite: (b, site) => [
    memref.expandShape(
      b,
      site.ranked(view.src),
      view.reassociation,
      outputShapeOf(view),
      site.types.of(view.result) as MemRefType,
    ),
  ],
}));

/** The collapsed type, if the source's type proves each group contiguous. */
function provenCollapse(source: MemRefType, groups: Reassociation): MemRefType | undefined {
  const { strides } = memref.layoutOf(source);
  const isKnown = (group: readonly number[]): boolean => {
    const moving = group.slice(group.findIndex((dim) => source.shape[dim] !== 1));
    const isStatic = (dim: number, i: number): boolean =>
      strides[dim] !== DYNAMIC && (i === 0 || source.shape[dim] !== DYNAMIC);
    return moving.length < 2 || moving.every(isStatic);
  };
  return memref.hasIdentityLayout(source) || groups.every(isKnown) ? memref.collapsedType(source, groups) : undefined;
}

/** It reads, since it may have to copy. */
const collapseShape = model(tensor.CollapseShape, ({ op, src, reassociation, result }) => ({
  reads: always,
  aliases: viewOfFirst,
  bufferType(_, types): memref.BufferType {
    const from = stridedTypeOf(op, src, types);
    return provenCollapse(from, reassociation) ?? bufferFor(result.type, from.memorySpace);
  },
  rewrite(b, site): Replacement {
    const source = site.ranked(src);
    return [
      memref.collapseShape(
        b,
        provenCollapse(source.type, reassociation) ? source : site.copy(b, source),
        reassociation,
      ),
    ];
  },
}));

const reshape = model(tensor.Reshape, ({ source, shape, result }) => ({
  reads: ({ index }) => index === 1,
  aliases: viewOfFirst,
  bufferType: (_, types) => bufferFor(result.type, types.of(source).memorySpace),
  rewrite(b, site): Replacement {
    const given = site.buffer(source);
    const sizes = site.ranked(shape);
    const contiguous = given.is(rankedMemRef) && !memref.hasIdentityLayout(given.type) ? site.copy(b, given) : given;
    return [b.create(memref.Reshape, { source: contiguous, shape: sizes, result: site.types.of(result) })];
  },
}));

export const tensorViewModels: readonly Model[] = [cast, extractSlice, expandShape, collapseShape, reshape];
