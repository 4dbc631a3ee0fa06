import {
  anyOf,
  anyShaped,
  bool,
  compatibleShapes,
  constantElements,
  DYNAMIC,
  defineOp,
  index,
  isIntegerOrIndex,
  NoSemantics,
  optionalAttr,
  plainError,
  poison,
  RankedType,
  rankedTensor,
  refine,
  ShapedData,
  sameItems,
  stringAttr,
  TensorType,
  type Type,
  tensorOf,
  variadic,
} from "../kit.ts";
import {
  allowsAnyRank,
  broadcastExtents,
  canGiveError,
  type Extents,
  extentsOfData,
  means,
  meansAll,
  shapeData,
} from "./meaning.ts";
import { BINARY_FORMAT } from "./size-ops.ts";
import {
  extentTensor,
  extentTensorType,
  holdsRank,
  inferenceMismatch,
  propagatesErrorsAs,
  shape,
  shapeOrExtents,
  shapeOrSize,
  shapeType,
  sizeOrIndex,
  sizeType,
  valueShape,
} from "./types.ts";

export const SHAPES_FORMAT = "$shapes attr-dict `:` type($shapes)";
const shapedOrValueShape = anyOf([anyShaped, valueShape]);
const verifyErrors = propagatesErrorsAs(shapeType);
const unchanged = means((extents: Extents) => extents);

export const allEqual = (...shapes: Extents[]): boolean => shapes.every((each) => sameItems(each, shapes[0]));
export const equality = means((...shapes: Extents[]) => BigInt(allEqual(...shapes)));
export const broadcastability = means((...shapes: Extents[]) => BigInt(broadcastExtents(...shapes) !== undefined));

export const ShapeOf = defineOp("shape.shape_of", {
  summary: "The shape of a value",
  operands: { arg: shapedOrValueShape },
  results: { result: shapeOrExtents },
  traits: ["pure"],
  format: "$arg attr-dict `:` type($arg) `->` type($result)",
  verify({ op, arg: { type }, result }) {
    if (!(type instanceof RankedType)) return verifyErrors({ op });
    return !holdsRank(result.type, type.rank) && inferenceMismatch(extentTensorType(type.rank), result.type);
  },
  speculatable: (view) => view.arg.type instanceof RankedType || allowsAnyRank(view),
  evaluate: ({ arg }) => shapeData(extentsOfData(arg)),
});

const broadcast = means(broadcastExtents);

export const Broadcast = defineOp("shape.broadcast", {
  summary: "The shape that several shapes broadcast to",
  operands: { shapes: variadic(shapeOrExtents) },
  attributes: { error: optionalAttr(stringAttr) },
  results: { result: shapeOrExtents },
  traits: ["commutative", "pure"],
  format: `${SHAPES_FORMAT} \`->\` type($result)`,
  verify: verifyErrors,
  speculatable: canGiveError,
  evaluate: broadcast.evaluate,
  fold: (view) =>
    view.shapes.length === 1 ? view.shapes[0].type === view.result.type && view.shapes[0] : broadcast.fold(view),
});

export const IsBroadcastable = defineOp("shape.is_broadcastable", {
  summary: "Whether shapes broadcast",
  operands: { shapes: variadic(shapeOrExtents) },
  results: { result: bool },
  traits: ["commutative"],
  format: SHAPES_FORMAT,
  fold: ({ shapes }) => shapes.length < 2 && 1n,
  evaluate: broadcastability.evaluate,
});

export const ShapeEq = defineOp("shape.shape_eq", {
  summary: "Whether shapes are equal",
  operands: { shapes: variadic(shapeOrExtents) },
  results: { result: bool },
  traits: ["commutative", "pure"],
  format: SHAPES_FORMAT,
  ...equality,
});

export const Concat = defineOp("shape.concat", {
  summary: "The extents of one shape and then another",
  operands: { lhs: shapeOrExtents, rhs: shapeOrExtents },
  results: { result: shapeOrExtents },
  traits: ["pure"],
  format: BINARY_FORMAT,
  ...means((lhs: Extents, rhs: Extents) => [...lhs, ...rhs]),
});

export const SplitAt = defineOp("shape.split_at", {
  summary: "The extents before and from a position, which counts from the end if it is negative",
  operands: { operand: shapeOrExtents, index: sizeOrIndex },
  results: { head: shapeOrExtents, tail: shapeOrExtents },
  traits: ["pure"],
  resultNames: () => ["head", "tail"],
  ...meansAll((extents: Extents, at: bigint) =>
    Math.abs(Number(at)) > extents.length ? undefined : [extents.slice(0, Number(at)), extents.slice(Number(at))],
  ),
});

export const Any = defineOp("shape.any", {
  summary: "Any one of several shapes that are taken to be equal",
  operands: { inputs: variadic(shapeOrExtents) },
  results: { result: shapeOrExtents },
  traits: ["commutative", "pure"],
  format: "$inputs attr-dict `:` type($inputs) `->` type($result)",
  fold: ({ inputs }) => constantElements(inputs.at(-1)),
  speculatable: canGiveError,
  evaluate: means((...shapes: Extents[]) => (allEqual(...shapes) ? shapes[0] : undefined)).evaluate,
});

export const FromExtents = defineOp("shape.from_extents", {
  summary: "The shape with the given extents",
  operands: { extents: variadic(sizeOrIndex) },
  results: { shape },
  traits: ["pure"],
  format: "$extents attr-dict `:` type($extents)",
  ...means((...extents: bigint[]) => extents),
});

