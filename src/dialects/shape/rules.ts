import * as arith from "../arith/ops.ts";
import {
  allDefined,
  type Builder,
  constantBool,
  DYNAMIC,
  haveCompatibleShapes,
  IntegerAttr,
  indexType,
  producer,
  type Rule,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  sameItems,
  TensorType,
  type Type,
  typesOf,
  type Value,
} from "../kit.ts";
import * as tensor from "../tensor/ops.ts";
import { materializeConstant } from "./constant-ops.ts";
import { broadcastExtents, constantExtents, type Extents, statedSizes } from "./meaning.ts";
import * as shape from "./ops.ts";
import { extentTensor, holdsRank, type ShapeValue, size, sizeOrIndex } from "./types.ts";

const distinct = <T>(items: readonly T[]): T[] => [...new Set(items)];

/** An extent tensor as a `!shape.shape` or as another extent tensor type. */
function convert(b: Builder, extents: Value<TensorType>, type: Type): ShapeValue {
  return type instanceof TensorType
    ? tensor.castTo(b, extents, type)
    : b.create(shape.FromExtentTensor, { input: extents });
}

/** cast(shape_of(t)) -> shape_of(t) */
const castOfShapeOf = rule("cast-of-shape-of", tensor.Cast, {
  match({ source, dest }) {
    const arg = producer(source, shape.ShapeOf)?.arg;
    return arg?.is(rankedTensor) && holdsRank(dest.type, arg.type.rank) && arg;
  },
  build: (arg, b, { dest }) => b.create(shape.ShapeOf, { arg, result: dest.type }).as(extentTensor),
});

/** shape_of(reshape(t, s)) -> s */
const shapeOfReshape = rule("shape-of-reshape", shape.ShapeOf, {
  match({ arg, result: { type } }) {
    const sizes = producer(arg, tensor.Reshape)?.shape.as(rankedTensor);
    return sizes && type instanceof TensorType && tensor.joinShapes(sizes.type.shape, type.shape) && sizes;
  },
  build(sizes, b, { result }) {
    const out = sizes.type.withElement(indexType);
    const extents = sizes.type === out ? sizes : b.create(arith.IndexCast, { in: sizes, out }).as(rankedTensor);
    return convert(b, extents, result.type);
  },
});

/** extract(shape_of(t), i) -> dim(t, i) */
const extentOfTensor = rule("extent-of-tensor", tensor.Extract, {
  match({ tensor: extents }) {
    const shaped = producer(extents, shape.ShapeOf)?.arg;
    return shaped?.is(tensor.tensorWithDims) && shaped;
  },
  build: (source, b, { indices }) => b.create(tensor.Dim, { source, index: indices[0] }),
});

/** shape_of(t) -> const_shape, if the type of t is static */
const staticShapeOf = rule("static-shape-of", shape.ShapeOf, {
  match({ arg }) {
    const sizes = statedSizes(arg.type);
    return sizes && !sizes.includes(DYNAMIC) && sizes.map(BigInt);
  },
  build: (extents, b, { result: { type } }) => shape.constShape(b, extents, type),
});

/** rank(shape_of(t)) -> the rank of t */
const rankOfShapeOf = rule("rank-of-shape-of", shape.Rank, {
  match({ shape: extents }) {
    const type = producer(extents, shape.ShapeOf)?.arg.type;
    return type instanceof TensorType && IntegerAttr.get(indexType, type.rank);
  },
  build: (value, b, { rank }) => required(materializeConstant(b, value, rank.type), "constant").as(sizeOrIndex),
});

/** size_to_index(index_to_size(i)) -> i */
const indexThroughSize = rule("index-through-size", shape.SizeToIndex, {
  match: ({ arg }) => producer(arg, shape.IndexToSize)?.arg,
  build: (original) => original,
});

/** index_to_size(size_to_index(s)) -> s */
const sizeThroughIndex = rule("size-through-index", shape.IndexToSize, {
  match({ arg }) {
    const original = producer(arg, shape.SizeToIndex)?.arg;
    return original?.is(size) && original;
  },
  build: (original) => original,
});

