import {
  allDefined,
  anyType,
  asScalar,
  constantAttribute,
  constantElements,
  constantNumber,
  defineOp,
  type Folded,
  type IndexType,
  index,
  producer,
  rankedTensor,
  ShapedData,
  SparseElementsAttr,
  type Value,
  variadic,
} from "../kit.ts";
import { constantOfMixed, sameMixed } from "../shared/mixed.ts";
import { FromElements } from "./creation-ops.ts";
import { elementTypeOf, type Ranked, sameTypeAs } from "./types.ts";

/** The row-major position of constant `indices`, if they are within `shape`. */
export function constantPosition(shape: readonly number[], indices: readonly Value<IndexType>[]): number | undefined {
  const known = allDefined(indices.map(constantOfMixed));
  if (!known?.every((each, dim) => each >= 0 && each < shape[dim])) return undefined;
  return known.reduce((outer, each, dim) => outer * shape[dim] + each, 0);
}

function foldElement(tensor: Ranked, indices: readonly Value<IndexType>[]): Folded | undefined {
  const insert = producer(tensor, Insert);
  const isInserted = (index: Value<IndexType>, dim: number): boolean =>
    constantOfMixed(index) !== undefined && sameMixed(index, indices[dim]);
  if (insert?.indices.every(isInserted)) return insert.scalar;
  const constant = constantAttribute(tensor);
  const elements = constant instanceof SparseElementsAttr ? constant : constantElements(tensor);
  const position = constantPosition(tensor.type.shape, indices);
  if (position === undefined) return constantNumber(tensor);
  return producer(tensor, FromElements)?.op.operand(position) ?? elements?.at(position);
}

export const Extract = defineOp("tensor.extract", {
  summary: "One element of a tensor",
  operands: { tensor: rankedTensor, indices: variadic(index) },
  results: { result: anyType },
  traits: ["pure"],
  derivedTypes: { result: elementTypeOf("tensor", "result type matches element type of tensor") },
  format: "$tensor `[` $indices `]` attr-dict `:` type($tensor)",
  resultNames: "extracted",
  verify: ({ tensor, indices }) =>
    indices.length !== tensor.type.rank && "incorrect number of indices for extract_element",
  speculatable: ({ tensor, indices }) => constantPosition(tensor.type.shape, indices) !== undefined,
  fold: ({ tensor, indices }) => foldElement(tensor, indices),
  evaluate: ({ tensor, indices }) => tensor.at(indices),
});

export const Insert = defineOp("tensor.insert", {
  summary: "A tensor with one element replaced",
  operands: { scalar: anyType, dest: rankedTensor, indices: variadic(index) },
  results: { result: rankedTensor },
  traits: ["pure"],
  derivedTypes: {
    result: sameTypeAs("dest", "result type matches type of dest"),
    scalar: elementTypeOf("dest", "scalar type matches element type of dest"),
  },
  format: "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)",
  resultNames: "inserted",
  verify: ({ dest, indices }) => indices.length !== dest.type.rank && "incorrect number of indices",
  destinations: ({ dest }) => [dest],
  speculatable: ({ dest, indices }) => constantPosition(dest.type.shape, indices) !== undefined,
  fold({ scalar, dest }) {
    const everywhere = constantNumber(dest);
    return everywhere && everywhere === constantAttribute(scalar) && dest;
  },
  evaluate({ scalar, dest, indices }) {
    const elements = Array.from(dest.elements);
    elements[dest.positionOf(indices)] = asScalar(scalar);
    return new ShapedData(dest.shape, elements);
  },
});
