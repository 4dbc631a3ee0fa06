import * as arith from "../../../dialects/arith/ops.ts";
import { DYNAMIC, elementBytes, index, type Rule, rankedMemRef, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { joinMixed } from "../../../dialects/shared/mixed.ts";
import { outputShapeOf } from "../../../dialects/shared/reshapes.ts";
import { sliceOf, withoutDropped } from "../../../dialects/shared/slices.ts";
import { storageOf } from "../../plan/storage.ts";
import {
  add,
  all,
  binary,
  compare,
  ensure,
  ensureSizes,
  indexValues,
  mul,
  productOf,
  select,
  some,
  sub,
  toIndex,
} from "../../single-ops.ts";
import { checkSizes, denseStrides, describe, describing, flatType, isEmpty, linearized } from "./descriptors.ts";

/** cast(m) -> m, checked to have what the type states */
const flattenCast = describing("flatten-buffer-cast", [memref.Cast, memref.MemorySpaceCast], (b, { source, dest }) => {
  const [descriptor, { type }] = [describe(b, source), dest.as(rankedMemRef)];
  const { sizes, offset, strides } = descriptor;
  ensureSizes(
    b,
    sizes,
    type.shape.map((size, dim) => (size === DYNAMIC ? sizes[dim] : size)),
    `the buffer and '${type}'`,
  );
  const layout = memref.stridesAndOffset(type);
  const holds = (layout ? memref.layoutNumbers(layout) : []).flatMap((stated, i) =>
    stated === DYNAMIC ? [] : compare(b, "eq", [offset, ...strides][i], stated),
  );
  ensure(b, some(b, isEmpty(b, sizes), all(b, ...holds)), `the buffer does not have the layout of '${type}'`);
  return descriptor;
});

/** subview(m) -> m at a later offset, with scaled strides */
const flattenSubView = describing("flatten-subview", memref.SubView, (b, view) => {
  const [whole, { offsets, sizes, strides }, dropped] = [
    describe(b, view.source),
    sliceOf(view),
    memref.droppedDimsOf(view),
  ];
  checkSizes(b, sizes);
  for (const [dim, extent] of whole.sizes.entries()) {
    const ends = [offsets[dim], add(b, offsets[dim], mul(b, sub(b, sizes[dim], 1), strides[dim]))];
    ensure(
      b,
      some(b, isEmpty(b, sizes), all(b, ...ends.map((end) => compare(b, "ult", end, extent)))),
      `the slice is out of range along dimension ${dim}`,
    );
  }
  return {
    ...whole,
    offset: linearized(b, whole, offsets),
    sizes: withoutDropped(sizes, dropped),
    strides: withoutDropped(
      strides.map((stride, dim) => mul(b, stride, whole.strides[dim])),
      dropped,
    ),
  };
});

/** reinterpret_cast(m) -> the memory of m, with the given layout */
const flattenReinterpretation = describing("flatten-reinterpret-cast", memref.ReinterpretCast, (b, view) => {
  const { offsets, sizes, strides } = sliceOf(view);
  checkSizes(b, sizes);
  return { ...describe(b, view.source), offset: offsets[0], sizes, strides };
});

/** transpose(m) -> m with its sizes and strides permuted */
const flattenTranspose = describing("flatten-transpose", memref.Transpose, (b, view) => {
  const [source, order] = [describe(b, view.in), view.permutation.projectedDims ?? []];
  return { ...source, sizes: order.map((dim) => source.sizes[dim]), strides: order.map((dim) => source.strides[dim]) };
});

/** expand_shape(m) -> m with dense strides inside each group */
const flattenExpansion = describing("flatten-expand-shape", memref.ExpandShape, (b, view) => {
  const [source, sizes] = [describe(b, view.src), outputShapeOf(view)];
  const groups = view.reassociation.map((group) => group.map((dim) => sizes[dim]));
  checkSizes(b, sizes);
  ensureSizes(
    b,
    source.sizes,
    groups.map((group) => productOf(b, group)),
    "the buffer and its new shape",
  );
  return {
    ...source,
    sizes,
    strides: groups.length > 0 ? groups.flatMap((group, dim) => denseStrides(b, group, source.strides[dim])) : sizes,
  };
});

/** collapse_shape(m) -> m with each group's innermost stride, checked to be dense inside the group */
const flattenCollapse = describing("flatten-collapse-shape", memref.CollapseShape, (b, { src, reassociation }) => {
  const source = describe(b, src);
  const isUnit = (dim: number): Value => compare(b, "eq", source.sizes[dim], 1);
  const groups = reassociation.map((group) => {
    const sizes = group.map((dim) => source.sizes[dim]);
    const stride = group
      .slice(1)
      .reduce((outer, dim) => select(b, isUnit(dim), outer, source.strides[dim]).as(index), source.strides[group[0]]);
    const isDense = denseStrides(b, sizes, stride).map((dense, i) =>
      some(b, isUnit(group[i]), compare(b, "eq", source.strides[group[i]], dense)),
    );
    ensure(b, some(b, isEmpty(b, source.sizes), all(b, ...isDense)), "the collapsed dimensions are not contiguous");
    return { size: productOf(b, sizes), stride };
  });
  return { ...source, sizes: groups.map(({ size }) => size), strides: groups.map(({ stride }) => stride) };
});

/** reshape(m, shape) -> m with the sizes that are loaded from shape */
const flattenReshape = describing("flatten-reshape", memref.Reshape, (b, { source, shape, result }) => {
  const { type } = result.as(rankedMemRef);
  const sizes = type.shape.map((_, dim) =>
    toIndex(b, b.create(memref.Load, { memref: shape, indices: indexValues(b, [dim]) })),
  );
  checkSizes(b, sizes);
  ensureSizes(
    b,
    sizes,
    type.shape.map((size, dim) => (size === DYNAMIC ? sizes[dim] : size)),
    `the new shape and '${type}'`,
  );
  return { ...describe(b, source), sizes, strides: denseStrides(b, sizes) };
});

/** view(bytes) -> a flat view of the bytes from the shift on */
const flattenByteView = describing(
  "flatten-byte-view",
  memref.View,
  (b, { source, byte_shift, sizes: dynamic, result: { type } }) => {
    const [bytes, sizes] = [describe(b, source), joinMixed(type.shape, dynamic)];
    checkSizes(b, sizes);
    const start = add(b, bytes.offset, byte_shift);
    const room = sub(b, bytes.capacity, binary(b, arith.MinUI, start, bytes.capacity).as(index));
    const capacity = binary(b, arith.DivUI, room, elementBytes(storageOf(type.element))).as(index);
    const memory = b.create(memref.View, {
      source: bytes.memory,
      byte_shift: start,
      sizes: [capacity],
      result: flatType(type.element),
    });
    return { memory, capacity, offset: 0, sizes, strides: denseStrides(b, sizes) };
  },
);

export const viewRules: readonly Rule[] = [
  flattenCast,
  flattenSubView,
  flattenReinterpretation,
  flattenTranspose,
  flattenExpansion,
  flattenCollapse,
  flattenReshape,
  flattenByteView,
];