/** broadcast(a, b) : tensor<?xindex> -> cast(broadcast(a, b) : tensor<Nxindex>) */
const broadcastKnownRank = rule("broadcast-known-rank", shape.Broadcast, {
  match({ shapes, result }) {
    const ranks = shapes.map(({ type }) => (type instanceof TensorType ? type.shape[0] : DYNAMIC));
    return result.type === shape.extentTensorType() && !ranks.includes(DYNAMIC) && Math.max(0, ...ranks);
  },
  build(rank, b, { shapes, result }) {
    const ranked = b.create(shape.Broadcast, { shapes, result: shape.extentTensorType(rank) });
    return convert(b, ranked.as(extentTensor), result.type);
  },
});

/** broadcast(a, c1, c2) -> broadcast(a, c) */
const broadcastMergeConstants = rule("broadcast-merge-constants", shape.Broadcast, {
  match({ shapes }) {
    let merged: Extents = [];
    const others = shapes.filter((each) => {
      const extents = producer(each, shape.ConstShape) && constantExtents(each);
      const wider = extents && broadcastExtents(merged, extents);
      merged = wider ?? merged;
      return !wider;
    });
    return shapes.length - others.length >= 2 && { others, merged };
  },
  build: ({ others, merged }, b, { result }) =>
    b.create(shape.Broadcast, { shapes: [...others, shape.constShape(b, merged)], result: result.type }),
});

/** broadcast(a) -> a, converted to the result's type */
const broadcastOfOne = rule("broadcast-of-one", shape.Broadcast, {
  match({ shapes: [only, other], result }) {
    if (other || !only?.is(extentTensor)) return undefined;
    return (result.type === shape.shapeType || haveCompatibleShapes(only.type, result.type)) && only;
  },
  build: (only, b, { result }) => convert(b, only, result.type),
});

const BROADCASTS = [shape.Broadcast, shape.CstrBroadcastable];

/** f(cast(a) : tensor<?xindex>, b) -> f(a, b) */
const extentsWithoutCast = ruleForAny("extents-without-cast", BROADCASTS, {
  match(op) {
    const sources = op.operands.map((extents) => {
      const source = producer(extents, tensor.Cast)?.source;
      return extents.type === shape.extentTensorType() && source?.is(extentTensor) ? source : extents;
    });
    return !sameItems(sources, op.operands) && sources;
  },
  rewrite: (sources, _, op) => op.setOperands(sources),
});

/** cstr(a, a) -> true */
const constraintOnOneShape = ruleForAny("constraint-on-one-shape", [shape.CstrBroadcastable, shape.CstrEq], {
  match: (op) => distinct(op.operands).length === 1,
  build: (_, b) => b.create(shape.ConstWitness, { passing: true }),
});

/** f(a, b, a) -> f(a, b) */
const dropRepeatedOperands = ruleForAny(
  "drop-repeated-shape-operands",
  [...BROADCASTS, shape.IsBroadcastable, shape.AssumingAll],
  {
    match(op) {
      const kept = distinct(op.operands);
      return kept.length < op.operandCount && kept;
    },
    rewrite: (kept, _, op) => op.setOperands(kept),
  },
);

/** f(a, [], b) -> f(a, b) */
const dropEmptyShapes = ruleForAny("drop-empty-shapes", BROADCASTS, {
  match(op) {
    const kept = op.operands.filter(
      (each) => each.type !== shape.extentTensorType(0) && constantExtents(each)?.length !== 0,
    );
    const fits = kept.length > 0 || op.def !== shape.Broadcast || holdsRank(op.result.type, 0);
    return kept.length < op.operandCount && fits && kept;
  },
  rewrite(kept, b, op) {
    if (op.def === shape.CstrBroadcastable && kept.length < 2)
      op.replaceWith([b.create(shape.ConstWitness, { passing: true })]);
    else if (kept.length === 0) op.replaceWith([shape.constShape(b, [], op.result.type)]);
    else op.setOperands(kept);
  },
});

/** assuming(true) { body } -> body */
const assumingTrue = rule("assuming-true", shape.Assuming, {
  match: ({ witness }) => constantBool(witness),
  build(_, b, { doRegion: { body } }) {
    const { terminator } = body;
    body.inlineInto(b.block, b.anchor);
    const { operands } = terminator;
    terminator.erase();
    return operands;
  },
});

