import { MulF, MulI } from "../../dialects/arith/ops.ts";
import {
  AffineMap,
  anyVector,
  invertPermutation,
  producer,
  type Rule,
  range,
  rule,
  sameItems,
} from "../../dialects/kit.ts";
import {
  Broadcast,
  Contraction,
  iterationSpace,
  MultiDimReduction,
  permuted,
  shapeCast,
  Transpose,
  type Vector,
} from "../../dialects/vector/ops.ts";
import { dimsOf, isUnit, sameDims, vectorType, without } from "../../dialects/vector/shapes.ts";
import { maskableRule, masked } from "./building.ts";
import {
  type Contract,
  contractedLoops,
  contractLike,
  type Indexed,
  loopsUsedBy,
  operandsOf,
} from "./contraction/loops.ts";

/** multi_reduction<add>(a * b, acc) -> contract(a, b, acc) */
const sumOfProducts = rule("vector-sum-of-products-to-contract", MultiDimReduction, {
  match: ({ kind, source, reduction_dims }) =>
    kind === "add" && reduction_dims.length > 0 && (producer(source, MulF) ?? producer(source, MulI)),
  build({ lhs, rhs }, b, { source, acc, reduction_dims }) {
    const loops = range(source.type.rank);
    const identity = AffineMap.identity(loops.length);
    return b.create(Contraction, {
      lhs: lhs.as(anyVector),
      rhs: rhs.as(anyVector),
      acc,
      indexing_maps: [identity, identity, AffineMap.projection(loops.length, without(loops, reduction_dims))],
      iterator_types: loops.map((loop) => (reduction_dims.includes(loop) ? "reduction" : "parallel")),
    });
  },
});

/** The source of a broadcast that only adds leading dimensions. Repeating along a sum would change it. */
function beforeBroadcast(op: Contract, factor: Indexed<Vector>): Indexed<Vector> {
  const source = producer(factor.value, Broadcast)?.source;
  if (!source?.is(anyVector)) return factor;
  const dims = dimsOf(factor.value.type);
  const added = dims.length - source.type.rank;
  const repeatsTerms = range(added).some(
    (dim) => !isUnit(dims[dim]) && op.iterator_types[factor.loops[dim]] === "reduction",
  );
  if (added === 0 || repeatsTerms || !sameDims(dims.slice(added), dimsOf(source.type))) return factor;
  return { value: source, loops: factor.loops.slice(added) };
}

/** contract(broadcast(a), b) -> contract(a, b) */
const absorbBroadcasts = maskableRule("vector-contract-absorbs-broadcast", Contraction, {
  match(op) {
    const given = operandsOf(op);
    const operands = { ...given, lhs: beforeBroadcast(op, given.lhs), rhs: beforeBroadcast(op, given.rhs) };
    const { lhs, rhs, acc } = operands;
    if (lhs === given.lhs && rhs === given.rhs) return undefined;
    const contracted = contractedLoops(op, operands);
    const factorLoops = [...lhs.loops, ...rhs.loops];
    const fitsResult =
      acc.loops.length === 0
        ? factorLoops.every((loop) => contracted.includes(loop))
        : acc.loops.every((loop) => factorLoops.includes(loop));
    return contracted.length > 0 && fitsResult && operands;
  },
  build(operands, b, op, mask) {
    const space = iterationSpace(op);
    const smaller = vectorType(permuted(dimsOf(space), loopsUsedBy(op, operands)), space.element);
    const newMask = mask && smaller !== space ? shapeCast(b, mask, smaller) : mask;
    return masked(b, newMask, (inside) => contractLike(inside, op, operands)).results;
  },
});

function beforeTranspose(factor: Indexed<Vector>): Indexed<Vector> {
  const transpose = producer(factor.value, Transpose);
  if (!transpose) return factor;
  return { value: transpose.vector, loops: permuted(factor.loops, invertPermutation(transpose.permutation)) };
}

/** contract(transpose(a), b) -> contract(a, b), with other maps */
const absorbTransposes = rule("vector-contract-absorbs-transpose", Contraction, {
  match: ({ lhs, rhs }) => producer(lhs, Transpose) ?? producer(rhs, Transpose),
  build(_, b, op) {
    const { lhs, rhs, acc } = operandsOf(op);
    return contractLike(b, op, { lhs: beforeTranspose(lhs), rhs: beforeTranspose(rhs), acc }).result;
  },
});

/** transpose(contract(a, b, transpose(acc))) -> contract(a, b, acc), where the two transposes cancel */
const absorbResultTranspose = rule("vector-contract-absorbs-result-transpose", Transpose, {
  match({ vector, permutation }) {
    const contraction = producer(vector, Contraction);
    const first = producer(contraction?.acc, Transpose);
    const cancels = first && vector.hasOneUse && sameItems(invertPermutation(first.permutation), permutation);
    return cancels && contraction && { contraction, start: first.vector };
  },
  build({ contraction, start }, b, { permutation }) {
    const operands = operandsOf(contraction);
    const acc = { value: start, loops: permuted(operands.acc.loops, permutation) };
    return contractLike(b, contraction, { ...operands, acc }).result.as(anyVector);
  },
});

/** Turn sums of products into contractions, which take in the broadcasts and transposes around them. */
export const reductionToContractRules: readonly Rule[] = [
  sumOfProducts,
  absorbBroadcasts,
  absorbTransposes,
  absorbResultTranspose,
];
