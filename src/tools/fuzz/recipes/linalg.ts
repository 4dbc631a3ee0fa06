import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  type AnyOpDef,
  anyOf,
  Block,
  DictionaryAttr,
  DYNAMIC,
  elementOf,
  FloatType,
  i1,
  i32,
  indexType,
  isIntegerOrIndex,
  MemRefType,
  product,
  type RankedType,
  Region,
  range,
  rankedMemRef,
  rankedTensor,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { packedShape } from "../../../dialects/linalg/pack-layout.ts";
import { convert } from "../../../dialects/linalg/scalar-functions.ts";
import { StructuredOpDef } from "../../../dialects/linalg/structured-def.ts";
import { splitMixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { giveUp, type Parameter } from "../draft.ts";
import { attributeOf } from "../from-definition.ts";
import type { Writer } from "../writer.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { emptyTensor, tensorWith } from "./tensor.ts";

type Indexed = Value<RankedType>;

const indexed = anyOf([rankedTensor, rankedMemRef]);
const containerOf = ({ type }: Value): "tensor" | "memref" => (type instanceof MemRefType ? "memref" : "tensor");

const FLOAT_COMBINERS = [arith.AddF, arith.AddF, arith.AddF, arith.MaximumF, arith.MinNumF, arith.MulF, arith.SubF];
const INTEGER_COMBINERS = [arith.AddI, arith.AddI, arith.MaxSI, arith.MinUI, arith.MulI, arith.XOrI, arith.AndI];

/** An output for an op that reads `lead`: an old value, a filled one or, if it `isOverwritten`, an empty one. */
function destination(w: Writer, lead: Value, shape: readonly number[], element: Type, isOverwritten: boolean): Indexed {
  if (containerOf(lead) === "memref" || w.random.chance(0.3)) return w.holding(containerOf(lead), shape, element);
  const empty = emptyTensor(w, shape, element);
  return isOverwritten && w.random.chance(0.8) ? empty : linalg.fill(w.b, w.of(element), empty);
}

/** The sizes that an operand needs for loops of these extents. */
function shapeUnder({ results }: AffineMap, extents: readonly number[]): number[] {
  const last = extents.map((extent) => BigInt(extent - 1));
  return results.map((expr) => Math.max(Number(expr.evaluate(last)) + 1, 0));
}

/** The latest number, as a `type`, so that what a body computes is what it yields. */
function latestAs(w: Writer, type: Type): Value {
  const latest = w.find((value) => value.block === w.b.block) ?? w.of(type);
  const isConvertible =
    latest.type instanceof FloatType === type instanceof FloatType ||
    !(latest.type === indexType || type === indexType);
  const converted = isConvertible && w.random.chance(0.8) ? convert(w.b, latest, type) : undefined;
  return converted?.type === type ? converted : w.of(type);
}

/** Reads a captured tensor at positions that come from the body's own values, as an embedding does. */
function gather(w: Writer): void {
  const table = w.find(({ type }) => rankedTensor.test(type)) ?? giveUp();
  const indices = w.shapeOf(table).map((size) => {
    const key = w.find(({ type }) => isIntegerOrIndex(type)) ?? giveUp();
    build(w, arith.RemUI, { lhs: convert(w.b, key, indexType), rhs: w.index(size) });
    return w.latest;
  });
  build(w, tensor.Extract, { tensor: table, indices });
}

interface BodyPlan {
  readonly inputs: readonly Value[];
  readonly inits: readonly Value[];
  /** The loops whose indices it may read. */
  readonly loopCount: number;
  /** Whether it combines what it computes with what the outputs held. */
  readonly accumulates: boolean;
}

function body(w: Writer, { inputs, inits, loopCount, accumulates }: BodyPlan): Region {
  const { random } = w;
  const parameter = ({ type }: Value): Parameter => [elementOf(type), w.sample(elementOf(type)) ?? giveUp()];
  return w.region([...inputs, ...inits].map(parameter), (args) =>
    w.scalar(() => {
      const outs = args.slice(inputs.length);
      if (random.chance(0.9)) w.forget(outs);
      for (const dim of random.subset(range(loopCount), 0.15)) w.assume(linalg.Index, { dim }, 0n);
      if (random.chance(0.15)) w.attempt(() => gather(w));
      w.grow(random.below(4));
      const yielded = outs.map((out) => {
        const value = latestAs(w, out.type);
        if (!accumulates) return value;
        const [lhs, rhs] = random.shuffled([out, value]);
        build(w, random.pick<AnyOpDef>(out.type instanceof FloatType ? FLOAT_COMBINERS : INTEGER_COMBINERS), {
          lhs,
          rhs,
        });
        return w.latest;
      });
      w.end(linalg.Yield, yielded);
    }),
  );
}

/** How an input other than the first is indexed: mostly by some loops in some order, at times by a window or a constant. */
function inputMap({ random }: Writer, loopCount: number): AffineMap {
  if (random.chance(0.4)) return AffineMap.identity(loopCount);
  const loops = random.subset(range(loopCount), 0.7).map(AffineDim.get);
  const results = (random.chance(0.5) ? random.shuffled(loops) : loops).map((loop): AffineExpr => {
    if (random.chance(0.85)) return loop;
    const other = random.pick(loops);
    return random.pick([AffineConstant.get(0), other, loop.add(other), loop.mul(2).add(1), loop.floorDiv(2)]);
  });
  return AffineMap.get(loopCount, 0, results);
}

function generic(w: Writer): void {
  const { random, palette } = w;
  const lead = w.any(indexed);
  const shape = w.shapeOf(lead);
  const room = Math.ceil(palette.maxElements / (product(shape) || 1));
  const sizes = [...shape, ...palette.shape(random.pick([0, 0, 0, 1, 1, 2]), room)];
  const loops = range(sizes.length);
  const order = random.chance(0.7) ? loops : random.shuffled(loops);
  const extents = loops.map((loop) => sizes[order.indexOf(loop)]);
  const reduced = random.chance(0.4) ? random.subset(loops) : [];
  const kept = loops.filter((loop) => !reduced.includes(loop));
  const otherMaps = random.several(0, 2, () => inputMap(w, loops.length));
  const others = otherMaps.map((map) => w.holding(containerOf(lead), shapeUnder(map, extents), elementNear(w, lead)));
  const initMaps = random.several(1, random.pick([1, 1, 2]), () =>
    AffineMap.projection(loops.length, random.chance(0.8) ? kept : random.shuffled(kept)),
  );
  const accumulates = reduced.length > 0 || random.chance(0.1);
  const inits = initMaps.map((map) =>
    destination(w, lead, shapeUnder(map, extents), elementNear(w, lead), !accumulates),
  );
  const inputs = [lead, ...others];
  build(w, linalg.Generic, {
    inputs,
    outputs: inits,
    indexing_maps: [AffineMap.projection(loops.length, order.slice(0, shape.length)), ...otherMaps, ...initMaps],
    iterator_types: loops.map((loop) => (reduced.includes(loop) ? "reduction" : "parallel")),
    region: body(w, { inputs, inits, loopCount: loops.length, accumulates }),
  });
}

const elementNear = ({ random, palette }: Writer, { type }: Value): Type =>
  random.chance(0.75) ? elementOf(type) : palette.anyElement();

/** The indexing maps that a named op has for operands of the rank of `lead`. They are asked of an op that is never placed. */
function impliedMaps(w: Writer, def: AnyOpDef, fields: object, lead: Value, arity: number): readonly AffineMap[] {
  const operands = { inputs: range(arity).map(() => lead), outputs: [lead], region: new Region(new Block()) };
  const probe = def.instantiate({ ...fields, ...operands }, w.b.location);
  const { indexingMaps } = required(probe.ask("structured"), "loops");
  probe.erase();
  return indexingMaps;
}

/** Any named op, from its indexing maps. The latest tensor becomes an operand if its rank suits one. */
function named(w: Writer, def: AnyOpDef, arityOf: (attributes: DictionaryAttr) => number): void {
  const { random, palette } = w;
  const lead = w.any(indexed);
  const fields: Record<string, unknown> = {};
  const written = def.attributeKinds.flatMap((kind, slot) => {
    const attribute = kind.choices && attributeOf(w, kind, 0);
    return attribute ? [[def.attributeNames[slot], attribute] as const] : [];
  });
  const discardable = DictionaryAttr.get(written);
  const arity = arityOf(discardable);
  fields.discardable = discardable;
  if (def === linalg.Contract) fields.indexing_maps = contractionMaps(w);
  let maps = impliedMaps(w, def, fields, lead, arity);
  const axes = maps[0].results.filter((expr) => !(expr instanceof AffineDim));
  for (const name of axes.length > 0 ? ["strides", "dilations"] : [])
    fields[name] = axes.map(() => random.pick([1, 1, 2]));
  if (def.attributeSlots.has("indexing_maps"))
    fields.indexing_maps = maps.map((map, i) =>
      i < arity && random.chance(0.2) ? map.withResults(random.shuffled(map.results)) : map,
    );
  maps = impliedMaps(w, def, fields, lead, arity);
  const extents = palette.shape(maps[0].dimCount, 4 * palette.maxElements);
  const place = maps.findIndex((map) => map.projectedDims?.length === lead.type.rank && random.chance(0.7));
  for (const [dim, loop] of (maps[place]?.projectedDims ?? []).entries()) extents[loop] = w.shapeOf(lead)[dim];
  const operands = maps.map((map, i) => {
    const shape = shapeUnder(map, extents);
    const element = random.chance(0.9) ? lead.type.element : palette.anyElement();
    if (i === arity) return i === place ? lead : destination(w, lead, shape, element, map.isPermutation);
    if (def === linalg.Fill) return w.of(element);
    if (shape.length === 0 && arity > 2) return w.of(random.pick([i32, element]));
    if (def === linalg.Select && i === 0) return w.holding(containerOf(lead), shape, i1);
    return i === place ? lead : w.holding(containerOf(lead), shape, element);
  });
  build(w, def, { ...fields, inputs: operands.slice(0, -1), outputs: operands.slice(-1) });
}

/** Each loop is a batch, a row, a column or summed over. */
export function contractionMaps({ random }: Writer): AffineMap[] {
  const absentFrom = [2, ...random.several(1, 3, () => random.between(-1, 2))];
  const loops = range(absentFrom.length);
  return range(3).map((operand) =>
    AffineMap.projection(loops.length, random.shuffled(loops.filter((loop) => absentFrom[loop] !== operand))),
  );
}

/** A layout that packs `shape`, and the sizes of its tiles at run time. */
function packing(w: Writer, shape: readonly number[]): { fields: object; packed: number[]; tiles: number[] } {
  const dims = range(shape.length);
  const inner_dims_pos = w.random.shuffled(w.random.subset(dims, 0.6));
  const outer_dims_perm = w.random.chance(0.5) ? [] : w.random.shuffled(dims);
  const tiles = inner_dims_pos.map((dim) => w.random.pick([1, 2, 4, shape[dim] || 1]));
  const { statics, dynamics } = splitMixed(tiles.map((tile) => (w.random.chance(0.3) ? w.mixed(tile) : tile)));
  const layout = { inner_dims_pos, outer_dims_perm };
  return {
    fields: { ...layout, static_inner_tiles: statics, inner_tiles: dynamics },
    packed: packedShape({ ...layout, static_inner_tiles: tiles }, shape),
    tiles: statics,
  };
}

/** An empty packed tensor, whose type states just the tile sizes that the op does. */
function packedEmpty(w: Writer, packed: readonly number[], tiles: readonly number[], element: Type): Value {
  const rank = packed.length - tiles.length;
  const sizes = packed.map((size, dim) =>
    dim < rank ? w.mixed(size) : tiles[dim - rank] === DYNAMIC ? w.index(size) : size,
  );
  return tensor.empty(w.b, sizes, element);
}

function pack(w: Writer): void {
  const source = w.any(rankedTensor);
  const [shape, { element }] = [w.shapeOf(source), source.type];
  const { fields, packed, tiles } = packing(w, shape);
  const padding_value = product(packed) > product(shape) || w.random.chance(0.2) ? w.of(element) : undefined;
  build(w, linalg.Pack, { ...fields, source, padding_value, dest: packedEmpty(w, packed, tiles, element) });
  if (w.random.chance(0.6)) return;
  const result = w.latest;
  build(w, linalg.Unpack, { ...fields, source: result, dest: destination(w, source, shape, element, true) });
}

function unpack(w: Writer): void {
  const [shape, element] = [w.palette.shape(), w.palette.element()];
  const { fields, packed } = packing(w, shape);
  const source = tensorWith(w, packed, element);
  build(w, linalg.Unpack, { ...fields, source, dest: destination(w, source, shape, element, true) });
}

/** Most named ops are convolutions, which would crowd out the rest. */
function namedWeight({ name }: AnyOpDef): number {
  if (/conv|pooling/.test(name)) return 0.5;
  return /\.(batch_)?matmul|fill$|contract|elementwise|copy/.test(name) ? 7 : 1;
}

export const linalgRecipes: readonly Recipe[] = [
  recipe(linalg.Generic, 70, generic),
  ...Object.values(linalg)
    .flat()
    .flatMap((def) => {
      const arity = def instanceof StructuredOpDef && def.own.arity;
      return arity ? recipe(def, namedWeight(def), (w) => named(w, def, arity)) : [];
    }),
  recipe(linalg.Map, 4, (w) => {
    const lead = w.any(indexed);
    const shape = w.shapeOf(lead);
    const sibling = (): Value => w.of(lead.type.withElement(elementNear(w, lead)), shape);
    const [inputs, init] = [[lead, ...w.random.several(0, 1, sibling)], sibling()];
    build(w, linalg.Map, {
      inputs,
      init,
      mapper: body(w, { inputs, inits: [init], loopCount: 0, accumulates: false }),
    });
  }),
  recipe(linalg.Reduce, 8, (w) => {
    const lead = w.any(indexed);
    const dimensions = w.random.subset(range(lead.type.rank));
    const kept = (sizes: readonly number[]): number[] => sizes.filter((_, dim) => !dimensions.includes(dim));
    const inputs = [lead, ...w.random.several(0, 1, () => w.like(lead))];
    const inits = inputs.map(() => w.of(lead.type.withShape(kept(lead.type.shape)), kept(w.shapeOf(lead))));
    const combiner = body(w, { inputs, inits, loopCount: 0, accumulates: true });
    build(w, linalg.Reduce, { inputs, inits, dimensions, combiner });
  }),
  recipe(linalg.Transpose, 10, (w) => {
    const input = w.any(indexed);
    const permutation = w.random.shuffled(range(input.type.rank));
    const [stated, shape] = [input.type.shape, w.shapeOf(input)].map((sizes) => permutation.map((dim) => sizes[dim]));
    build(w, linalg.Transpose, { input, permutation, init: w.of(input.type.withShape(stated), shape) });
  }),
  recipe(linalg.Broadcast, 8, (w) => {
    const input = w.any(indexed);
    const [stated, shape] = [[...input.type.shape], [...w.shapeOf(input)]];
    const added = w.palette.shape(w.random.below(3));
    const dimensions = w.random
      .shuffled(range(shape.length + added.length))
      .slice(0, added.length)
      .sort();
    for (const [i, dim] of dimensions.entries()) {
      shape.splice(dim, 0, added[i]);
      stated.splice(dim, 0, ...w.palette.blurred([added[i]]));
    }
    build(w, linalg.Broadcast, { input, dimensions, init: w.of(input.type.withShape(stated), shape) });
  }),
  recipe(linalg.Softmax, 3, (w) => {
    const input = w.any(rankedTensor);
    const fields = { input, output: w.like(input), dimension: w.random.below(input.type.rank), result: [input.type] };
    if (input.type.element instanceof FloatType) build(w, linalg.Softmax, fields);
  }),
  recipe(linalg.Pack, 6, pack),
  recipe(linalg.Unpack, 3, unpack),
];