/** a, unused = assuming { yield x, y } -> a = assuming { yield x } */
const dropUnusedAssumingResults = rule("drop-unused-assuming-results", shape.Assuming, {
  match({ results }) {
    const used = results.filter((result) => result.isUsed);
    return used.length < results.length && used;
  },
  rewrite(used, b, { op, witness, doRegion }) {
    const { terminator } = doRegion.body;
    terminator.setOperands(used.map(({ index }) => terminator.operand(index)));
    const kept = b.create(shape.Assuming, { witness, doRegion, results: typesOf(used) });
    for (const [i, result] of used.entries()) result.replaceUsesWith(kept[i]);
    op.erase();
  },
});

/** assuming_all(a, true) -> assuming_all(a) */
const assumingAllDropTrue = rule("assuming-all-drop-true", shape.AssumingAll, {
  match: ({ inputs }) => inputs.some(constantBool) && inputs.filter((input) => !constantBool(input)),
  rewrite: (kept, _, { op }) => op.setOperands(kept),
});

/** assuming_all(assuming_all(a, b), c) -> assuming_all(a, b, c) */
const flattenAssumingAll = rule("flatten-assuming-all", shape.AssumingAll, {
  match({ inputs }) {
    const flat = inputs.flatMap((input) => producer(input, shape.AssumingAll)?.inputs ?? input);
    return flat.length > inputs.length && flat;
  },
  build: (inputs, b) => b.create(shape.AssumingAll, { inputs }),
});

/** assuming_all(a) -> a */
const assumingAllOfOne = rule("assuming-all-of-one", shape.AssumingAll, {
  match: ({ inputs }) => inputs.length === 1 && inputs[0],
  build: (only) => only,
});

/** assuming_all(cstr_broadcastable(a, b), cstr_broadcastable(a, b, c)) -> cstr_broadcastable(a, b, c) */
const dropImpliedBroadcasts = rule("drop-implied-broadcasts", shape.AssumingAll, {
  match({ inputs }) {
    const constraints = allDefined(distinct(inputs).map((input) => producer(input, shape.CstrBroadcastable))) ?? [];
    const widestFirst = constraints.sort((a, b) => distinct(b.shapes).length - distinct(a.shapes).length);
    const implied = widestFirst.filter(({ shapes }, i) =>
      widestFirst.slice(0, i).some((wider) => shapes.every((each) => wider.shapes.includes(each))),
    );
    return implied.length > 0 && { implied, kept: widestFirst.filter((each) => !implied.includes(each)) };
  },
  rewrite({ implied, kept }, b, { op }) {
    op.replaceWith([b.create(shape.AssumingAll, { inputs: kept.map(({ result }) => result) })]);
    for (const constraint of implied) if (!constraint.op.isUsed) constraint.op.erase();
  },
});

/** assuming_all(cstr_eq(a, b), cstr_eq(b, c)) -> cstr_eq(a, b, b, c) */
const chainEqualities = rule("chain-equalities", shape.AssumingAll, {
  match({ inputs }) {
    const chain: ShapeValue[] = [];
    for (const input of inputs) {
      const shapes = producer(input, shape.CstrEq)?.shapes;
      if (!shapes || (chain.length > 0 && shapes.length > 0 && !shapes.some((each) => chain.includes(each))))
        return false;
      chain.push(...shapes);
    }
    return chain;
  },
  build: (shapes, b) => b.create(shape.CstrEq, { shapes }),
});

export const rules: readonly Rule[] = [
  castOfShapeOf,
  shapeOfReshape,
  extentOfTensor,
  staticShapeOf,
  rankOfShapeOf,
  indexThroughSize,
  sizeThroughIndex,
  dropUnusedAssumingResults,
  assumingTrue,
  assumingAllDropTrue,
  flattenAssumingAll,
  assumingAllOfOne,
  dropImpliedBroadcasts,
  chainEqualities,
  broadcastKnownRank,
  broadcastMergeConstants,
  broadcastOfOne,
  constraintOnOneShape,
  extentsWithoutCast,
  dropRepeatedOperands,
  dropEmptyShapes,
];
