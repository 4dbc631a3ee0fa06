import { composedApply } from "../affine/builders.ts";
import {
  type AffineExpr,
  anyTensor,
  type Builder,
  constantElements,
  DYNAMIC,
  defineOp,
  type Folded,
  type IndexType,
  i64ArrayAttr,
  index,
  poison,
  producer,
  product,
  rankedTensor,
  refine,
  ShapedData,
  signlessIntegerOrIndex,
  TensorType,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed, mixedList, splitMixed } from "../shared/mixed.ts";
import {
  cancelsOut,
  checkReshape,
  collapsedShape,
  outputShapeOf,
  pairOf,
  type Reassociation,
  type Regrouping,
  type ReshapeWording,
  reassociationAttr,
  verifyReassociation,
} from "../shared/reshapes.ts";
import type { ShapeBuilder } from "../shared/result-shapes.ts";
import { hasStaticShapes, never } from "../shared/speculation.ts";
import { checkedAs } from "./cast-ops.ts";
import { FromElements } from "./creation-ops.ts";
import { Dim, dimOf } from "./size-ops.ts";
import { type AnyTensorType, type Ranked, resizedSplat } from "./types.ts";

const WORDING: ReshapeWording = {
  groupCount: (groups, rank) =>
    `expected collapsed rank (${rank}) to equal the number of reassociation maps (${groups}).`,
  notContiguous: (group) => `expected reassociation map #${group} to be valid and contiguous.`,
  expandedRank: (named, rank) =>
    `expected reassociation map #0 to have size equal to the expanded rank (${rank}), but it is  ${named}.`,
  size: (dim, _, expected) =>
    `expected dimension ${dim} of collapsed type to be ${expected === DYNAMIC ? "dynamic since one or more of the corresponding dimensions in the expanded type is dynamic" : `static value of ${expected}`}`,
};

function verifyRegrouping(groups: Reassociation, expanded: TensorType, collapsed: TensorType): Verdict {
  if (expanded.rank < collapsed.rank)
    return `expected the expanded type, '${expanded}' to have a higher (or same) rank than the collapsed type, '${collapsed}'.`;
  return (
    verifyReassociation(groups, expanded.shape, collapsed.shape, WORDING) ||
    (expanded.element !== collapsed.element &&
      `expected collapsed type to be '${TensorType.get(collapsed.shape, expanded.element)}', but got '${collapsed}'`)
  );
}

function foldRegrouping(
  view: Regrouping<TensorType>,
  inverse: Regrouping<TensorType> | undefined,
): Folded<Ranked> | undefined {
  const { src, result } = view;
  if (src.type === result.type) return src;
  if (inverse) return cancelsOut(pairOf(inverse, view)) ? inverse.src : undefined;
  const elements = constantElements(src);
  return elements?.type.elementCount === result.type.elementCount ? elements.reshape(result.type) : undefined;
}

const foldExpansion = (view: Regrouping<TensorType>): Folded<Ranked> | undefined =>
  foldRegrouping(view, producer(view.src, CollapseShape));
const foldCollapse = (view: Regrouping<TensorType>): Folded<Ranked> | undefined =>
  foldRegrouping(view, producer(view.src, ExpandShape));

/** Worded as upstream's, which lets an unranked tensor in and then fails on it. */
const regroupable = refine(rankedTensor, anyTensor.summary);

export const ExpandShape = defineOp("tensor.expand_shape", {
  summary: "Splits each dimension into a group of dimensions",
  operands: { src: regroupable, output_shape: variadic(index) },
  attributes: { reassociation: reassociationAttr, static_output_shape: i64ArrayAttr },
  results: { result: regroupable },
  traits: ["pure"],
  format:
    "$src $reassociation `output_shape` custom<Mixed>($output_shape, $static_output_shape) attr-dict `:` type($src) `into` type($result)",
  directives: { Mixed: mixedList },
  resultNames: "expanded",
  verify({ src, reassociation, output_shape, static_output_shape: statics, result }) {
    if (statics.length !== result.type.rank)
      return `expected number of static shape dims to be equal to the output rank (${result.type.rank}) but found ${statics.length} inputs instead`;
    const dynamicCount = statics.filter((size) => size === DYNAMIC).length;
    if (output_shape.length !== dynamicCount)
      return `mismatch in dynamic dims in output_shape and static_output_shape: static_output_shape has ${dynamicCount} dynamic dims while output_shape has ${output_shape.length} values`;
    return verifyRegrouping(reassociation, result.type, src.type);
  },
  speculatable: (view) => hasStaticShapes(view) && view.output_shape.length === 0,
  resultShapes: (view) => () => [outputShapeOf(view)],
  fold: foldExpansion,
  evaluate({ src, output_shape }, { reassociation, static_output_shape, result }) {
    const shape = joinMixed(static_output_shape, output_shape).map(Number);
    checkReshape(reassociation, shape, src.shape);
    return checkedAs(result.type, new ShapedData(shape, src.elements));
  },
});

