import {
  anyVector,
  defineOp,
  i64ArrayAttr,
  isPoison,
  poison,
  poisonAttr,
  product,
  RankedType,
  ShapedData,
  sameItems,
  VectorType,
} from "../kit.ts";
import { movedElements } from "./constants.ts";
import { isValidIndex, POISON_INDEX } from "./element-ops.ts";
import type { Vector } from "./shapes.ts";
import { checkSameElements, fixedVector, vectorWithDims, withLastSize } from "./shapes.ts";

/** A 0-d vector counts as one row. */
export const rowCount = ({ shape }: { readonly shape: readonly number[] }): number => shape[0] ?? 1;

export const Shuffle = defineOp("vector.shuffle", {
  summary: "Picks rows from two vectors laid end to end; -1 picks poison",
  operands: { v1: fixedVector, v2: fixedVector },
  attributes: { mask: i64ArrayAttr },
  results: { vector: vectorWithDims },
  traits: ["pure"],
  format: "operands $mask attr-dict `:` type(operands)",
  inferResults: ({ v1: { type }, mask }) =>
    type instanceof RankedType ? [VectorType.get([mask.length, ...type.shape.slice(1)], type.element)] : undefined,
  verify({ v1, v2, vector, mask }) {
    const [first, second, result] = [v1.type, v2.type, vector.type];
    const wrong = mask.findIndex((row) => !isValidIndex(row, rowCount(first) + rowCount(second)));
    return (
      checkSameElements(v1, vector, "first operand v1 and result") ||
      checkSameElements(v2, vector, "second operand v2 and result") ||
      ((first.rank !== second.rank || result.rank !== Math.max(first.rank, 1)) && "rank mismatch") ||
      ([first, second].some(({ shape }) => !sameItems(shape.slice(1), result.shape.slice(1))) &&
        "dimension mismatch") ||
      (mask.length === 0 && "invalid mask length") ||
      (mask.length !== result.shape[0] && "mask length mismatch") ||
      (wrong >= 0 && `mask index #${wrong + 1} out of range`) ||
      (result.isScalable && "expected a fixed-length result")
    );
  },
  fold({ op, v1, v2, mask, vector }) {
    if (v1.type.rank === 0) return undefined;
    const picksAll = ({ type }: Vector, start: number): boolean =>
      type === vector.type && mask.every((row, i) => row === start + i);
    if (picksAll(v1, 0)) return v1;
    if (picksAll(v2, rowCount(v1.type))) return v2;
    return isPoison(v1) && isPoison(v2) ? poisonAttr : v1.type.rank === 1 && movedElements(op);
  },
  evaluate({ v1, v2 }, { mask, vector: { type } }) {
    const rowSize = product(type.shape.slice(1));
    return ShapedData.generate(type.shape, ([row], i) => {
      const at = mask[row] * rowSize + (i % rowSize);
      return mask[row] === POISON_INDEX ? poison : (v1.elements[at] ?? v2.elements[at - v1.elements.length]);
    });
  },
});

export const Interleave = defineOp("vector.interleave", {
  summary: "Alternates the elements of two vectors along the last dimension",
  operands: { lhs: anyVector, rhs: anyVector },
  results: { result: vectorWithDims },
  traits: ["pure"],
  sameTypes: [["lhs", "rhs"]],
  derivedTypes: {
    result: {
      from: "lhs",
      summary: "type of 'result' is double the width of the inputs",
      derive: (type) => (type instanceof VectorType ? withLastSize(type, (size) => size * 2) : undefined),
    },
  },
  format: "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)",
  evaluate: ({ lhs, rhs }, { result }) =>
    ShapedData.generate(result.type.shape, (_, i) => (i % 2 === 0 ? lhs : rhs).elements[i >> 1]),
});

const halved = (type: VectorType): VectorType => withLastSize(type, (size) => Math.max(Math.floor(size / 2), 1));

export const Deinterleave = defineOp("vector.deinterleave", {
  summary: "The even and the odd elements along the last dimension",
  operands: { source: vectorWithDims },
  results: { res1: vectorWithDims, res2: vectorWithDims },
  traits: ["pure"],
  sameTypes: [["res1", "res2"]],
  resultNames: () => ["res1", "res2"],
  format: "$source attr-dict `:` type($source) `->` type($res1)",
  inferResults: ({ source }) => [halved(source.type), halved(source.type)],
  verify({ source: { type }, res1 }) {
    if (type.shape[type.rank - 1] % 2 !== 0)
      return "failed to verify that the trailing dimension of the source vector has an even number of elements";
    return (
      res1.type !== halved(type) &&
      "failed to verify that the trailing dimension of the results is half the width of source trailing dimension"
    );
  },
  evaluate: ({ source }, { res1 }) =>
    [0, 1].map((parity) => ShapedData.generate(res1.type.shape, (_, i) => source.elements[2 * i + parity])),
});
