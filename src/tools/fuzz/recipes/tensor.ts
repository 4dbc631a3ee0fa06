import {
  anyType,
  DYNAMIC,
  type IndexType,
  i32,
  i64,
  indexType,
  isNumberType,
  product,
  type Region,
  range,
  rankedTensor,
  refine,
  ShapedData,
  TensorType,
  type Type,
  type TypeConstraint,
  type Value,
} from "../../../dialects/kit.ts";
import { type Mixed, splitMixed } from "../../../dialects/shared/mixed.ts";
import { sliceFields, withoutDropped } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Ranked } from "../../../dialects/tensor/types.ts";
import { giveUp, type Parameter } from "../draft.ts";
import type { Writer } from "../writer.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { boxIn, expandedSizes, expansion, factors, grouping, mixedSlice, someUnitDims } from "./shapes.ts";

export const anyNumber: TypeConstraint = refine(anyType, "number", isNumberType);

export const tensorWith = (w: Writer, shape: readonly number[], element: Type): Ranked =>
  w.holding("tensor", shape, element).as(rankedTensor);

export const emptyTensor = (w: Writer, shape: readonly number[], element: Type): Ranked =>
  tensor.empty(
    w.b,
    shape.map((size) => w.mixed(size)),
    element,
  );

/** A new shape: its static form, and values for the sizes that this leaves out. */
export function newShape(w: Writer): { statics: number[]; dynamics: Value<IndexType>[] } {
  return splitMixed<Value<IndexType>>(w.palette.shape().map((size) => w.mixed(size)));
}

/** A region that gives an element for each position. */
function elementRegion(w: Writer, rank: number, element: Type): Region {
  const position = range(rank).map((): Parameter => [indexType, 0n]);
  return w.region(position, () =>
    w.scalar(() => {
      w.grow(w.random.below(3));
      w.end(tensor.Yield, [w.of(element)]);
    }),
  );
}

function insertSlice(w: Writer): void {
  const dest = w.any(rankedTensor);
  const box = boxIn(w, w.shapeOf(dest));
  const slice = mixedSlice(w, box);
  const dropped = someUnitDims(w, slice);
  const type = dest.type.withShape(withoutDropped(splitMixed(slice.sizes).statics, dropped));
  tensor.insertSlice(w.b, w.of(type, withoutDropped(box.sizes, dropped)), dest, slice);
}

/** Puts the latest tensor into a larger one, as into a cache. */
function insertIntoLarger(w: Writer): void {
  const source = w.any(rankedTensor);
  const sizes = w.shapeOf(source);
  const shape = sizes.map((size) => size + w.random.pick([0, 0, 1, 3]));
  const { offsets, strides } = mixedSlice(w, boxIn(w, shape, sizes));
  const dest = tensorWith(w, shape, source.type.element);
  tensor.insertSlice(w.b, source, dest, { offsets, strides, sizes: tensor.sizesOf(w.b, source) });
}

/** Takes out, or puts in again, the very slice that the latest insertion or extraction had. */
function sameSliceAgain(w: Writer): void {
  const op = w.find(({ definingOp }) =>
    [tensor.InsertSlice, tensor.ExtractSlice].some((def) => def.match(definingOp)),
  )?.definingOp;
  const [inserted, extracted] = [tensor.InsertSlice.match(op), tensor.ExtractSlice.match(op)];
  const view = inserted ?? extracted ?? giveUp();
  const [part, whole] = inserted ? [inserted.source, inserted.result] : [view.result, view.source];
  const { offsets, sizes, strides, static_offsets, static_sizes, static_strides } = view;
  const fields = { offsets, sizes, strides, static_offsets, static_sizes, static_strides };
  if (w.random.chance(0.5)) build(w, tensor.ExtractSlice, { ...fields, source: w.like(whole), result: part.type });
  else build(w, tensor.InsertSlice, { ...fields, source: w.like(part), dest: w.like(whole) });
}

function pad(w: Writer): void {
  const source = w.any(rankedTensor);
  const amount = (): Mixed => (w.random.chance(0.08) ? w.index(-1) : w.mixed(w.random.pick([0, 0, 1, 2])));
  const side = (): Mixed[] => source.type.shape.map(amount);
  const padding = { low: side(), high: side() };
  const { element, rank, shape } = source.type;
  if (w.random.chance(0.75)) return void tensor.pad(w.b, source, padding, w.of(element));
  const region = elementRegion(w, rank, element);
  const result = source.type.withShape(tensor.paddedShape(shape, padding));
  build(w, tensor.Pad, { source, ...tensor.paddingFields(padding), region, result, nofold: w.random.chance(0.2) });
}

function concat(w: Writer): void {
  const first = w.any(rankedTensor);
  const shape = w.shapeOf(first);
  const dim = shape.length > 0 ? w.random.below(shape.length) : giveUp();
  const others = w.random.several(0, 2, () =>
    tensorWith(w, shape.with(dim, w.random.pick([shape[dim], w.palette.size()])), first.type.element),
  );
  tensor.concat(w.b, w.random.shuffled([first, ...others]), dim);
}

