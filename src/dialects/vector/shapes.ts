import {
  anyType,
  anyVector,
  asScalar,
  bool,
  containerOf,
  type Data,
  elementOf,
  refine,
  rowMajorStrides,
  type Scalar,
  ShapedData,
  sameItems,
  type Type,
  type TypeConstraint,
  type Value,
  VectorType,
  type Verdict,
  vectorOf,
} from "../kit.ts";

export type Vector = Value<VectorType>;

/** Leaves out 0-d vectors. The wording stays, as upstream's does. */
export const withDims = (vectors: TypeConstraint<VectorType>): TypeConstraint<VectorType> =>
  refine(vectors, vectors.summary, ({ rank }) => rank > 0);

export const fixedVectorOf = (element: TypeConstraint): TypeConstraint<VectorType> =>
  containerOf(
    refine(anyVector, "fixed-length vector", ({ isScalable }) => !isScalable),
    element,
  );

export const vectorWithDims: TypeConstraint<VectorType> = withDims(anyVector);
export const fixedVector: TypeConstraint<VectorType> = fixedVectorOf(anyType);
export const anyMask: TypeConstraint<VectorType> = vectorOf(bool);
export const maskWithDims: TypeConstraint<VectorType> = withDims(anyMask);

/** One dimension of a vector. */
export interface Dim {
  readonly size: number;
  readonly scalable: boolean;
}

export const UNIT: Dim = { size: 1, scalable: false };
export const isUnit = ({ size, scalable }: Dim): boolean => size === 1 && !scalable;
export const sameDim = (a: Dim, b: Dim): boolean => a.size === b.size && a.scalable === b.scalable;
export const sameDims = (a: readonly Dim[], b: readonly Dim[]): boolean =>
  a.length === b.length && a.every((dim, i) => sameDim(dim, b[i]));

/** A scalar has none. */
export function dimsOf(type: Type): Dim[] {
  return type instanceof VectorType ? type.shape.map((size, i) => ({ size, scalable: type.scalable[i] })) : [];
}

export const shapeOf = (type: Type): readonly number[] => (type instanceof VectorType ? type.shape : []);

export function vectorType(dims: readonly Dim[], element: Type): VectorType {
  return VectorType.get(
    dims.map(({ size }) => size),
    element,
    dims.map(({ scalable }) => scalable),
  );
}

export const vectorOrScalar = (dims: readonly Dim[], element: Type): Type =>
  dims.length === 0 ? element : vectorType(dims, element);

export const without = <T>(items: readonly T[], positions: readonly number[]): T[] =>
  items.filter((_, i) => !positions.includes(i));

/** The row-major offset of the element or subvector at `position`. */
export const linearIndex = (shape: readonly number[], position: readonly number[]): number =>
  shape.reduce((offset, size, dim) => offset * size + (position[dim] ?? 0), 0);

/** Undoes `linearIndex`. An offset that is out of bounds shows in the first index. */
export const indicesAt = (shape: readonly number[], offset: number): number[] =>
  rowMajorStrides(shape).map((stride, dim) => Math.floor(dim === 0 ? offset / stride : (offset / stride) % shape[dim]));

export const sameShape = (a: VectorType, b: VectorType): boolean => sameItems(a.shape, b.shape);

export function withLastSize(type: VectorType, size: (old: number) => number): VectorType {
  return type.withShape([...type.shape.slice(0, -1), size(type.shape.at(-1) ?? 1)]);
}

/** `what` names the two, as in "operand and result". */
export function checkSameElements(a: Value, b: Value, what: string): Verdict {
  return elementOf(a.type) !== elementOf(b.type) && `failed to verify that ${what} have same element type`;
}

/** A scalar as a 0-d vector. */
export const lanesOf = (data: Data): ShapedData =>
  data instanceof ShapedData ? data : new ShapedData([], [asScalar(data)]);

export const laneCount = (type: Type): number => (type instanceof VectorType ? type.elementCount : 1);

/** A value of `type`, which may be a scalar, from its element at each row-major position. */
export const generate = (type: Type, laneAt: (position: number) => Scalar): ShapedData | Scalar =>
  type instanceof VectorType ? ShapedData.generate(type.shape, (_, i) => laneAt(i)) : laneAt(0);
