import {
  anyType,
  anyVector,
  type Builder,
  bitsOfNumber,
  defineOp,
  FloatAttr,
  FloatType,
  IntegerAttr,
  i64ArrayAttr,
  isNumberType,
  NoSemantics,
  type NumberType,
  numberFromBits,
  poison,
  type Scalar,
  ShapedData,
  type Type,
  type Value,
  VectorType,
  type Verdict,
} from "../kit.ts";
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

export const Broadcast = defineOp("vector.broadcast", {
  summary: "Repeats a scalar or vector along new leading dimensions and along its unit dimensions",
  operands: { source: anyType },
  results: { vector: anyVector },
  traits: ["pure"],
  format: "$source attr-dict `:` type($source) `to` type($vector)",
  verify: ({ source, vector }) =>
    checkSameElements(source, vector, "source operand and result") || broadcastFault(source.type, vector.type),
  evaluate({ source }, { vector: { type } }) {
    const lanes = lanesOf(source);
    const added = type.rank - lanes.shape.length;
    return ShapedData.generate(type.shape, (at) =>
      lanes.at(lanes.shape.map((size, dim) => (size === 1 ? 0 : at[added + dim]))),
    );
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

export const ShapeCast = defineOp("vector.shape_cast", {
  summary: "The same elements in another shape",
  ...conversion,
  verify({ source: { type: from }, result: { type: to } }) {
    const differ = (what: string, a: number, b: number): Verdict =>
      a !== b && `has different number of ${what} at source (${a}) and result (${b})`;
    return (
      (from.element !== to.element && "has different source and result element types") ||
      differ("elements", from.elementCount, to.elementCount) ||
      differ("scalable dims", scalableCount(from), scalableCount(to))
    );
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
  evaluate({ source }, op) {
    const [from, to] = [op.source.type.element, op.result.type.element];
    if (!isNumberType(from) || !isNumberType(to)) throw new NoSemantics("only numbers have bits");
    return ShapedData.generate(op.result.type.shape, (_, i) => reinterpret(source.elements, from, to, i));
  },
});

export const permuted = <T>(items: readonly T[], order: readonly number[]): T[] => order.map((from) => items[from]);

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
  evaluate({ vector }, { result, permutation }) {
    const strides = permuted(vector.strides, permutation);
    return ShapedData.generate(
      result.type.shape,
      (at) => vector.elements[at.reduce((sum, i, dim) => sum + i * strides[dim], 0)],
    );
  },
});