function reshape(w: Writer): void {
  const source = w.any(rankedTensor);
  const sizes = factors(w, product(w.shapeOf(source)), w.random.between(1, 3));
  const type = TensorType.get([sizes.length], w.random.pick([indexType, i64]));
  const shape =
    type.element === indexType
      ? w.b.create(tensor.FromElements, { elements: sizes.map((size) => w.index(size)), result: type })
      : w.source(type, new ShapedData(type.shape, sizes.map(BigInt)));
  build(w, tensor.Reshape, {
    source,
    shape: shape ?? giveUp(),
    result: source.type.withShape(w.palette.blurred(sizes)),
  });
}

/** Coordinates along some dimensions of a tensor, and the type of the slices at them. */
function coordinates(
  w: Writer,
  whole: Ranked,
): { dims: number[]; indices: Value; slices: TensorType; shape: number[] } {
  const extents = w.shapeOf(whole);
  const dims = w.random.subset(range(extents.length), 0.6);
  const batch = w.palette.shape(w.random.below(3), 6);
  const data = ShapedData.generate([...batch, dims.length], (at) =>
    BigInt(w.random.below(extents[dims[at[batch.length]]])),
  );
  const indices = w.source(TensorType.get(data.shape, w.random.pick([indexType, i32, i64])), data) ?? giveUp();
  const kept = w.random.pick([[], [1]]);
  const sliced = (sizes: readonly number[]): number[] => [
    ...batch,
    ...sizes.flatMap((size, dim) => (dims.includes(dim) ? kept : size)),
  ];
  return { dims, indices, slices: whole.type.withShape(sliced(whole.type.shape)), shape: sliced(extents) };
}

export const tensorRecipes: readonly Recipe[] = [
  recipe(tensor.Empty, 1, (w) => emptyTensor(w, w.palette.shape(), w.palette.element())),
  recipe(tensor.Splat, 1, (w) => {
    const [input, { statics, dynamics }] = [w.any(anyNumber), newShape(w)];
    build(w, tensor.Splat, { input, dynamicSizes: dynamics, aggregate: TensorType.get(statics, input.type) });
  }),
  recipe(tensor.FromElements, 2, (w) => {
    const result = TensorType.get(w.palette.shape(undefined, 6), w.any(anyNumber).type);
    build(w, tensor.FromElements, { elements: range(result.elementCount).map(() => w.of(result.element)), result });
  }),
  recipe(tensor.Generate, 1, (w) => {
    const { statics, dynamics } = newShape(w);
    const result = TensorType.get(statics, w.palette.element());
    build(w, tensor.Generate, {
      dynamicExtents: dynamics,
      result,
      body: elementRegion(w, result.rank, result.element),
    });
  }),
  recipe(tensor.Cast, 3, (w) => {
    const source = w.any(rankedTensor);
    const shape = w.shapeOf(source).map((size) => (w.random.chance(0.5) ? DYNAMIC : size));
    build(w, tensor.Cast, { source, dest: source.type.withShape(shape) });
  }),
  recipe(tensor.ExtractSlice, 5, (w) => {
    const source = w.any(rankedTensor);
    const slice = mixedSlice(w, boxIn(w, w.shapeOf(source)));
    const result = source.type.withShape(withoutDropped(splitMixed(slice.sizes).statics, someUnitDims(w, slice)));
    build(w, tensor.ExtractSlice, { source, ...sliceFields(slice), result });
  }),
  recipe(tensor.InsertSlice, 2, insertSlice),
  recipe(tensor.InsertSlice, 2, insertIntoLarger),
  recipe(tensor.InsertSlice, 2, sameSliceAgain),
  recipe(tensor.CollapseShape, 3, (w) => {
    const source = w.any(rankedTensor);
    const isScalar = source.type.elementCount === 1 && w.random.chance(0.5);
    tensor.collapseShape(w.b, source, isScalar ? [] : grouping(w, source.type.rank));
  }),
  recipe(tensor.ExpandShape, 3, (w) => {
    const source = w.any(rankedTensor);
    const { groups, sizes } = expansion(w, w.shapeOf(source));
    tensor.expandShape(w.b, source, groups, expandedSizes(w, source.type.shape, groups, sizes));
  }),
  recipe(tensor.Reshape, 1, reshape),
  recipe(tensor.Pad, 3, pad),
  recipe(tensor.Concat, 3, concat),
  recipe(tensor.Gather, 1, (w) => {
    const source = w.any(rankedTensor);
    const { dims, indices, slices } = coordinates(w, source);
    build(w, tensor.Gather, { source, indices, gather_dims: dims, result: slices });
  }),
  recipe(tensor.Scatter, 1, (w) => {
    const dest = w.any(rankedTensor);
    const { dims, indices, slices, shape } = coordinates(w, dest);
    const source = w.of(slices, shape);
    build(w, tensor.Scatter, { source, dest, indices, scatter_dims: dims, unique: true, result: dest.type });
  }),
];
