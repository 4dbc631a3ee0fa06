import * as arith from "../arith/ops.ts";
import {
  DYNAMIC,
  type IndexType,
  index,
  indexType,
  integerLike,
  producer,
  type Rule,
  rankedTensor,
  rule,
  type TensorType,
  type Value,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed, madeStatic, splitMixed } from "../shared/mixed.ts";
import { destinationOf } from "../shared/result-shapes.ts";
import {
  Cast,
  castTo,
  Dim,
  Empty,
  Extract,
  empty,
  Generate,
  isAtLeastAsStatic,
  moreStaticSource,
  Reshape,
  tensorWithDims,
} from "./ops.ts";

/** dim(cast(t), i) -> dim(t, i), in place, if the cast only forgets sizes */
export const dimOfForgetfulCast: Rule = rule("dim-of-forgetful-cast", Dim, {
  match: ({ source }) => moreStaticSource(source),
  rewrite: (source, _, { op }) => Dim.update(op, { source }),
});

/** dim(cast(t), i) -> dim(t, i) */
const dimOfCast = rule("dim-of-tensor-cast", Dim, {
  match({ source }) {
    const original = producer(source, Cast)?.source;
    return original?.is(tensorWithDims) && original;
  },
  build: (source, b, { index }) => b.create(Dim, { source, index }),
});

/** dim(op(outs d), i) -> dim(d, i) */
const dimOfDestination = rule("dim-of-destination", Dim, {
  match({ source }) {
    const destination = destinationOf(source);
    return destination?.is(tensorWithDims) && destination;
  },
  rewrite: (source, _, { op }) => Dim.update(op, { source }),
});

/** dim(reshape(t, s), i) -> extract(s, i) */
const dimOfReshape = rule("dim-of-tensor-reshape", Dim, {
  match: ({ source }) => producer(source, Reshape)?.shape.as(rankedTensor),
  build(tensor, b, view) {
    const size = b.create(Extract, { tensor, indices: [view.index] });
    return size.is(index) ? size : b.create(arith.IndexCast, { in: size.as(integerLike), out: indexType }).as(index);
  },
});

/** dim(empty(sizes), i) -> sizes[i] */
const dimOfEmpty = rule("dim-of-empty", Dim, {
  match({ source, index }) {
    const made = producer(source, Empty);
    const size = made && joinMixed(made.result.type.shape, made.dynamicSizes)[constantOfMixed(index) ?? -1];
    return typeof size === "object" && size;
  },
  build: (size) => size,
});

/** cast(empty(n)) : tensor<4> -> empty() : tensor<4> */
const castOfEmpty = rule("cast-of-empty", Cast, {
  match({ source, dest: { type } }) {
    const made = producer(source, Empty);
    if (!made || !isAtLeastAsStatic(type, source.type)) return undefined;
    const sizes = joinMixed(made.result.type.shape, made.dynamicSizes);
    return { type, sizes: type.shape.map((size, dim) => (size === DYNAMIC ? sizes[dim] : size)) };
  },
  build: ({ type, sizes }, b) => empty(b, sizes, type.element, type.encoding),
});

/** The sizes of `type` with its constant `dynamicSizes` made static, if there are any. */
function moreStaticSizes(type: TensorType, dynamicSizes: readonly Value<IndexType>[]): Mixed[] | undefined {
  const known = dynamicSizes.map((size) => madeStatic(size, "size"));
  return known.some((size) => typeof size === "number") ? joinMixed(type.shape, known) : undefined;
}

/** empty(4) : tensor<?> -> cast(empty() : tensor<4>) */
const staticEmpty = rule("static-empty", Empty, {
  match: ({ result, dynamicSizes }) => moreStaticSizes(result.type, dynamicSizes),
  build: (sizes, b, { result: { type } }) => castTo(b, empty(b, sizes, type.element, type.encoding), type),
});

/** generate(4) : tensor<?> -> cast(generate() : tensor<4>) */
const staticGenerate = rule("static-generate", Generate, {
  match: ({ result, dynamicExtents }) => moreStaticSizes(result.type, dynamicExtents),
  build(sizes, b, { result: { type }, body }) {
    const { statics, dynamics } = splitMixed<Value<IndexType>>(sizes);
    return castTo(b, b.create(Generate, { dynamicExtents: dynamics, body, result: type.withShape(statics) }), type);
  },
});

export const sizeRules: readonly Rule[] = [
  dimOfForgetfulCast,
  dimOfCast,
  dimOfDestination,
  dimOfReshape,
  dimOfEmpty,
  castOfEmpty,
  staticEmpty,
  staticGenerate,
];
