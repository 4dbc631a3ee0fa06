import {
  AffineConstant,
  AffineDim,
  AffineMap,
  type AnyOpDef,
  anyOf,
  anyVector,
  i1,
  i32,
  type NumberType,
  product,
  range,
  rankedMemRef,
  rankedTensor,
  ShapedData,
  TensorType,
  typesOf,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { transferMaskType } from "../../../dialects/vector/transfer-map.ts";
import { giveUp } from "../draft.ts";
import type { Writer } from "../writer.ts";
import { contractionMaps } from "./linalg.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { boxIn, factors } from "./shapes.ts";
import { anyNumber } from "./tensor.ts";

const newVector = ({ palette }: Writer, element: VectorType["element"]): VectorType =>
  palette.vector(palette.shape(undefined, 24), element);

/** The vector of `shape`, or the scalar if that is empty. */
const part = ({ element }: VectorType, shape: readonly number[]): VectorType["element"] =>
  shape.length > 0 ? VectorType.get(shape, element) : element;

const kindOf = (w: Writer, { attributeKinds, attributeSlots }: AnyOpDef): unknown =>
  w.random.pick(attributeKinds[attributeSlots.get("kind") ?? 0].choices ?? []);

function position(w: Writer, { shape }: VectorType): Mixed[] {
  const { random } = w;
  const dims = shape.slice(0, random.between(0, shape.length + 1));
  return dims.map((size) =>
    random.chance(w.palette.profile.poisonRate) ? vector.POISON_INDEX : w.mixed(random.below(size)),
  );
}

function createMask(w: Writer, result: VectorType): Value {
  const sizes = (result.rank > 0 ? result.shape : [1]).map((size) => w.random.pick([size, w.random.between(0, size)]));
  return w.random.chance(0.5)
    ? w.b.create(vector.CreateMask, {
        operands: sizes.map((size) => w.index(size + w.random.pick([0, 0, 1, -1]))),
        result,
      })
    : w.b.create(vector.ConstantMask, { mask_dim_sizes: sizes.includes(0) ? sizes.map(() => 0) : sizes, result });
}

const maskOf = (w: Writer, type: VectorType): Value => (w.random.chance(0.6) ? createMask(w, type) : w.of(type));

/** Builds an op, at times inside a `vector.mask` of `shape`. */
function maskable(w: Writer, def: AnyOpDef, fields: object, shape: readonly number[]): void {
  const mask = w.random.chance(0.25) && maskOf(w, VectorType.get(shape, i1));
  const op = def.instantiate(fields, w.b.location);
  if (!mask) return void w.b.insert(op);
  const maskRegion = w.b.region([], (b) => b.create(vector.Yield, { operands: b.insert(op).results }));
  build(w, vector.Mask, { mask, maskRegion, results: typesOf(op.results) });
}

/** A transfer to or from the latest tensor or memref, often at the place of the transfer that made it. */
function transfer(w: Writer, isWrite: boolean): void {
  const { random } = w;
  const base = w.any(anyOf([rankedTensor, rankedMemRef]));
  const shape = w.shapeOf(base);
  const dims = range(shape.length);
  const earlier = random.chance(0.7) ? vector.TransferWrite.match(base.definingOp) : undefined;
  const along = random.chance(0.6) ? dims.slice(random.below(dims.length)) : random.shuffled(random.subset(dims, 0.7));
  const results = along.map((dim) => (!isWrite && random.chance(0.1) ? AffineConstant.get(0) : AffineDim.get(dim)));
  const permutation_map = (random.chance(0.7) && earlier?.permutation_map) || AffineMap.get(dims.length, 0, results);
  const indices = earlier?.indices ?? shape.map((size) => (random.chance(0.6) ? w.index(0) : w.indexBelow(size)));
  const room = permutation_map.results.map((expr) =>
    expr instanceof AffineDim ? shape[expr.position] - Number(w.witness(indices[expr.position])) : Infinity,
  );
  const sizes = room.map((most) => Math.min(random.pick([most, most, w.palette.size()]), 6));
  const type = w.palette.vector(sizes, base.type.element);
  const in_bounds = type.shape.map((size, dim) => room[dim] === Infinity || (size <= room[dim] && random.chance(0.6)));
  const maskType = transferMaskType(type, permutation_map);
  const mask = random.chance(0.2) ? maskOf(w, maskType) : undefined;
  const fields = { base, indices, permutation_map, in_bounds, mask };
  const result = base.type instanceof TensorType ? base.type : undefined;
  if (isWrite) maskable(w, vector.TransferWrite, { ...fields, valueToStore: w.of(type), result }, maskType.shape);
  else maskable(w, vector.TransferRead, { ...fields, padding: w.of(type.element), vector: type }, maskType.shape);
}

/** Every field that a load or store of a memref's last dimension may have. Each op takes the ones that it knows. */
function memoryAccess(w: Writer, def: AnyOpDef): void {
  const base = w.any(rankedMemRef);
  const shape = w.shapeOf(base);
  const indices = shape.map((size) => w.indexBelow(size));
  const room = shape.length > 0 ? shape[shape.length - 1] - Number(w.witness(indices[shape.length - 1])) : 1;
  const type = w.palette.vector([w.random.between(1, room)], base.type.element);
  const takes = (name: string): boolean => def.operandGroups.list.some((group) => group.name === name);
  const lanes = ShapedData.generate(type.shape, (_, lane) =>
    BigInt(w.random.chance(0.7) ? lane : w.random.below(room)),
  );
  const value = takes("pass_thru") || takes("valueToStore") ? w.of(type) : undefined;
  build(w, def, {
    base,
    ...(takes("offsets")
      ? { offsets: indices, indices: w.source(type.withElement(i32), lanes) ?? giveUp() }
      : { indices }),
    mask: takes("mask") ? maskOf(w, type.withElement(i1)) : undefined,
    pass_thru: value,
    valueToStore: value,
    result: takes("valueToStore") ? undefined : type,
  });
}

function contract(w: Writer): void {
  const maps = contractionMaps(w);
  const space = w.palette.vector(w.palette.shape(maps[0].dimCount, 32), w.palette.element());
  const [lhs, rhs, acc] = maps.map((map) =>
    w.of(
      part(
        space,
        (map.projectedDims ?? []).map((loop) => space.shape[loop]),
      ),
    ),
  );
  const iterator_types = range(space.rank).map((loop) =>
    maps[2].projectedDims?.includes(loop) ? "parallel" : "reduction",
  );
  maskable(
    w,
    vector.Contraction,
    { lhs, rhs, acc, indexing_maps: maps, iterator_types, result: acc.type },
    space.shape,
  );
}

const { Load, Store, MaskedLoad, MaskedStore, ExpandLoad, CompressStore, Gather, Scatter } = vector;

export const vectorRecipes: readonly Recipe[] = [
  recipe(vector.Broadcast, 5, (w) => {
    const source = w.any(anyOf([anyNumber, anyVector]));
    const stretched = w.shapeOf(source).map((size) => (size === 1 && w.random.chance(0.5) ? w.palette.size() : size));
    const element = source.type instanceof VectorType ? source.type.element : source.type;
    vector.broadcast(w.b, source, w.palette.vector([...w.palette.shape(w.random.below(3), 8), ...stretched], element));
  }),
  recipe(vector.ShapeCast, 4, (w) => {
    const source = w.any(anyVector);
    vector.shapeCast(w.b, source, source.type.withShape(factors(w, source.type.elementCount, w.random.below(4))));
  }),
  recipe(vector.Transpose, 3, (w) => {
    const source = w.any(anyVector);
    const permutation = w.random.shuffled(range(source.type.rank));
    const result = source.type.withShape(permutation.map((dim) => source.type.shape[dim]));
    build(w, vector.Transpose, { vector: source, permutation, result });
  }),
  recipe(vector.BitCast, 2, (w) => {
    const source = w.any(anyVector);
    const [{ shape, element }, target] = [source.type, w.palette.anyElement()];
    const last = (product(shape.slice(-1)) * (element as NumberType).width) / target.width;
    const sizes = shape.length > 0 ? shape.with(-1, Number.isInteger(last) ? last : giveUp()) : [];
    build(w, vector.BitCast, { source, result: VectorType.get(sizes, target) });
  }),
  recipe(vector.Extract, 7, (w) => {
    const source = w.any(anyVector);
    vector.extract(w.b, source, position(w, source.type));
  }),
  recipe(vector.Insert, 5, (w) => {
    const dest = w.any(anyVector);
    const at = position(w, dest.type);
    vector.insert(w.b, w.of(part(dest.type, dest.type.shape.slice(at.length))), dest, at);
  }),
  recipe(vector.ExtractStridedSlice, 4, (w) => {
    const source = w.any(anyVector);
    const { shape } = source.type;
    const { offsets, sizes } = boxIn(w, shape.slice(0, w.random.between(1, shape.length)));
    const result = source.type.withShape([...sizes, ...shape.slice(sizes.length)]);
    build(w, vector.ExtractStridedSlice, { source, offsets, sizes, strides: sizes.map(() => 1), result });
  }),
  recipe(vector.InsertStridedSlice, 3, (w) => {
    const dest = w.any(anyVector);
    const { offsets, sizes } = boxIn(w, dest.type.shape);
    const valueToStore = w.of(w.palette.vector(sizes.slice(w.random.below(sizes.length)), dest.type.element));
    build(w, vector.InsertStridedSlice, { valueToStore, dest, offsets, strides: valueToStore.type.shape.map(() => 1) });
  }),
  recipe(vector.Shuffle, 3, (w) => {
    const v1 = w.any(anyVector);
    const [rows = 1, ...rest] = v1.type.shape;
    const mask = w.random.several(1, 2 * rows, () => w.random.between(w.random.chance(0.2) ? -1 : 0, 2 * rows - 1));
    build(w, vector.Shuffle, { v1, v2: w.like(v1), mask, vector: v1.type.withShape([mask.length, ...rest]) });
  }),
  recipe(vector.FromElements, 3, (w) => {
    const dest = w.palette.vector(w.palette.shape(undefined, 6), w.any(anyNumber).type);
    const latest = w.values.filter(({ type }) => type === dest.element).slice(-dest.elementCount);
    const elements =
      latest.length === dest.elementCount ? latest : range(dest.elementCount).map(() => w.of(dest.element));
    build(w, vector.FromElements, { elements, dest });
  }),
  ...[vector.CreateMask, vector.ConstantMask].map((def) => recipe(def, 1, (w) => createMask(w, newVector(w, i1)))),
  recipe(vector.MultiDimReduction, 3, (w) => {
    const source = w.any(anyVector);
    const { shape } = source.type;
    const reduction_dims = w.random.subset(range(shape.length));
    const acc = w.of(
      part(
        source.type,
        shape.filter((_, dim) => !reduction_dims.includes(dim)),
      ),
    );
    const kind = kindOf(w, vector.MultiDimReduction);
    maskable(w, vector.MultiDimReduction, { source, acc, reduction_dims, kind, dest: acc.type }, shape);
  }),
  recipe(vector.Reduction, 2, (w) => {
    const source = w.any(anyVector);
    const { element, shape } = source.type;
    const acc = w.random.chance(0.5) ? w.of(element) : undefined;
    maskable(w, vector.Reduction, { vector: source, acc, kind: kindOf(w, vector.Reduction), dest: element }, shape);
  }),
  recipe(vector.Scan, 1, (w) => {
    const source = w.any(anyVector);
    const reduction_dim = w.random.below(source.type.rank);
    const initial_value = w.of(source.type.withShape(source.type.shape.toSpliced(reduction_dim, 1)));
    const [kind, inclusive] = [kindOf(w, vector.Scan), w.random.chance(0.5)];
    build(w, vector.Scan, { source, initial_value, reduction_dim, kind, inclusive });
  }),
  recipe(vector.OuterProduct, 1, (w) => {
    const result = w.palette.vector(w.palette.shape(2), w.palette.element());
    const [lhs, rhs] = result.shape.map((size) => w.of(result.withShape([size])));
    const acc = w.random.chance(0.5) ? w.of(result) : undefined;
    maskable(w, vector.OuterProduct, { lhs, rhs, acc, result }, result.shape);
  }),
  recipe(vector.Contraction, 2, contract),
  recipe(vector.TransferRead, 5, (w) => transfer(w, false)),
  recipe(vector.TransferWrite, 5, (w) => transfer(w, true)),
  ...[Load, Store, MaskedLoad, MaskedStore, ExpandLoad, CompressStore, Gather, Scatter].map((def) =>
    recipe(def, 1, (w) => memoryAccess(w, def)),
  ),
];
