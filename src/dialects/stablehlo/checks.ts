// What the verifiers are made of. Each gives a complaint, or false.
import {
  compatibleShapes,
  DYNAMIC,
  type Operation,
  type Region,
  range,
  spellSize,
  TensorType,
  TupleType,
  type Type,
  typesOf,
  type Value,
} from "../kit.ts";
import type { Dimensions } from "./attribute-forms.ts";
import { isQuantized } from "./types.ts";

export type Complaint = string | false;
export type Shape = readonly number[];
type Tensor = Value<TensorType>;

export const spellShape = (shape: Shape): string => `[${shape.map(spellSize).join(", ")}]`;
export const sizesAt = (shape: Shape, dims: Dimensions): number[] => dims.map((dim) => shape[dim]);
export const otherDimensions = (rank: number, ...taken: Dimensions[]): number[] =>
  range(rank).filter((dim) => !taken.some((dims) => dims.includes(dim)));

/** `formula` of some sizes, unless one of them is dynamic. */
export const sizeFrom = (sizes: Shape, formula: (...sizes: number[]) => number): number =>
  sizes.includes(DYNAMIC) ? DYNAMIC : formula(...sizes);

/** Quantized types may differ in their scales, and stand for floats. */
const compatibleElements = (a: Type, b: Type): boolean => a === b || isQuantized(a) || isQuantized(b);

/** Whether the types are equal but for sizes that one of them leaves open. */
export function compatible(a: Type, b: Type): boolean {
  if (a instanceof TupleType && b instanceof TupleType) return allCompatible(a.members, b.members);
  if (!(a instanceof TensorType && b instanceof TensorType)) return a === b;
  return compatibleElements(a.element, b.element) && compatibleShapes(a.shape, b.shape);
}

const allCompatible = (a: readonly Type[], b: readonly Type[]): boolean =>
  a.length === b.length && a.every((type, i) => compatible(type, b[i]));

export function checkTypes(what: string, types: readonly Type[], expected: readonly Type[]): Complaint {
  return (
    !allCompatible(types, expected) &&
    `expects ${what} of types (${expected.join(", ")}), but has (${types.join(", ")})`
  );
}

export function checkResults(op: Operation, expected: readonly Type[]): Complaint {
  const types = typesOf(op.results);
  const quoted = (list: readonly Type[]): string => list.map((type) => `'${type}'`).join(", ");
  return (
    !allCompatible(types, expected) &&
    `inferred type(s) ${quoted(expected)} are incompatible with return type(s) of operation ${quoted(types)}`
  );
}

/** The one result has `shape`, and the elements of the first operand unless `element` is given. */
export function checkResult(op: Operation, shape: Shape, element?: Type): Complaint {
  if (shape.some((size) => size < 0 && size !== DYNAMIC)) return `would give the negative sizes ${spellShape(shape)}`;
  return checkResults(op, [TensorType.get(shape, element ?? (op.operand(0).type as TensorType).element)]);
}

export function checkShape(what: string, { type }: Tensor, expected: Shape): Complaint {
  return (
    !compatibleShapes(type.shape, expected) &&
    `expects ${what} of shape ${spellShape(expected)}, but has ${spellShape(type.shape)}`
  );
}

export function checkSameShapes(what: string, tensors: readonly Tensor[]): Complaint {
  if (tensors.length === 0) return `needs at least one of ${what}`;
  const agree = tensors.every((a) => tensors.every((b) => compatibleShapes(a.type.shape, b.type.shape)));
  return !agree && `requires the same shape for all ${what}`;
}

export function checkSameElements(what: string, tensors: readonly Tensor[]): Complaint {
  const agree = tensors.every(({ type }) => compatibleElements(type.element, tensors[0].type.element));
  return !agree && `requires the same element type for ${what}`;
}

/** Each of `dims` is a dimension of `rank`, and none is repeated. */
export function checkDimensions(what: string, dims: Dimensions, rank: number): Complaint {
  const stray = dims.find((dim) => dim < 0 || dim >= rank);
  if (stray !== undefined) return `expects ${what} in the range [0, ${rank}), but has ${stray}`;
  return new Set(dims).size < dims.length && `has a repeated dimension in ${what}: ${spellShape(dims)}`;
}

/** Each list that is given has `count` items. */
export function checkCounts(lists: Record<string, { readonly length: number } | undefined>, count: number): Complaint {
  const [name, list] = Object.entries(lists).find(([, each]) => each && each.length !== count) ?? [];
  return list !== undefined && `expects ${count} item(s) in ${name}, but has ${list.length}`;
}

/** Each tensor of sizes has `count` elements. */
export function checkLengths(tensors: Record<string, Tensor>, count: number): Complaint {
  const lists = Object.entries(tensors).map(([name, { type }]) => [name, { length: type.shape[0] }]);
  return checkCounts(Object.fromEntries(lists), count);
}

export function checkPositive(lists: Record<string, Shape | undefined>): Complaint {
  const [name] = Object.entries(lists).find(([, list]) => list?.some((value) => value <= 0)) ?? [];
  return name !== undefined && `expects ${name} to be positive`;
}

export const scalarTypeOf = ({ type }: Tensor): TensorType => TensorType.get([], type.element);

/** A region takes `inputs`, and gives `outputs` with a `stablehlo.return`. */
export function checkRegion(
  name: string,
  { body }: Region,
  inputs: readonly Type[],
  outputs: readonly Type[],
): Complaint {
  if (body.last?.name !== "stablehlo.return") return `expects ${name} to end with 'stablehlo.return'`;
  return (
    checkTypes(`arguments of ${name}`, typesOf(body.arguments), inputs) ||
    checkTypes(`results of ${name}`, typesOf(body.last.operands), outputs)
  );
}

/** A region that combines two sets of elements into one, in the element types of the op's results. */
export function checkCombiner(name: string, region: Region, results: readonly Tensor[]): Complaint {
  const scalars = results.map(scalarTypeOf);
  return checkRegion(name, region, [...scalars, ...scalars], scalars);
}

export interface WindowShape {
  readonly sizes: Shape;
  readonly strides?: Shape;
  readonly padding?: readonly Shape[];
  readonly baseDilations?: Shape;
  readonly windowDilations?: Shape;
}

/** How many places a window takes along each dimension of `shape`. */
export function windowCounts(shape: Shape, window: WindowShape): number[] {
  const dilated = (size: number, dilation = 1): number => (size === 0 ? 0 : (size - 1) * dilation + 1);
  return shape.map((_, dim) => {
    const [low, high] = window.padding?.[dim] ?? [0, 0];
    return sizeFrom([shape[dim], window.sizes[dim], low], (size, span) => {
      const padded = low + dilated(size, window.baseDilations?.[dim]) + high;
      const room = padded - dilated(span, window.windowDilations?.[dim]);
      return padded === 0 || room < 0 ? 0 : Math.floor(room / (window.strides?.[dim] ?? 1)) + 1;
    });
  });
}

export function checkWindow({ sizes, padding, ...steps }: WindowShape, rank: number): Complaint {
  return checkCounts({ "window sizes": sizes, padding, ...steps }, rank) || checkPositive(steps);
}
