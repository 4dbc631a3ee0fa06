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
  rowMajorStrides,
  ShapedData,
  type Value,
  variadic,
} from "../kit.ts";
import { constantOfMixed, sameMixed } from "../shared/mixed.ts";
import { FromElements } from "./creation-ops.ts";
import { elementTypeOf, type Ranked, sameTypeAs } from "./types.ts";

function foldElement(tensor: Ranked, indices: readonly Value<IndexType>[]): Folded | undefined {
  const elements = constantElements(tensor);
  if (elements?.isSplat) return elements.splatValue;
  const known = allDefined(indices.map(constantOfMixed));
  if (!known) return undefined;
  const insert = producer(tensor, Insert);
  if (insert) return insert.indices.every((each, dim) => sameMixed(each, indices[dim])) ? insert.scalar : undefined;
  const { shape } = elements?.type ?? tensor.type;
  if (!known.every((each, dim) => each >= 0 && each < shape[dim])) return undefined;
  const position = rowMajorStrides(shape).reduce((sum, stride, dim) => sum + stride * known[dim], 0);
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
