import { lowering } from "../../builder/lowering.ts";
import { type Addressing, bySlices, gather, scatter } from "../../builder/ops/gather.ts";
import { softmax } from "../../builder/ops/softmax.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { requireShape } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { Cloner, elementOf, FloatType, type Rule, rankedTensor, rule, ruleForAny } from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

/** op(tensors) -> generic { op(elements) } */
const elementwiseToGeneric = ruleForAny("lower-elementwise-on-tensors", (def) => def.traits.has("elementwise"), {
  match: (op) => op.results.every(linalg.isTensor) && op.operands.filter(linalg.isTensor),
  build(sources, b, op) {
    const cloner = new Cloner(({ type }) => elementOf(type));
    const elements = op.results.map(({ type }) => elementOf(type));
    const results = linalg.elementwise(
      b,
      sources,
      elements,
      (inner, args) => inner.clone(op, cloner.map(sources, args)).results,
    );
    return results.map((result, i) => tensor.castTo(b, result, op.results[i].as(rankedTensor).type));
  },
});

/** tensor.bitcast(t) -> arith.bitcast(t) */
const lowerBitcast = rule("lower-tensor-bitcast", tensor.Bitcast, {
  match: ({ source }) => source.is(rankedTensor) && source,
  build(source, b, { dest: { type } }) {
    const out = source.type.withElement(type.element);
    const cast = out === source.type ? source : b.create(arith.Bitcast, { in: source, out }).as(rankedTensor);
    return tensor.castTo(b, cast, type);
  },
});

const lowerSoftmax = lowering(
  linalg.Softmax,
  ({ input, output, dimension }, site) => {
    const x = site.tensor(input);
    requireShape(site.tensor(output), x.shape);
    return softmax(x, dimension);
  },
  ({ op, input }) => op.operands.every(linalg.isTensor) && input.type.element instanceof FloatType,
);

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

/** The slices of `whole` that rows of `coordinates` pick, which keep their unit dimensions if that gives `rank`. */
function slicesOf(whole: TensorExpr, coordinates: TensorExpr, dims: readonly number[], rank: number): Addressing {
  const vectorDim = coordinates.rank - 1;
  return bySlices({
    starts: coordinates,
    vectorDim,
    startDims: dims,
    sizes: whole.shape.map((size, dim) => (dims.includes(dim) ? 1 : size)),
    collapsedDims: rank === vectorDim + whole.rank ? [] : dims,
  });
}

const lowerGather = lowering(tensor.Gather, ({ source, indices, gather_dims, result }, site) => {
  const whole = site.tensor(source);
  return gather(whole, slicesOf(whole, site.tensor(indices), gather_dims, result.type.rank));
});

const lowerScatter = lowering(tensor.Scatter, ({ source, dest, indices, scatter_dims }, site) => {
  const [updates, whole, coordinates] = [source, dest, indices].map(site.tensor);
  const { shape, placeOf } = slicesOf(whole, coordinates, scatter_dims, updates.rank);
  requireShape(updates, shape);
  return scatter([whole], [updates], placeOf);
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
