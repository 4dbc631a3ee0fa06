import * as bufferization from "../../../dialects/bufferization/ops.ts";
import {
  AffineMap,
  DYNAMIC,
  MemRefType,
  product,
  range,
  rankedMemRef,
  rankedTensor,
  rowMajorStrides,
  TensorType,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { giveUp } from "../draft.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { boxIn, expandedSizes, expansion, factors, grouping, mixedSlice, someUnitDims } from "./shapes.ts";
import { newShape } from "./tensor.ts";

export const memrefRecipes: readonly Recipe[] = [
  ...[memref.Alloc, memref.Alloca].map((def) =>
    recipe(def, 2, (w) => {
      const { statics, dynamics } = newShape(w);
      build(w, def, { dynamicSizes: dynamics, memref: MemRefType.get(statics, w.palette.element()) });
    }),
  ),
  recipe(memref.Cast, 3, (w) => {
    const source = w.any(rankedMemRef);
    const shape = w.shapeOf(source).map((size) => (w.random.chance(0.5) ? DYNAMIC : size));
    build(w, memref.Cast, { source, dest: source.type.withShape(shape) });
  }),
  recipe(memref.Copy, 2, (w) => {
    const source = w.any(rankedMemRef);
    build(w, memref.Copy, { source, target: w.holding("memref", w.shapeOf(source), source.type.element) });
  }),
  recipe(memref.SubView, 6, (w) => {
    const source = w.any(rankedMemRef);
    const slice = mixedSlice(w, boxIn(w, w.shapeOf(source)));
    memref.subview(w.b, source, slice, someUnitDims(w, slice));
  }),
  recipe(memref.ReinterpretCast, 2, (w) => {
    const source = w.any(rankedMemRef);
    const shape = w.shapeOf(source);
    const sizes = w.random.chance(0.5) ? shape : factors(w, product(shape), w.random.between(1, 3));
    const [extents, strides] = [sizes, rowMajorStrides(sizes)].map((list) => list.map((each) => w.mixed(each)));
    memref.reinterpretCast(w.b, source, w.mixed(0), extents, strides);
  }),
  recipe(memref.CollapseShape, 3, (w) => {
    const src = w.any(rankedMemRef);
    const reassociation = grouping(w, src.type.rank);
    build(w, memref.CollapseShape, { src, reassociation, result: memref.collapsedType(src.type, reassociation) });
  }),
  recipe(memref.ExpandShape, 3, (w) => {
    const source = w.any(rankedMemRef);
    const { groups, sizes } = expansion(w, w.shapeOf(source));
    memref.expandShape(w.b, source, groups, expandedSizes(w, source.type.shape, groups, sizes));
  }),
  recipe(memref.ExtractStridedMetadata, 2, (w) => {
    const source = w.any(rankedMemRef);
    const shape = w.shapeOf(source);
    const { base_buffer, offset, strides } = w.b.createOp(memref.ExtractStridedMetadata, { source });
    // A stride that no step is ever taken by may be anything.
    w.forget(shape.includes(0) ? [base_buffer, offset, ...strides] : strides.filter((_, dim) => shape[dim] === 1));
  }),
  recipe(bufferization.ToTensor, 2, (w) => {
    const buffer = w.fresh(w.palette.type(rankedMemRef) ?? giveUp())?.as(rankedMemRef) ?? giveUp();
    // The tensor may share its memory, which must then stay as it is.
    w.forget([buffer]);
    build(w, bufferization.ToTensor, { buffer, result: TensorType.get(buffer.type.shape, buffer.type.element) });
  }),
  recipe(bufferization.ToBuffer, 2, (w) => {
    const tensor = w.any(rankedTensor);
    const buffer = w.b.create(bufferization.ToBuffer, {
      tensor,
      buffer: MemRefType.get(tensor.type.shape, tensor.type.element),
    });
    // It may or may not be the memory that the tensor came from, so it is only read.
    w.forget([buffer]);
    if (w.random.chance(0.5)) build(w, bufferization.ToTensor, { buffer, result: tensor.type });
    else build(w, memref.Load, { memref: buffer, indices: w.shapeOf(buffer).map((size) => w.indexBelow(size)) });
  }),
  recipe(memref.Transpose, 1, (w) => {
    const source = w.any(rankedMemRef);
    const permutation = AffineMap.projection(source.type.rank, w.random.shuffled(range(source.type.rank)));
    build(w, memref.Transpose, { in: source, permutation, result: memref.transposedType(source.type, permutation) });
  }),
];
