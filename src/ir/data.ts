import { type Attribute, FloatAttr, IntegerAttr, poisonAttr, wrapInteger } from "./attributes.ts";
import type { Region } from "./block.ts";
import { joinComplex, splitComplex } from "./complex-bits.ts";
import { DenseElementsAttr, DenseResourceAttr } from "./elements.ts";
import { roundFloat } from "./float-formats.ts";
import { product, sameItems } from "./lists.ts";
import type { Operation } from "./operation.ts";
import {
  ComplexType,
  FloatType,
  type IntegerOrIndexType,
  isIntegerOrIndex,
  type MemRefType,
  RankedType,
  type TensorType,
  type Type,
  type UnrankedMemRefType,
  type UnrankedTensorType,
  type VectorType,
} from "./types.ts";
import type { Value } from "./value.ts";

/** A value that must not be relied on. It spreads through arithmetic, and only acting on it is undefined behaviour. */
export const poison: unique symbol = Symbol("poison");
export type Poison = typeof poison;

/** An integer is a bigint, held as `wrapInteger` does; a float is a number that is exact in its type. For complex numbers, see `joinComplex`. */
export type Scalar = bigint | number | Poison;

/** Thrown by `evaluate` where the program's behaviour is undefined, or an assertion fails. */
export class UndefinedBehavior extends Error {
  override readonly name: string = "UndefinedBehavior";
}

/** Thrown by `evaluate` for a valid case that the interpreter does not model. */
export class NoSemantics extends Error {
  override readonly name: string = "NoSemantics";
}

/** So that a huge splat or `tensor.empty` is refused instead of expanded. */
const MAX_ELEMENTS = 2 ** 27;

export function checkedShape<Shape extends readonly number[]>(shape: Shape): Shape {
  if (shape.some((size) => size < 0)) throw new UndefinedBehavior(`negative size in shape [${shape.join(", ")}]`);
  // A view, or a value with no elements, may have a size that a `number` would round.
  if (shape.some((size) => size > Number.MAX_SAFE_INTEGER))
    throw new NoSemantics("the interpreter holds no size of 2^53 or more");
  return shape;
}

export function checkedElementCount(shape: readonly number[]): number {
  const count = product(checkedShape(shape));
  if (count > MAX_ELEMENTS)
    throw new NoSemantics(`the interpreter holds at most ${MAX_ELEMENTS} elements in one value`);
  return count;
}

export function rowMajorStrides(shape: readonly number[]): number[] {
  const strides = new Array<number>(shape.length);
  for (let i = shape.length - 1, stride = 1; i >= 0; stride *= shape[i--]) strides[i] = stride;
  return strides;
}

/** Visits the indices of `shape` in row-major order. The array that `visit` gets is reused. */
export function forEachIndex(
  shape: readonly number[],
  visit: (indices: readonly number[], position: number) => void,
): void {
  const count = product(shape);
  const indices = shape.map(() => 0);
  for (let position = 0; position < count; position++) {
    visit(indices, position);
    for (let dim = shape.length - 1; dim >= 0 && ++indices[dim] === shape[dim]; dim--) indices[dim] = 0;
  }
}

export type Indices = readonly (number | bigint)[];

function checkedOffset(shape: readonly number[], strides: readonly number[], indices: Indices): number {
  let offset = 0;
  for (let dim = 0; dim < shape.length; dim++) {
    const index = Number(indices[dim]);
    if (!(index >= 0 && index < shape[dim]))
      throw new UndefinedBehavior(`index [${indices.join(", ")}] is out of bounds for shape [${shape.join(", ")}]`);
    offset += index * strides[dim];
  }
  return offset;
}

/** A tensor or vector: immutable, with its elements in row-major order. */
export class ShapedData {
  readonly strides: readonly number[];

  constructor(
    readonly shape: readonly number[],
    readonly elements: ArrayLike<Scalar>,
  ) {
    this.strides = rowMajorStrides(shape);
  }

  static filled(shape: readonly number[], element: Scalar): ShapedData {
    return new ShapedData(shape, new Array<Scalar>(checkedElementCount(shape)).fill(element));
  }

  static generate(
    shape: readonly number[],
    elementAt: (indices: readonly number[], position: number) => Scalar,
  ): ShapedData {
    const elements = new Array<Scalar>(checkedElementCount(shape));
    forEachIndex(shape, (indices, position) => {
      elements[position] = elementAt(indices, position);
    });
    return new ShapedData(shape, elements);
  }

  /** The row-major position. Indices out of bounds are undefined behaviour. */
  positionOf(indices: Indices): number {
    return checkedOffset(this.shape, this.strides, indices);
  }

  at(indices: Indices): Scalar {
    return this.elements[this.positionOf(indices)];
  }
}

/** What a memref points at: a run of elements. Those that were never written are poison. */
export interface Storage {
  readonly size: number;
  isFreed: boolean;
  read(position: number): Data;
  write(position: number, element: Data): void;
}

/** Storage that owns its elements. */
export class Allocation implements Storage {
  isFreed = false;

  constructor(readonly elements: Data[]) {}

  get size(): number {
    return this.elements.length;
  }

  read(position: number): Data {
    return this.elements[position];
  }

  write(position: number, element: Data): void {
    this.elements[position] = element;
  }
}

/** A strided view of an allocation. */
export class MemRefData {
  constructor(
    readonly storage: Storage,
    readonly offset: number,
    readonly shape: readonly number[],
    readonly strides: readonly number[],
  ) {
    checkedShape(shape);
  }