export const FromExtentTensor = defineOp("shape.from_extent_tensor", {
  summary: "An extent tensor as a shape",
  operands: { input: extentTensor },
  results: { result: shape },
  traits: ["pure"],
  format: "$input attr-dict `:` type($input)",
  speculatable: canGiveError,
  evaluate: unchanged.evaluate,
});

export const ToExtentTensor = defineOp("shape.to_extent_tensor", {
  summary: "A shape as an extent tensor",
  operands: { input: shapeOrExtents },
  results: { result: tensorOf(index) },
  traits: ["pure"],
  format: "$input attr-dict `:` type($input) `->` type($result)",
  speculatable: canGiveError,
  evaluate: unchanged.evaluate,
  fold: (view) => unchanged.fold(view) ?? (view.input.type === view.result.type && view.input.as(rankedTensor)),
});

const EXTREMA = [
  { name: "max", adjective: "greater", pick: (lhs: bigint, rhs: bigint): bigint => (lhs > rhs ? lhs : rhs) },
  { name: "min", adjective: "lesser", pick: (lhs: bigint, rhs: bigint): bigint => (lhs < rhs ? lhs : rhs) },
];

export const [Max, Min] = EXTREMA.map(({ name, adjective, pick }) =>
  defineOp(`shape.${name}`, {
    summary: `The ${adjective} of two sizes, or of two shapes extent by extent`,
    operands: { lhs: shapeOrSize, rhs: shapeOrSize },
    results: { result: shapeOrSize },
    traits: ["commutative", "pure"],
    format: BINARY_FORMAT,
    verify({ lhs, rhs, result }) {
      const inferred = lhs.type === rhs.type ? lhs.type : sizeType;
      return inferred !== result.type && inferenceMismatch(inferred, result.type);
    },
    fold: ({ lhs, rhs }) => lhs === rhs && lhs,
    evaluate: means((lhs, rhs) => {
      if (typeof lhs === "bigint") return typeof rhs === "bigint" ? pick(lhs, rhs) : undefined;
      if (typeof rhs === "bigint" || lhs.length !== rhs.length) return undefined;
      return lhs.map((extent, dim) => pick(extent, rhs[dim]));
    }).evaluate,
  }),
);

const anyShapeOrSize = anyOf([sizeOrIndex, shapeOrExtents], "any shape or size");
const rankIn = (type: Type): number => (type instanceof TensorType ? type.shape[0] : DYNAMIC);
const ranksClash = (a: Type, b: Type): boolean => !compatibleShapes([rankIn(a)], [rankIn(b)]);

export const Meet = defineOp("shape.meet", {
  summary: "The size or shape that both operands are, or an error if they differ",
  operands: { arg0: anyShapeOrSize, arg1: anyShapeOrSize },
  attributes: { error: optionalAttr(stringAttr) },
  results: { result: anyShapeOrSize },
  traits: ["commutative"],
  format: "$arg0 `,` $arg1 (`,` `error` `=` $error^)? attr-dict `:` type($arg0) `,` type($arg1) `->` type($result)",
  verify({ op, arg0: { type: left }, arg1: { type: right }, result }) {
    if (sizeOrIndex.test(left) !== sizeOrIndex.test(right)) return plainError(op, "requires all sizes or shapes");
    if (ranksClash(left, right)) return plainError(op, "unequal shape cardinality");
    const inferred = [sizeType, shapeType, extentTensorType()].find((type) => type === left || type === right) ?? left;
    const fits = sizeOrIndex.test(inferred) === sizeOrIndex.test(result.type) && !ranksClash(inferred, result.type);
    return !fits && inferenceMismatch(inferred, result.type);
  },
  speculatable: canGiveError,
  evaluate: means((left, right) => (sameItems([left].flat(), [right].flat()) ? left : undefined)).evaluate,
});

export const DebugPrint = defineOp("shape.debug_print", {
  summary: "Marks a shape or size for a debugger, and passes it on",
  operands: { input: shapeOrSize },
  results: { output: shapeOrSize },
  evaluate({ input }, op) {
    if (op.input.type !== op.output.type) throw new NoSemantics("a shape is no size, and a size no shape");
    return input;
  },
});

export const With = defineOp("shape.with_shape", {
  summary: "A value together with the shape that it is known to have",
  operands: { operand: shapedOrValueShape, shape: shapeOrExtents },
  results: { result: valueShape },
  traits: ["pure"],
  format: "operands attr-dict `:` type($operand) `,` type($shape)",
  evaluate: ({ operand, shape }) =>
    shape instanceof ShapedData && sameItems(Array.from(shape.elements), extentsOfData(operand)) ? operand : poison,
});

export const ValueOf = defineOp("shape.value_of", {
  summary: "The value of a value and shape",
  operands: { arg: valueShape },
  results: { result: anyShaped },
  traits: ["pure"],
  format: "$arg attr-dict `:` type($result)",
  evaluate: ({ arg }) => arg,
});

const integerList = refine(
  rankedTensor,
  "1D tensor of integer or index values",
  (type) => type.rank === 1 && isIntegerOrIndex(type.element),
);

export const ValueAsShape = defineOp("shape.value_as_shape", {
  summary: "The shape whose extents are a tensor's elements",
  operands: { arg: anyOf([integerList, valueShape]) },
  results: { result: shapeOrExtents },
  traits: ["pure"],
  format: "$arg attr-dict `:` type($arg) `->` type($result)",
  speculatable: canGiveError,
  evaluate: unchanged.evaluate,
});
