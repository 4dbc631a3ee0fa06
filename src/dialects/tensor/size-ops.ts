import { indexValue } from "../arith/constant.ts";
import {
  anyTensor,
  type Builder,
  DYNAMIC,
  defineOp,
  type IndexType,
  index,
  producer,
  refine,
  TensorType,
  UndefinedBehavior,
  type Value,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed } from "../shared/mixed.ts";
import { sliceOf } from "../shared/slices.ts";
import { moreStaticSource } from "./cast-ops.ts";
import { Generate } from "./creation-ops.ts";
import { ExtractSlice } from "./slice-ops.ts";
import type { AnyTensorType, Ranked } from "./types.ts";

export const tensorWithDims = refine(
  anyTensor,
  "non-0-ranked or unranked tensor",
  (type) => !(type instanceof TensorType && type.rank === 0),
);

/** The size, if the type or an operand of the defining op already is it. */
function evidentSize(tensor: Value<AnyTensorType>, dim: number | undefined): Mixed | undefined {
  const { type } = tensor;
  if (dim === undefined || !(type instanceof TensorType)) return undefined;
  if (type.shape[dim] !== DYNAMIC) return type.shape[dim];
  const generate = producer(tensor, Generate);
  if (generate) return joinMixed(type.shape, generate.dynamicExtents)[dim];
  const slice = producer(tensor, ExtractSlice);
  return slice?.source.type.rank === type.rank ? sliceOf(slice).sizes[dim] : undefined;
}

export const Dim = defineOp("tensor.dim", {
  summary: "The size of one dimension",
  operands: { source: tensorWithDims, index },
  results: { result: index },
  traits: ["noMemoryEffect"],
  format: "attr-dict $source `,` $index `:` type($source)",
  measuresOperand: () => true,
  resultNames: "dim",
  speculatable({ source: { type }, index }) {
    const dim = constantOfMixed(index) ?? -1;
    return type instanceof TensorType && dim >= 0 && dim < type.rank;
  },
  fold: ({ source, index }) => evidentSize(source, constantOfMixed(index)),
  evaluate({ source: { shape }, index }) {
    if (index < 0n || index >= shape.length)
      throw new UndefinedBehavior(`a tensor of rank ${shape.length} has no dimension ${index}`);
    return BigInt(shape[Number(index)]);
  },
});

export const Rank = defineOp("tensor.rank", {
  summary: "The number of dimensions",
  operands: { tensor: anyTensor },
  results: { result: index },
  traits: ["pure"],
  format: "$tensor attr-dict `:` type($tensor)",
  resultNames: "rank",
  fold: ({ tensor: { type } }) => type instanceof TensorType && type.rank,
  evaluate: ({ tensor }) => BigInt(tensor.shape.length),
});

/** One size as a value: a constant, an existing value or a new `tensor.dim`. */
export function dimOf(b: Builder, tensor: Value<AnyTensorType>, dim: number): Value<IndexType> {
  const position = indexValue(b, dim);
  const size = evidentSize(tensor, dim);
  return size === undefined
    ? b.create(Dim, { source: moreStaticSource(tensor) ?? tensor, index: position })
    : indexValue(b, size);
}

/** One size: a number exactly if the type has it. */
export function sizeOf(b: Builder, tensor: Ranked, dim: number): Mixed {
  const size = tensor.type.shape[dim];
  return size === DYNAMIC ? dimOf(b, tensor, dim) : size;
}

export function sizesOf(b: Builder, tensor: Ranked): Mixed[] {
  return tensor.type.shape.map((_, dim) => sizeOf(b, tensor, dim));
}
