import {
  type Attribute,
  anyType,
  anyVector,
  type Builder,
  bitsOfNumber,
  constantElements,
  constantNumber,
  DenseElementsAttr,
  defineOp,
  FloatAttr,
  FloatType,
  f16,
  f32,
  IntegerAttr,
  IntegerType,
  i64ArrayAttr,
  isNumberType,
  NoSemantics,
  type NumberType,
  numberFromBits,
  poison,
  producer,
  range,
  type Scalar,
  ShapedData,
  type Type,
  type Value,
  VectorType,
  type Verdict,
} from "../kit.ts";
import { uniformAs } from "./constants.ts";
import { checkSameElements, type Dim, dimsOf, isUnit, lanesOf, sameDim, type Vector, vectorType } from "./shapes.ts";

const spellDim = ({ size, scalable }: Dim): string => (scalable ? `[${size}]` : `${size}`);

/** Why `from` cannot be broadcast to `to`, which has the same element type. */
function broadcastFault(from: Type, to: VectorType): Verdict {
  if (!(from instanceof VectorType)) return from !== to.element && "source type is not a vector";
  if (from.rank > to.rank) return "source rank higher than destination rank";
  const [source, target] = [dimsOf(from), dimsOf(to).slice(to.rank - from.rank)];
  const wrong = source.findIndex((dim, i) => !isUnit(dim) && !sameDim(dim, target[i]));
  return wrong >= 0 && `dimension mismatch (${spellDim(source[wrong])} vs. ${spellDim(target[wrong])})`;
}

export const isBroadcastable = (from: Type, to: VectorType): boolean => !broadcastFault(from, to);

/** The element of a source with `shape` that a broadcast puts at `at`. */
export const broadcastIndices = (shape: readonly number[], at: readonly number[]): number[] =>
  shape.map((size, dim) => (size === 1 ? 0 : at[at.length - shape.length + dim]));

export const Broadcast = defineOp("vector.broadcast", {
  summary: "Repeats a scalar or vector along new leading dimensions and along its unit dimensions",
  operands: { source: anyType },
  results: { vector: anyVector },
  traits: ["pure"],
  format: "$source attr-dict `:` type($source) `to` type($vector)",
  verify: ({ source, vector }) =>
    checkSameElements(source, vector, "source operand and result") || broadcastFault(source.type, vector.type),
  fold: ({ source, vector: { type } }) => (source.type === type ? source.as(anyVector) : uniformAs(source, type)),
  evaluate({ source }, { vector: { type } }) {
    const lanes = lanesOf(source);
    return ShapedData.generate(type.shape, (at) => lanes.at(broadcastIndices(lanes.shape, at)));
  },
});

export function broadcast(b: Builder, source: Value, vector: VectorType): Vector {
  return b.create(Broadcast, { source, vector });
}

const conversion = {
  operands: { source: anyVector },
  results: { result: anyVector },
  traits: ["pure"],
  format: "$source attr-dict `:` type($source) `to` type($result)",
} as const;

const scalableCount = ({ scalable }: VectorType): number => scalable.filter(Boolean).length;

function shapeCastFault(from: VectorType, to: VectorType): Verdict {
  const differ = (what: string, a: number, b: number): Verdict =>
    a !== b && `has different number of ${what} at source (${a}) and result (${b})`;
  return (
    (from.element !== to.element && "has different source and result element types") ||
    differ("elements", from.elementCount, to.elementCount) ||
    differ("scalable dims", scalableCount(from), scalableCount(to))
  );
}

export const isShapeCastable = (from: VectorType, to: VectorType): boolean => !shapeCastFault(from, to);

export const ShapeCast = defineOp("vector.shape_cast", {
  summary: "The same elements in another shape",
  ...conversion,
  verify: ({ source, result }) => shapeCastFault(source.type, result.type),
  fold({ source, result: { type } }) {
    const unchanged = [source, producer(source, Broadcast)?.source].find((each) => each?.type === type);
    return unchanged?.as(anyVector) ?? constantElements(source)?.reshape(type) ?? uniformAs(source, type);
  },
  evaluate: ({ source }, { result }) => new ShapedData(result.type.shape, source.elements),
});

export function shapeCast(b: Builder, source: Vector, result: VectorType): Vector {
  return b.create(ShapeCast, { source, result });
}

/** The bits in one innermost row. Elements that are not numbers are pointers. */
export function rowBits({ shape, element }: VectorType): number {
  return (shape.at(-1) ?? 1) * (isNumberType(element) ? element.width : 64);
}

