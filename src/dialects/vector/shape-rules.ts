import { anyVector, forEachIndex, invertPermutation, producer, type Rule, rule, type Value } from "../kit.ts";
import {
  BitCast,
  Broadcast,
  broadcast,
  FromElements,
  Interleave,
  isBroadcastable,
  isShapeCastable,
  keepsOrder,
  permuted,
  rowCount,
  ShapeCast,
  Shuffle,
  shapeCast,
  Transpose,
} from "./ops.ts";
import { broadcastsAlike, splatScalar } from "./producers.ts";
import { dimsOf, isUnit, linearIndex, sameDims } from "./shapes.ts";

/** broadcast(shape_cast(v)) -> broadcast(v), where the cast only adds or drops leading unit dimensions */
const broadcastOfShapeCast = rule("vector-broadcast-of-shape-cast", Broadcast, {
  match({ source, vector }) {
    const input = producer(source, ShapeCast)?.source;
    if (!input || !isBroadcastable(input.type, vector.type)) return undefined;
    const [from, to] = [dimsOf(input.type), dimsOf(source.type)];
    const shared = Math.min(from.length, to.length);
    return sameDims(from.slice(from.length - shared), to.slice(to.length - shared)) && input;
  },
  rewrite: (source, _, { op }) => Broadcast.update(op, { source }),
});

/** broadcast(broadcast(x)) -> broadcast(x) */
const broadcastTwice = rule("vector-broadcast-twice", Broadcast, {
  match: ({ source }) => producer(source, Broadcast)?.source,
  build: (input, b, { vector }) => broadcast(b, input, vector.type),
});

/** shape_cast(shape_cast(v)) -> shape_cast(v) */
const shapeCastTwice = rule("vector-shape-cast-twice", ShapeCast, {
  match: ({ source }) => producer(source, ShapeCast)?.source,
  rewrite: (source, _, { op }) => ShapeCast.update(op, { source }),
});

/** shape_cast(transpose(v)) -> shape_cast(v), where only unit dimensions move */
const shapeCastOfTranspose = rule("vector-shape-cast-of-transpose", ShapeCast, {
  match({ source, result }) {
    const transpose = producer(source, Transpose);
    return (
      transpose && keepsOrder(transpose) && isShapeCastable(transpose.vector.type, result.type) && transpose.vector
    );
  },
  rewrite: (source, _, { op }) => ShapeCast.update(op, { source }),
});

/** shape_cast(broadcast(v)) -> shape_cast(v), where the broadcast repeats nothing */
const shapeCastOfExpansion = rule("vector-shape-cast-of-expansion", ShapeCast, {
  match({ source, result }) {
    const input = producer(source, Broadcast)?.source;
    return input?.is(anyVector) && isShapeCastable(input.type, result.type) && input;
  },
  build: (input, b, { result }) => shapeCast(b, input, result.type),
});

/** shape_cast(broadcast(x)) -> broadcast(x), where each element of x lands in the same places */
const shapeCastOfBroadcast = rule("vector-shape-cast-of-broadcast", ShapeCast, {
  match({ source, result }) {
    const input = producer(source, Broadcast)?.source;
    return input && broadcastsAlike(input.type, source.type, result.type) && input;
  },
  build: (input, b, { result }) => broadcast(b, input, result.type),
});

/** bitcast(bitcast(v)) -> bitcast(v) */
const bitcastTwice = rule("vector-bitcast-twice", BitCast, {
  match: ({ source }) => producer(source, BitCast)?.source,
  rewrite: (source, _, { op }) => BitCast.update(op, { source }),
});

/** transpose(shape_cast(v)) -> shape_cast(v), where only unit dimensions move */
const transposeOfShapeCast = rule("vector-transpose-of-shape-cast", Transpose, {
  match(op) {
    const input = producer(op.vector, ShapeCast)?.source;
    return input && keepsOrder(op) && isShapeCastable(input.type, op.result.type) && input;
  },
  build: (input, b, { result }) => shapeCast(b, input, result.type),
});

/** transpose(transpose(v, p), q) -> transpose(v, p . q) */
const transposeTwice = rule("vector-transpose-twice", Transpose, {
  match: ({ vector }) => producer(vector, Transpose),
  build: (inner, b, { permutation, result }) =>
    b.create(Transpose, {
      vector: inner.vector,
      permutation: permuted(inner.permutation, permutation),
      result: result.type,
    }),
});

/** transpose(from_elements(xs)) -> from_elements(xs reordered) */
const transposeOfElements = rule("vector-transpose-of-from-elements", Transpose, {
  match: ({ vector, result }) => !result.type.isScalable && producer(vector, FromElements)?.elements,
  build(given, b, { vector, permutation, result }) {
    const inverse = invertPermutation(permutation);
    const elements: Value[] = [];
    forEachIndex(result.type.shape, (at) =>
      elements.push(given[linearIndex(vector.type.shape, permuted(at, inverse))]),
    );
    return b.create(FromElements, { elements, dest: result.type });
  },
});

/** transpose(broadcast(x)) -> broadcast(x), where no dimension moves to or past one along which x varies */
const transposeOfBroadcast = rule("vector-transpose-of-broadcast", Transpose, {
  match({ vector, permutation, result }) {
    const input = producer(vector, Broadcast)?.source;
    if (!input || !isBroadcastable(input.type, result.type)) return undefined;
    const dims = dimsOf(input.type);
    const isPivot = (dim: number): boolean =>
      permutation[dim] === dim && permutation.slice(0, dim).every((from) => from < dim);
    return dims.every((dim, i) => isUnit(dim) || isPivot(permutation.length - dims.length + i)) && input;
  },
  build: (input, b, { result }) => broadcast(b, input, result.type),
});

/** shuffle(splat(x), splat(x)) -> splat(x) */
const shuffleSplat = rule("vector-shuffle-splat", Shuffle, {
  match({ v1, v2 }) {
    const scalar = splatScalar(v1);
    return scalar === splatScalar(v2) && scalar;
  },
  build: (scalar, b, { vector }) => broadcast(b, scalar, vector.type),
});

/** shuffle(a, b, [0, n, 1, n + 1, ...]) -> interleave(a, b) */
const shuffleInterleaves = rule("vector-shuffle-to-interleave", Shuffle, {
  match({ v1, v2, mask, vector }) {
    const size = rowCount(v1.type);
    const alternates = mask.length === 2 * size && mask.every((row, i) => row === (i >> 1) + (i % 2) * size);
    return vector.type.rank === 1 && v1.type === v2.type && alternates;
  },
  build: (_, b, { v1, v2 }) => b.create(Interleave, { lhs: v1, rhs: v2 }),
});

/** shuffle(a, b, [0]) -> broadcast(a), for 0-d vectors */
const shuffleZeroD = rule("vector-shuffle-to-broadcast", Shuffle, {
  match: ({ v1, mask }) => v1.type.rank === 0 && mask.length === 1,
  build: (_, b, { v1, v2, mask, vector }) => broadcast(b, mask[0] === 0 ? v1 : v2, vector.type),
});

export const shapeRules: readonly Rule[] = [
  broadcastOfShapeCast,
  broadcastTwice,
  shapeCastTwice,
  shapeCastOfTranspose,
  shapeCastOfExpansion,
  shapeCastOfBroadcast,
  bitcastTwice,
  transposeOfShapeCast,
  transposeTwice,
  transposeOfElements,
  transposeOfBroadcast,
  shuffleSplat,
  shuffleInterleaves,
  shuffleZeroD,
];
