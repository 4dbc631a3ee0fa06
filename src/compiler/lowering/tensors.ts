import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  Cloner,
  elementOf,
  FloatType,
  type Rule,
  range,
  rankedTensor,
  rule,
  ruleForAny,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { ensureSizes, extract, generate, type Index, insert, mapEach, overSizes, toIndex } from "./build.ts";

/** op(tensors) -> generic { op(elements) } */
const elementwiseToGeneric = ruleForAny("lower-elementwise-on-tensors", (def) => def.traits.has("elementwise"), {
  match: (op) => op.results.every(linalg.isTensor) && op.operands.filter(linalg.isTensor),
  build(sources, b, op) {
    const cloner = new Cloner(({ type }) => elementOf(type));
    const elements = op.results.map(({ type }) => elementOf(type));
    const results = mapEach(b, sources, elements, (inner, args) => inner.clone(op, cloner.map(sources, args)).results);
    return results.map((result, i) => tensor.castTo(b, result, op.results[i].as(rankedTensor).type));
  },
});

/** tensor.bitcast(t) -> generic { arith.bitcast } */
const lowerBitcast = rule("lower-tensor-bitcast", tensor.Bitcast, {
  match: ({ source }) => source.is(rankedTensor) && source,
  build(source, b, { dest: { type } }) {
    const out = type.element;
    const [cast] = mapEach(b, [source], [out], (inner, [value]) => inner.create(arith.Bitcast, { in: value, out }));
    return tensor.castTo(b, cast, type);
  },
});

/** softmax(t) -> exp(t - max) / sum */
const lowerSoftmax = rule("lower-softmax", linalg.Softmax, {
  match: ({ op, input }) => op.operands.every(linalg.isTensor) && input.type.element instanceof FloatType,
  build: (_, b, view) => [linalg.decomposeSoftmax(b, view)],
});

/** pack(t) -> transpose(expand(pad(t))) */
const lowerPack = rule("lower-pack", linalg.Pack, {
  match: () => true,
  build: (_, b, view) => linalg.decomposePack(b, view),
});

/** unpack(t) -> slice(collapse(transpose(t))) */
const lowerUnpack = rule("lower-unpack", linalg.Unpack, {
  match: () => true,
  build: (_, b, view) => linalg.decomposeUnpack(b, view),
});

/** The slices of a tensor that rows of coordinates pick. */
interface Slices {
  readonly sizes: readonly Mixed[];
  /** Where an element of the slices lies in the tensor. */
  placeOf(b: Builder, at: readonly Index[]): Index[];
}

function slicesOf(b: Builder, whole: Ranked, coordinates: Ranked, dims: readonly number[], rank: number): Slices {
  const rows = tensor.sizesOf(b, coordinates).slice(0, -1);
  const keepsUnits = rank === rows.length + whole.type.rank;
  const kept = range(whole.type.rank).filter((dim) => keepsUnits || !dims.includes(dim));
  return {
    sizes: [...rows, ...kept.map((dim) => (dims.includes(dim) ? 1 : tensor.sizeOf(b, whole, dim)))],
    placeOf: (inner, at) =>
      range(whole.type.rank).map((dim) =>
        dims.includes(dim)
          ? toIndex(inner, extract(inner, coordinates, [...at.slice(0, rows.length), dims.indexOf(dim)]))
          : at[rows.length + kept.indexOf(dim)],
      ),
  };
}

/** gather(t, c) -> generic { t[c[row], ...] } */
const lowerGather = rule("lower-tensor-gather", tensor.Gather, {
  match: () => true,
  build(_, b, { source, indices, gather_dims, result: { type } }) {
    const { sizes, placeOf } = slicesOf(b, source, indices, gather_dims, type.rank);
    return tensor.castTo(
      b,
      generate(b, sizes, type.element, (inner, at) => extract(inner, source, placeOf(inner, at))),
      type,
    );
  },
});

/** scatter(s, t, c) -> for each element of s: t[c[row], ...] = it */
const lowerScatter = rule("lower-tensor-scatter", tensor.Scatter, {
  match: () => true,
  build(_, b, { source, dest, indices, scatter_dims, result }) {
    const { sizes, placeOf } = slicesOf(b, dest, indices, scatter_dims, source.type.rank);
    ensureSizes(b, tensor.sizesOf(b, source), sizes);
    const [updated] = overSizes(b, sizes, [dest], (inner, at, [carried]) => [
      insert(inner, extract(inner, source, at), carried, placeOf(inner, at)),
    ]);
    return tensor.castTo(b, updated.as(rankedTensor), result.type);
  },
});

export const tensorRules: readonly Rule[] = [
  elementwiseToGeneric,
  lowerBitcast,
  lowerSoftmax,
  lowerPack,
  lowerUnpack,
  lowerGather,
  lowerScatter,
];