/** Element `position` of `lanes` read as `to`, with the first lane in the lowest bits. */
function reinterpret(lanes: ArrayLike<Scalar>, from: NumberType, to: NumberType, position: number): Scalar {
  const start = position * to.width;
  const first = Math.floor(start / from.width);
  let bits = 0n;
  for (let i = Math.ceil((start + to.width) / from.width) - 1; i >= first; i--) {
    const lane = lanes[i];
    if (lane === poison) return poison;
    const number = from instanceof FloatType ? FloatAttr.get(from, Number(lane)) : IntegerAttr.get(from, lane);
    bits = (bits << BigInt(from.width)) | bitsOfNumber(number);
  }
  return numberFromBits(to, BigInt.asUintN(to.width, bits >> BigInt(start - first * from.width))).value;
}

/** A splat whose elements are packed into wider ones. Upstream folds integers, and f16 into f32. */
function widenedSplat(source: Vector, type: VectorType): Attribute | undefined {
  const [number, to] = [constantNumber(source), type.element];
  const from = number?.type;
  const isFolded = (from instanceof IntegerType && to instanceof IntegerType) || (from === f16 && to === f32);
  if (!number || !isFolded || !isNumberType(to) || to.width % number.type.width !== 0 || to.width === number.type.width)
    return undefined;
  const { width } = number.type;
  const bits = range(to.width / width).reduce((packed) => (packed << BigInt(width)) | bitsOfNumber(number), 0n);
  return DenseElementsAttr.fromAttributes(type, [numberFromBits(to, bits)]);
}

export const BitCast = defineOp("vector.bitcast", {
  summary: "Reads the bits of each innermost row as elements of another type",
  ...conversion,
  verify({ source: { type: from }, result: { type: to } }) {
    if (from.rank !== to.rank) return "failed to verify that all of {source, result} have same rank";
    const wrong = from.shape.slice(0, -1).findIndex((size, dim) => size !== to.shape[dim]);
    if (wrong >= 0) return `dimension size mismatch at: ${wrong}`;
    return (
      rowBits(from) !== rowBits(to) &&
      `source/result bitwidth of the ${from.rank === 0 ? "0-D vector element types" : "minor 1-D vectors"} must be equal`
    );
  },
  fold: ({ source, result: { type } }) => (source.type === type ? source : widenedSplat(source, type)),
  evaluate({ source }, op) {
    const [from, to] = [op.source.type.element, op.result.type.element];
    if (!isNumberType(from) || !isNumberType(to)) throw new NoSemantics("only numbers have bits");
    return ShapedData.generate(op.result.type.shape, (_, i) => reinterpret(source.elements, from, to, i));
  },
});

export const permuted = <T>(items: readonly T[], order: readonly number[]): T[] => order.map((from) => items[from]);

/** Whether a transpose moves only unit dimensions, and so leaves the elements in their order. */
export function keepsOrder({ vector, permutation }: { vector: Vector; permutation: readonly number[] }): boolean {
  const dims = dimsOf(vector.type);
  return permutation.filter((from) => !isUnit(dims[from])).every((from, i, moved) => i === 0 || moved[i - 1] < from);
}

export const Transpose = defineOp("vector.transpose", {
  summary: "Reorders the dimensions: dimension i of the result is dimension permutation[i] of the operand",
  operands: { vector: anyVector },
  attributes: { permutation: i64ArrayAttr },
  results: { result: anyVector },
  traits: ["pure"],
  format: "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)",
  inferResults: ({ vector: { type }, permutation }) => [vectorType(permuted(dimsOf(type), permutation), type.element)],
  verify({ vector, result, permutation }) {
    const { rank, shape } = result.type;
    const fault =
      checkSameElements(vector, result, "operand and result") ||
      (vector.type.rank !== rank && `vector result rank mismatch: ${rank}`) ||
      (permutation.length !== rank && `transposition length mismatch: ${permutation.length}`);
    if (fault) return fault;
    for (const [dim, from] of permutation.entries()) {
      if (from < 0 || from >= rank) return `transposition index out of range: ${from}`;
      if (permutation.indexOf(from) < dim) return `duplicate position index: ${from}`;
      if (shape[dim] !== vector.type.shape[from]) return `dimension size mismatch at: ${from}`;
    }
    return undefined;
  },
  fold: (op) =>
    uniformAs(op.vector, op.result.type) ?? (op.vector.type === op.result.type && keepsOrder(op) && op.vector),
  evaluate({ vector }, { result, permutation }) {
    const strides = permuted(vector.strides, permutation);
    return ShapedData.generate(
      result.type.shape,
      (at) => vector.elements[at.reduce((sum, i, dim) => sum + i * strides[dim], 0)],
    );
  },
});
