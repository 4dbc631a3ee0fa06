import {
  absentMeans,
  anyVector,
  asScalar,
  boolAttr,
  confined,
  defineOp,
  forEachIndex,
  type Indices,
  i64Attr,
  index,
  type MemRefType,
  optionalAttr,
  rankedMemRef,
  reads,
  ShapedData,
  StridedLayoutAttr,
  type Value,
  VectorType,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";

const alignment = optionalAttr(
  confined(
    i64Attr,
    "whose value is positive and whose value is a power of two > 0",
    (bytes) => bytes > 0 && Number.isInteger(Math.log2(bytes)),
  ),
);
const hints = { nontemporal: absentMeans(boolAttr, false), alignment };

/** The indices of lane `at` of a vector that lies along the last dimensions, from `origin`. */
function laneIndices(origin: readonly bigint[], at: readonly number[]): Indices {
  const skipped = origin.length - at.length;
  return origin.map((start, dim) => Number(start) + (at[dim - skipped] ?? 0));
}

const hasUnitStride = ({ layout }: MemRefType): boolean =>
  !(layout instanceof StridedLayoutAttr) || (layout.strides.at(-1) ?? 1) === 1;

function checkContiguous(
  memory: MemRefType,
  indices: readonly Value[],
  vector: VectorType,
  role: "result" | "valueToStore",
): Verdict {
  const isOneLane = vector.elementCount === 1 && !vector.isScalable;
  if (!isOneLane && !hasUnitStride(memory)) return "most minor memref dim must have unit stride";
  const holdsVectors = memory.element instanceof VectorType;
  if (memory.rank < vector.rank)
    return role === "result"
      ? "destination memref has lower rank than the result vector"
      : "source memref has lower rank than the vector to store";
  if (holdsVectors && memory.element !== vector) return `base memref and ${role} vector types should match`;
  if (!holdsVectors && memory.element !== vector.element)
    return `base and ${role} element ${role === "result" ? "types" : "type"} should match`;
  return indices.length !== memory.rank && `requires ${memory.rank} indices`;
}

export const Load = defineOp("vector.load", {
  summary: "Reads a vector that lies along the last dimensions of a memref",
  operands: { base: rankedMemRef, indices: variadic(index) },
  attributes: hints,
  results: { result: anyVector },
  format: "$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)",
  effects: ({ base }) => [reads(base)],
  verify: ({ base, indices, result }) => checkContiguous(base.type, indices, result.type, "result"),
  evaluate: ({ base, indices }, op) =>
    op.base.type.element instanceof VectorType
      ? base.load(indices)
      : ShapedData.generate(op.result.type.shape, (at) => asScalar(base.load(laneIndices(indices, at)))),
});

export const Store = defineOp("vector.store", {
  summary: "Writes a vector along the last dimensions of a memref",
  operands: { valueToStore: anyVector, base: rankedMemRef, indices: variadic(index) },
  attributes: hints,
  format: "$valueToStore `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($valueToStore)",
  effects: ({ base }) => [writes(base)],
  verify: ({ base, indices, valueToStore }) => checkContiguous(base.type, indices, valueToStore.type, "valueToStore"),
  evaluate({ valueToStore, base, indices }, op) {
    if (op.base.type.element instanceof VectorType) base.store(indices, valueToStore);
    else forEachIndex(valueToStore.shape, (at, i) => base.store(laneIndices(indices, at), valueToStore.elements[i]));
    return undefined;
  },
});
