import { indexValue } from "../arith/constant.ts";
import {
  anyMemRef,
  type Builder,
  constantInt,
  DYNAMIC,
  defineOp,
  index,
  indexType,
  MemRefData,
  MemRefType,
  type Operation,
  range,
  rankedMemRef,
  refine,
  sameItems,
  type Type,
  typesOf,
  UndefinedBehavior,
  type Value,
  type Verdict,
  type ViewOf,
  variadic,
} from "../kit.ts";
import type { Mixed } from "../shared/mixed.ts";
import type { Slice } from "../shared/slices.ts";
import { layoutOf, stridedMemRef } from "./layout.ts";
import { AddressSpace } from "./memory.ts";

const memrefWithDims = refine(
  // With no family, a type of another kind is the verifier's to report, as it is upstream.
  { ...anyMemRef, family: undefined },
  "unranked.memref of any type values or non-0-ranked.memref of any type values",
  (type) => !(type instanceof MemRefType && type.rank === 0),
);

/** The dimension that `index` names in `source`, if it is constant and in bounds. */
export function constantAxis(source: Value, axis: Value): number | undefined {
  const dim = Number(constantInt(axis));
  return source.is(rankedMemRef) && dim >= 0 && dim < source.type.rank ? dim : undefined;
}

export const Dim = defineOp("memref.dim", {
  summary: "The size of one dimension",
  operands: { source: memrefWithDims, index },
  results: { result: index },
  traits: ["noMemoryEffect"],
  format: "attr-dict $source `,` $index `:` type($source)",
  measuresOperand: () => true,
  resultNames: "dim",
  speculatable: ({ source, index: axis }) => constantAxis(source, axis) !== undefined,
  fold({ source, index: axis }) {
    const dim = constantAxis(source, axis);
    return dim !== undefined && source.is(rankedMemRef) && source.type.shape[dim] !== DYNAMIC && source.type.shape[dim];
  },
  evaluate({ source: { shape }, index: axis }) {
    if (axis < 0n || axis >= shape.length)
      throw new UndefinedBehavior(`a buffer of rank ${shape.length} has no dimension ${axis}`);
    return BigInt(shape[Number(axis)]);
  },
});

/** One size of `source`: a number if it is static, and otherwise a `memref.dim`. */
export function sizeOf(b: Builder, source: Value<MemRefType>, dim: number): Mixed {
  const size = source.type.shape[dim];
  return size === DYNAMIC ? b.create(Dim, { source, index: indexValue(b, dim) }) : size;
}

export function sizesOf(b: Builder, source: Value<MemRefType>): Mixed[] {
  return range(source.type.rank).map((dim) => sizeOf(b, source, dim));
}

export const Rank = defineOp("memref.rank", {
  summary: "The number of dimensions",
  operands: { memref: anyMemRef },
  results: { result: index },
  traits: ["pure"],
  format: "$memref attr-dict `:` type($memref)",
  fold: ({ memref }) => memref.is(rankedMemRef) && memref.type.rank,
  evaluate: ({ memref }) => BigInt(memref.shape.length),
});

export const ExtractAlignedPointerAsIndex = defineOp("memref.extract_aligned_pointer_as_index", {
  summary: "The address that a buffer's offset counts from",
  operands: { source: anyMemRef },
  results: { aligned_pointer: index },
  traits: ["pure"],
  format: "$source `:` type($source) `->` type(results) attr-dict",
  resultNames: "intptr",
  evaluate: ({ source }, op, machine) => AddressSpace.of(machine).addressOf(source.storage, op.source.type.element),
});

/** The error for results that are not the ones that follow from the operands. */
function verifyInferred(op: Operation, inferred: readonly Type[]): Verdict {
  const listed = (types: readonly Type[]): string => types.map((type) => `'${type}'`).join(", ");
  return (
    !sameItems(inferred, typesOf(op.results)) &&
    `inferred type(s) ${listed(inferred)} are incompatible with return type(s) of operation ${listed(typesOf(op.results))}`
  );
}

function metadataTypes({ element, memorySpace, rank }: MemRefType): Type[] {
  return [MemRefType.get([], element, undefined, memorySpace), ...range(1 + 2 * rank).map(() => indexType)];
}

export const ExtractStridedMetadata = defineOp("memref.extract_strided_metadata", {
  summary: "The base buffer, offset, sizes and strides of a buffer",
  operands: { source: stridedMemRef },
  results: {
    base_buffer: refine(stridedMemRef, "strided memref of any type values of rank 0", ({ rank }) => rank === 0),
    offset: index,
    sizes: variadic(index),
    strides: variadic(index),
  },
  traits: ["pure", "sameVariadicSizes"],
  format: "$source `:` type($source) `->` type(results) attr-dict",
  resultNames: ({ sizes }) => [
    "base_buffer",
    "offset",
    ...["sizes", "strides"].flatMap((name) => sizes.map((_, dim) => (dim === 0 ? name : undefined))),
  ],
  inferResults: ({ source }) => metadataTypes(source.type),
  verify: ({ op, source }) => verifyInferred(op, metadataTypes(source.type)),
  evaluate: ({ source: { storage, offset, shape, strides } }) => [
    new MemRefData(storage, 0, [], []),
    ...[offset, ...shape, ...strides].map(BigInt),
  ],
});

/** The offset, sizes and strides that the op gives, each as a number where the type of its source has one. */
export function metadataOf({ source: { type }, offset, sizes, strides }: ViewOf<typeof ExtractStridedMetadata>): Slice {
  const layout = layoutOf(type);
  const known = (values: readonly Mixed[], stated: readonly number[]): Mixed[] =>
    values.map((value, i) => (stated[i] === DYNAMIC ? value : stated[i]));
  return {
    offsets: known([offset], [layout.offset]),
    sizes: known(sizes, type.shape),
    strides: known(strides, layout.strides),
  };
}
