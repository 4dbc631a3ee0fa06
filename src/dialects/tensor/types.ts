import {
  constantElements,
  type DenseElementsAttr,
  type DerivedType,
  DYNAMIC,
  elementOf,
  ShapedType,
  TensorType,
  type Type,
  type UnrankedTensorType,
  type Value,
} from "../kit.ts";

export type AnyTensorType = TensorType | UnrankedTensorType;
export type Ranked = Value<TensorType>;

export function elementTypeOf<Name extends string>(from: Name, summary: string): DerivedType<Name> {
  return { from, summary, derive: (type) => (type instanceof ShapedType ? elementOf(type) : undefined) };
}

export function sameTypeAs<Name extends string>(from: Name, summary: string): DerivedType<Name> {
  return { from, summary, derive: (type) => type };
}

/** Whether `type` says all that `other` says: the same rank, element and encoding, and each of its static sizes. */
export function isAtLeastAsStatic(type: Type, other: Type): type is TensorType {
  return (
    type instanceof TensorType &&
    other instanceof TensorType &&
    type.withShape(other.shape) === other &&
    type.rank === other.rank &&
    other.shape.every((size, dim) => size === DYNAMIC || size === type.shape[dim])
  );
}

/** Each size that either shape knows, or nothing if they contradict each other. */
export function joinShapes(a: readonly number[], b: readonly number[]): number[] | undefined {
  const joined = a.map((size, dim) => (size === DYNAMIC ? b[dim] : size));
  return a.length === b.length && b.every((size, dim) => size === DYNAMIC || size === joined[dim]) ? joined : undefined;
}

/** The constant of `type`, if `source` is a splat constant and `type` is static. */
export function resizedSplat(source: Value, type: Type): DenseElementsAttr | undefined {
  const elements = constantElements(source);
  return elements?.isSplat && type instanceof TensorType && type.isStatic ? elements.reshape(type) : undefined;
}
