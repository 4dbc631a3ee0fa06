import {
  type AnyView,
  type Attribute,
  anyShaped,
  constantInt,
  type Data,
  DYNAMIC,
  defineOp,
  floorDivide,
  IntegerAttr,
  index,
  indexType,
  isPoison,
  type Operation,
  poison,
  poisonAttr,
  ShapedData,
  UndefinedBehavior,
} from "../kit.ts";
import { type Extents, extentsOfData, means, statedSizes } from "./meaning.ts";
import { propagatesErrorsAs, shapeOrExtents, size, sizeOrIndex, sizeType } from "./types.ts";

export const BINARY_FORMAT = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)";
const verify = propagatesErrorsAs(sizeType);

const arithmetic = {
  operands: { lhs: sizeOrIndex, rhs: sizeOrIndex },
  results: { result: sizeOrIndex },
  format: BINARY_FORMAT,
  verify,
};

const sum = means((lhs: bigint, rhs: bigint) => lhs + rhs);
const product = means((lhs: bigint, rhs: bigint) => lhs * rhs);

const foldPoison = ({ op }: AnyView): Attribute | false => op.operands.some(isPoison) && poisonAttr;

export const Add = defineOp("shape.add", {
  summary: "The sum of two sizes",
  ...arithmetic,
  traits: ["commutative", "pure"],
  evaluate: sum.evaluate,
  fold: (view) =>
    constantInt(view.rhs) === 0n && view.lhs.type === view.result.type ? view.lhs : foldPoison(view) || sum.fold(view),
});

export const Mul = defineOp("shape.mul", {
  summary: "The product of two sizes",
  ...arithmetic,
  traits: ["commutative", "pure"],
  evaluate: product.evaluate,
  fold: (view) => foldPoison(view) || product.fold(view),
});

export const Div = defineOp("shape.div", {
  summary: "The quotient of two sizes, rounded down",
  ...arithmetic,
  traits: ["pure"],
  ...means((lhs: bigint, rhs: bigint) => (rhs === 0n ? undefined : floorDivide(lhs, rhs))),
});

export const Rank = defineOp("shape.rank", {
  summary: "The number of extents of a shape",
  operands: { shape: shapeOrExtents },
  results: { rank: sizeOrIndex },
  traits: ["pure"],
  format: "$shape attr-dict `:` type($shape) `->` type($rank)",
  verify,
  ...means((shape: Extents) => BigInt(shape.length)),
});

export const NumElements = defineOp("shape.num_elements", {
  summary: "The product of a shape's extents",
  operands: { shape: shapeOrExtents },
  results: { result: sizeOrIndex },
  traits: ["pure"],
  format: "$shape attr-dict `:` type($shape) `->` type($result)",
  verify,
  ...means((shape: Extents) => shape.reduce((count, extent) => count * extent, 1n)),
});

/** Only a `!shape.size` can hold the error of a position that is out of range. */
const givesSize = ({ op }: { readonly op: Operation }): boolean => op.result.type === sizeType;

function extentAt(extents: ArrayLike<Data>, position: Data, view: { readonly op: Operation }): Data {
  const extent = typeof position === "bigint" ? extents[Number(position)] : undefined;
  if (extent === undefined && !givesSize(view)) throw new UndefinedBehavior("the position is not in the shape");
  return extent ?? poison;
}

const extentOfShape = means((shape: Extents, dim: bigint) => shape[Number(dim)]);

export const GetExtent = defineOp("shape.get_extent", {
  summary: "One extent of a shape",
  operands: { shape: shapeOrExtents, dim: sizeOrIndex },
  results: { extent: sizeOrIndex },
  traits: ["pure"],
  format: "$shape `,` $dim attr-dict `:` type($shape) `,` type($dim) `->` type($extent)",
  verify,
  ...extentOfShape,
  speculatable: givesSize,
  evaluate(args, view) {
    extentAt(args.shape instanceof ShapedData ? args.shape.elements : [], args.dim, view);
    return extentOfShape.evaluate(args, view);
  },
});

export const Dim = defineOp("shape.dim", {
  summary: "One extent of a shaped value",
  operands: { value: anyShaped, index: sizeOrIndex },
  results: { extent: sizeOrIndex },
  traits: ["pure"],
  format: "$value `,` $index attr-dict `:` type($value) `,` type($index) `->` type($extent)",
  fold({ value: { type }, index }) {
    const extent = statedSizes(type)?.[Number(constantInt(index))];
    return extent !== undefined && extent !== DYNAMIC && IntegerAttr.get(indexType, extent);
  },
  speculatable: givesSize,
  evaluate: ({ value, index }, view) => extentAt(extentsOfData(value), index, view),
});

export const IndexToSize = defineOp("shape.index_to_size", {
  summary: "An index as a size",
  operands: { arg: index },
  results: { result: size },
  traits: ["pure"],
  format: "$arg attr-dict",
  ...means((arg: bigint) => arg),
});

export const SizeToIndex = defineOp("shape.size_to_index", {
  summary: "A size as an index",
  operands: { arg: sizeOrIndex },
  results: { result: index },
  traits: ["pure"],
  format: "$arg attr-dict `:` type($arg)",
  fold: ({ arg }) => (arg.is(index) ? arg : constantInt(arg)),
  evaluate: ({ arg }) => arg,
});
