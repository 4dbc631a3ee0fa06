import {
  absentMeans,
  anyVector,
  asScalar,
  boolAttr,
  type Data,
  defineOp,
  elementOf,
  forEachIndex,
  index,
  MemRefData,
  type MemRefType,
  poison,
  rankedMemRef,
  reads,
  refine,
  rowMajorStrides,
  type Scalar,
  ShapedData,
  type Storage,
  sameItems,
  type Type,
  type Value,
  VectorType,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { alignmentAttr as alignment } from "../memref/allocation-ops.ts";
import { canonicalType, stridesAndOffset } from "../memref/layout.ts";
import { StorageView } from "../memref/memory.ts";
import { checkIndexCount, laneIndices } from "./access.ts";
import { generate, laneCount, lanesOf, shapeOf } from "./shapes.ts";

const hints = { nontemporal: absentMeans(boolAttr, false), alignment };

export function hasUnitStride(type: MemRefType): boolean {
  const strides = stridesAndOffset(type)?.strides;
  return strides !== undefined && (strides.at(-1) ?? 1) === 1;
}

export const hasLanesTogether = (memory: MemRefType, { elementCount, isScalable }: VectorType): boolean =>
  (elementCount === 1 && !isScalable) || hasUnitStride(memory);

/** Whether the layout and rank of `memory` let `vector.load` and `vector.store` move a `vector`. */
export const allowsContiguousAccess = (memory: MemRefType, vector: VectorType): boolean =>
  hasLanesTogether(memory, vector) && memory.rank >= vector.rank;

function checkContiguous(
  memory: MemRefType,
  indices: readonly Value[],
  vector: VectorType,
  role: "result" | "valueToStore",
): Verdict {
  if (!hasLanesTogether(memory, vector)) return "most minor memref dim must have unit stride";
  const holdsVectors = memory.element instanceof VectorType;
  if (memory.rank < vector.rank)
    return role === "result"
      ? "destination memref has lower rank than the result vector"
      : "source memref has lower rank than the vector to store";
  if (holdsVectors && memory.element !== vector) return `base memref and ${role} vector types should match`;
  if (!holdsVectors && memory.element !== vector.element)
    return `base and ${role} element ${role === "result" ? "types" : "type"} should match`;
  return checkIndexCount(memory, indices);
}

export function loadLanes(memory: MemRefData, origin: readonly bigint[], shape: readonly number[]): ShapedData {
  return ShapedData.generate(shape, (at) => asScalar(memory.load(laneIndices(memory, origin, at))));
}

export function storeLanes(memory: MemRefData, origin: readonly bigint[], { shape, elements }: ShapedData): void {
  forEachIndex(shape, (at, lane) => memory.store(laneIndices(memory, origin, at), elements[lane]));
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
    op.base.type.element instanceof VectorType ? base.load(indices) : loadLanes(base, indices, op.result.type.shape),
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
    else storeLanes(base, indices, valueToStore);
    return undefined;
  },
});

const scalarShape = ({ shape, element }: MemRefType): number[] => [...shape, ...shapeOf(element)];

/** The memory of a buffer with its scalars grouped into other elements. Both see each other's writes. */
class Regrouped extends StorageView implements Storage {
  readonly size: number;

  /** A cast of a cast reads the first memory, or each level would multiply the work of an access. */
  static of(source: MemRefData, from: Type, to: MemRefType): Regrouped {
    const { storage, offset } = source;
    return storage instanceof Regrouped && offset === 0
      ? new Regrouped(storage.source, storage.from, to)
      : new Regrouped(source, from, to);
  }

  private constructor(
    private readonly source: MemRefData,
    private readonly from: Type,
    private readonly to: MemRefType,
  ) {
    super(source.storage, from, 0);
    this.size = to.elementCount;
  }

  private scalarAt(position: number): Scalar {
    const { storage, offset } = this.source;
    const lanes = laneCount(this.from);
    return lanesOf(storage.read(offset + Math.floor(position / lanes))).elements[position % lanes] ?? poison;
  }

  read(position: number): Data {
    const { element } = this.to;
    return generate(element, (i) => this.scalarAt(position * laneCount(element) + i));
  }

  write(position: number, element: Data): void {
    const { storage, offset } = this.source;
    const [lanes, count] = [laneCount(this.from), laneCount(this.to.element)];
    const [start, { elements }] = [position * count, lanesOf(element)];
    const updated = (at: number): Scalar =>
      at >= start && at < start + count ? (elements[at - start] ?? poison) : this.scalarAt(at);
    for (let slot = Math.floor(start / lanes); slot * lanes < start + count; slot++)
      storage.write(
        offset + slot,
        generate(this.from, (i) => updated(slot * lanes + i)),
      );
  }
}

export const TypeCast = defineOp("vector.type_cast", {
  summary: "The same memory, with its last dimensions seen as vectors",
  operands: { memref: refine(rankedMemRef, "statically shaped memref of any type values", ({ isStatic }) => isStatic) },
  results: { result: rankedMemRef },
  traits: ["pure"],
  format: "$memref attr-dict `:` type($memref) `to` type($result)",
  verify({ memref: { type: from }, result: { type: to } }) {
    if (canonicalType(from).layout) return "expects operand to be a memref with identity layout";
    if (canonicalType(to).layout) return "expects result to be a memref with identity layout";
    if (from.memorySpace !== to.memorySpace) return "expects result in same memory space";
    if (elementOf(from.element) !== elementOf(to.element))
      return `expects result and operand with same underlying scalar type: '${to}'`;
    return (
      !sameItems(scalarShape(from), scalarShape(to)) &&
      `expects concatenated result and operand shapes to be equal: '${to}'`
    );
  },
  evaluate: ({ memref }, { memref: { type: from }, result: { type: to } }) =>
    new MemRefData(Regrouped.of(memref, from.element, to), 0, to.shape, rowMajorStrides(to.shape)),
});
