import * as affine from "../../../dialects/affine/ops.ts";
import {
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  AffineSymbol,
  type IndexType,
  IntegerSet,
  index,
  indexType,
  product,
  range,
  rankedMemRef,
  typesOf,
  type Value,
} from "../../../dialects/kit.ts";
import { splitMixed } from "../../../dialects/shared/mixed.ts";
import type { Writer } from "../writer.ts";
import { parametersOf, shortLoop } from "./control.ts";
import { build, type Recipe, recipe } from "./recipe.ts";

type Index = Value<IndexType>;

function expression(w: Writer, leaves: readonly AffineExpr[], depth: number): AffineExpr {
  const { random } = w;
  if (leaves.length === 0 || random.chance(0.1)) return AffineConstant.get(random.between(-4, 8));
  if (depth === 0 || random.chance(0.2)) return random.pick(leaves);
  const [lhs, divisor] = [expression(w, leaves, depth - 1), random.pick([1, 2, 2, 3, 4, 4, 8])];
  const symbol = leaves.find((leaf) => leaf instanceof AffineSymbol && random.chance(0.15));
  return random.pick([
    (): AffineExpr => lhs.add(expression(w, leaves, depth - 1)),
    (): AffineExpr => lhs.sub(expression(w, leaves, depth - 1)),
    (): AffineExpr => lhs.add(random.between(-4, 8)),
    (): AffineExpr => lhs.mul(symbol ?? random.pick([divisor, -divisor])),
    (): AffineExpr => lhs.floorDiv(symbol ?? divisor),
    (): AffineExpr => lhs.ceilDiv(symbol ?? divisor),
    (): AffineExpr => lhs.mod(symbol ?? divisor),
  ])();
}

/** An index that affine ops may use here, and small, since their arithmetic assumes that nothing overflows. */
function affineIndex(w: Writer, isDim: boolean): Index {
  const isValid = (value: Value): boolean =>
    value.block === w.entry || (isDim && (w.affineLoops.has(value) || value.definingOp?.def === affine.Apply));
  const isSmall = (value: Value): boolean =>
    typeof w.witness(value) === "bigint" && Math.abs(Number(w.witness(value))) < 1000;
  const old = w.find((value) => value.type === indexType && isValid(value) && isSmall(value));
  return old && w.random.chance(0.75) ? old.as(index) : w.index(w.random.between(-3, 8));
}

function application(w: Writer, resultCount: number): affine.AppliedMap {
  const dims = w.random.several(0, 2, () => affineIndex(w, true));
  const symbols = w.random.several(0, 2, () => affineIndex(w, false));
  const leaves = [...range(dims.length).map(AffineDim.get), ...range(symbols.length).map(AffineSymbol.get)];
  const results = range(resultCount).map(() => expression(w, leaves, 3));
  return { map: AffineMap.get(dims.length, symbols.length, results), operands: [...dims, ...symbols] };
}

function forLoop(w: Writer): void {
  const { lower, upper, step } = shortLoop(w);
  const bound = (number: number): affine.AppliedMap => {
    if (w.random.chance(0.6)) return { map: AffineMap.constant(number), operands: [] };
    const limits = w.random.several(0, 1, () => AffineConstant.get(w.random.between(0, 3)));
    return { map: AffineMap.get(0, 1, [AffineSymbol.get(0), ...limits]), operands: [w.index(number)] };
  };
  const [from, to, inits] = [bound(lower), bound(upper), w.some(0, 2)];
  const region = w.region([[indexType, BigInt(lower)], ...parametersOf(w, inits)], ([i]) => {
    w.affineLoops.add(i);
    w.finish(affine.Yield, inits);
  });
  build(w, affine.For, {
    lowerBoundMap: from.map,
    lowerBoundOperands: from.operands,
    upperBoundMap: to.map,
    upperBoundOperands: to.operands,
    results: typesOf(inits),
    inits,
    step,
    region,
  });
}

function conditional(w: Writer): void {
  const { map, operands } = application(w, w.random.between(1, 2));
  const constraints = map.results.map((expr) => ({ expr, isEquality: w.random.chance(0.25) }));
  const models = w.some(0, 2);
  const [thenRegion, elseRegion] = range(2).map(() => w.region([], () => w.finish(affine.Yield, models)));
  const condition = IntegerSet.get(map.dimCount, map.symbolCount, constraints);
  build(w, affine.If, { operands, condition, thenRegion, elseRegion, results: typesOf(models) });
}

/** A memref and subscripts that stay inside it. */
function access(w: Writer): { memref: Value; map: AffineMap; indices: readonly Index[] } {
  const memref = w.any(rankedMemRef);
  const shape = w.shapeOf(memref);
  const { map, operands } = application(w, shape.length);
  return { memref, map: map.withResults(map.results.map((expr, dim) => expr.mod(shape[dim] || 1))), indices: operands };
}

/** The sizes of a basis, and its fields, which may leave out the outermost. */
function basis(w: Writer): { sizes: number[]; fields: object } {
  const sizes = w.random.several(1, 4, () => w.palette.size() || 1);
  const { statics, dynamics } = splitMixed(sizes.slice(w.random.below(2)).map((size) => w.mixed(size)));
  return { sizes, fields: { static_basis: statics, dynamic_basis: dynamics } };
}

export const affineRecipes: readonly Recipe[] = [
  recipe(affine.Apply, 6, (w) => {
    const { map, operands } = application(w, 1);
    build(w, affine.Apply, { map, mapOperands: operands });
  }),
  ...[affine.Min, affine.Max].map((def) =>
    recipe(def, 2, (w) => build(w, def, application(w, w.random.between(1, 3)))),
  ),
  recipe(affine.For, 3, forLoop),
  recipe(affine.If, 2, conditional),
  recipe(affine.Load, 1, (w) => build(w, affine.Load, { ...access(w), result: undefined })),
  recipe(affine.Store, 1, (w) => {
    const fields = access(w);
    build(w, affine.Store, { ...fields, value: w.of(fields.memref.as(rankedMemRef).type.element) });
  }),
  recipe(affine.DelinearizeIndex, 3, (w) => {
    const { sizes, fields } = basis(w);
    const multi_index = sizes.map(() => indexType);
    build(w, affine.DelinearizeIndex, { ...fields, linear_index: w.indexBelow(product(sizes)), multi_index });
  }),
  recipe(affine.LinearizeIndex, 3, (w) => {
    const { sizes, fields } = basis(w);
    const disjoint = w.random.chance(0.5);
    const multi_index = sizes.map((size) => w.indexBelow(disjoint ? size : size + 2));
    build(w, affine.LinearizeIndex, { ...fields, multi_index, disjoint });
  }),
];