function collapsedSizes(b: Builder, { src, reassociation, result }: Regrouping<TensorType>): Mixed[] {
  const multiply = (...sizes: AffineExpr[]): AffineExpr => sizes.reduce((all, size) => all.mul(size));
  return result.type.shape.map((size, i) =>
    size === DYNAMIC
      ? composedApply(
          b,
          multiply,
          reassociation[i].map((dim) => dimOf(b, src, dim)),
        )
      : size,
  );
}

export const CollapseShape = defineOp("tensor.collapse_shape", {
  summary: "Merges groups of neighbouring dimensions",
  operands: { src: regroupable },
  attributes: { reassociation: reassociationAttr },
  results: { result: regroupable },
  traits: ["pure"],
  format: "$src $reassociation attr-dict `:` type($src) `into` type($result)",
  resultNames: "collapsed",
  verify: ({ src, reassociation, result }) =>
    reassociation.some((group) => group.length === 0)
      ? "reassociation indices must not be empty"
      : verifyRegrouping(reassociation, src.type, result.type),
  resultShapes:
    (view): ShapeBuilder =>
    (b) => [collapsedSizes(b, view)],
  fold: foldCollapse,
  evaluate({ src }, { reassociation }) {
    const shape = collapsedShape(src.shape, reassociation);
    checkReshape(reassociation, src.shape, shape);
    return new ShapedData(shape, src.elements);
  },
});

/** A `tensor.expand_shape`. Its type is static wherever `sizes` has a number, unless `result` is given. */
export function expandShape(
  b: Builder,
  src: Ranked,
  reassociation: Reassociation,
  sizes: readonly Mixed[],
  result?: TensorType,
): Ranked {
  const { statics, dynamics } = splitMixed<Value<IndexType>>(sizes);
  const shape = { static_output_shape: statics, output_shape: dynamics };
  return b.create(ExpandShape, { src, reassociation, ...shape, result: result ?? src.type.withShape(statics) });
}

export function collapseShape(
  b: Builder,
  src: Ranked,
  reassociation: Reassociation,
  result: TensorType = src.type.withShape(collapsedShape(src.type.shape, reassociation)),
): Ranked {
  return b.create(CollapseShape, { src, reassociation, result });
}

/** Whether `shape` lists the sizes that `source` has already. */
function listsOwnSizes(shape: Value, source: Value<AnyTensorType>, { shape: sizes }: TensorType): boolean {
  const isOwnSize = (element: Value, dim: number): boolean => {
    const query = producer(element, Dim);
    if (query) return query.source === source && constantOfMixed(query.index) === dim;
    return constantOfMixed(element as Value<IndexType>) === sizes[dim];
  };
  return producer(shape, FromElements)?.elements.every(isOwnSize) ?? false;
}

const shapeOperand = refine(
  anyTensor,
  "1D tensor of signless integer or index values",
  (type) => type instanceof TensorType && type.rank === 1 && signlessIntegerOrIndex.test(type.element),
);

export const Reshape = defineOp("tensor.reshape", {
  summary: "The same elements in a shape that another tensor lists",
  operands: { source: anyTensor, shape: shapeOperand },
  results: { result: anyTensor },
  traits: ["pure"],
  format: "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
  resultNames: "reshape",
  verify({ source: { type: from }, shape, result: { type: to } }) {
    if (from.element !== to.element) return "element types of source and destination tensor types should be the same";
    if (!(to instanceof TensorType)) return undefined;
    if (from instanceof TensorType && from.isStatic && to.isStatic && from.elementCount !== to.elementCount)
      return "source and destination tensor should have the same number of elements";
    const [length] = shape.as(rankedTensor).type.shape;
    if (length === DYNAMIC)
      return "cannot use shape operand with dynamic length to reshape to statically-ranked tensor type";
    return length !== to.rank && "length of shape operand differs from the result's tensor rank";
  },
  speculatable: never,
  fold({ source, shape, result: { type } }) {
    const keepsShape = type instanceof TensorType && type === source.type;
    return (
      resizedSplat(source, type) ?? (keepsShape && (type.rank <= 1 || listsOwnSizes(shape, source, type)) && source)
    );
  },
  evaluate({ source, shape }, { result }) {
    const sizes = Array.from(shape.elements, (size) => (size === poison ? -1 : Number(size)));
    if (sizes.some((size) => size < 0) || product(sizes) !== source.elements.length)
      throw new UndefinedBehavior(`${source.elements.length} elements do not have the shape [${sizes.join(", ")}]`);
    return checkedAs(result.type, new ShapedData(sizes, source.elements));
  },
});