  static allocate(shape: readonly number[]): MemRefData {
    return MemRefData.holding(ShapedData.filled(shape, poison));
  }

  static holding({ shape, elements }: ShapedData): MemRefData {
    return new MemRefData(new Allocation(Array.from(elements)), 0, shape, rowMajorStrides(shape));
  }

  private positionOf(indices: Indices): number {
    if (this.storage.isFreed) throw new UndefinedBehavior("access to freed memory");
    const position = this.offset + checkedOffset(this.shape, this.strides, indices);
    if (position < 0 || position >= this.storage.size) throw new UndefinedBehavior("access outside the allocation");
    return position;
  }

  load(indices: Indices): Data {
    return this.storage.read(this.positionOf(indices));
  }

  store(indices: Indices, element: Data): void {
    this.storage.write(this.positionOf(indices), element);
  }

  snapshot(): ShapedData {
    const { storage, shape } = this;
    const isWhole =
      storage instanceof Allocation && !storage.isFreed && this.offset === 0 && storage.size === product(shape);
    if (
      isWhole &&
      sameItems(this.strides, rowMajorStrides(shape)) &&
      storage.elements.every((each) => typeof each !== "object")
    )
      return new ShapedData(shape, storage.elements.slice() as Scalar[]);
    return ShapedData.generate(this.shape, (indices) => asScalar(this.load(indices)));
  }
}

/** The run-time value of a dialect's own type. */
export class DialectData<T = unknown> {
  constructor(readonly content: T) {}
}

/** What a value is at run time. */
export type Data = Scalar | ShapedData | MemRefData | DialectData;

/** What `evaluate` gets for an operand of static type `T`. Only an operand that may have any type can be poison as a whole. */
export type DataOf<T extends Type> = Type extends T
  ? Data
  : T extends IntegerOrIndexType
    ? bigint
    : T extends FloatType
      ? number
      : T extends TensorType | UnrankedTensorType | VectorType
        ? ShapedData
        : T extends MemRefType | UnrankedMemRefType
          ? MemRefData
          : Exclude<Data, Poison>;

export function asScalar(data: Data): Scalar {
  if (typeof data === "object")
    throw new NoSemantics("the interpreter's tensors and vectors hold only integers and floats");
  return data;
}

/** What a terminator's `evaluate` returns to continue at one of its successors. */
export class Jump {
  constructor(
    readonly successor: number,
    readonly values: readonly Data[],
  ) {}
}

/** The interpreter, as `evaluate` sees it. */
export interface Machine {
  /** Runs `region`, and gives the operands of the terminator that leaves it. */
  run(region: Region, args: readonly Data[]): Data[];
  /** Runs `region` with its own copy of every value, as a call needs. */
  call(region: Region, args: readonly Data[]): Data[];
  /** The current value of something that dominates the op being evaluated. */
  read(value: Value): Data;
  /** State that lasts as long as the machine, such as a global's contents, keyed by the op that owns it. */
  readonly state: Map<Operation, Data>;
  /** The iteration that the innermost structured op is at. */
  iteration: readonly number[];
  /** Takes the text that the program prints. */
  readonly print?: (text: string) => void;
  /** What the machine has in place of the function `elementEvaluator`, to watch numbers or to leave them unknown. */
  elementEvaluatorOf?(op: Operation): ((operands: readonly Scalar[]) => Scalar[]) | undefined;
}

/** Wraps integers and rounds floats to `type`. */
export function normalizer(type: Type): (scalar: Scalar) => Scalar {
  if (type instanceof FloatType)
    return (scalar) => (typeof scalar === "number" ? roundFloat(type.format, scalar) : scalar);
  if (isIntegerOrIndex(type)) return (scalar) => (typeof scalar === "bigint" ? wrapInteger(type, scalar) : scalar);
  return (scalar) => scalar;
}

export function dataOfAttribute(attribute: Attribute): Data {
  if (attribute instanceof IntegerAttr || attribute instanceof FloatAttr) return attribute.value;
  if (attribute === poisonAttr) return poison;
  const dense = attribute instanceof DenseResourceAttr ? attribute.toDense() : attribute;
  if (!dense) throw new NoSemantics(`the file does not hold the elements of ${attribute}`);
  if (!(dense instanceof DenseElementsAttr)) throw new NoSemantics("the interpreter has no value for this constant");
  const { shape, element } = dense.type;
  const elements = element instanceof ComplexType ? joinComplex(element, dense.stored) : dense.stored;
  return dense.isSplat ? ShapedData.filled(shape, elements[0]) : new ShapedData(shape, elements);
}

/** The constant of `type` that holds `data`, if there is one: poison has none, nor has a dynamic shape. */
export function attributeOfData(data: Data, type: Type): Attribute | undefined {
  if (typeof data === "bigint") return isIntegerOrIndex(type) ? IntegerAttr.get(type, data) : undefined;
  if (typeof data === "number") return type instanceof FloatType ? FloatAttr.get(type, data) : undefined;
  if (!(data instanceof ShapedData && type instanceof RankedType && type.isStatic)) return undefined;
  if (Array.prototype.includes.call(data.elements, poison)) return undefined;
  const { element } = type;
  const elements = data.elements as ArrayLike<number | bigint>;
  if (!(element instanceof ComplexType)) return DenseElementsAttr.get(type, elements);
  return DenseElementsAttr.get(
    type,
    Array.from(elements).flatMap((bits) => splitComplex(element, BigInt(bits))),
  );
}
