import {
  anyOf,
  DialectType,
  DYNAMIC,
  exactly,
  index,
  indexType,
  type Operation,
  rankedTensor,
  refine,
  TensorType,
  type Type,
  type Value,
  type Verdict,
} from "../kit.ts";

/** A list of extents, or an error. */
export const shapeType: DialectType = DialectType.get("shape", "shape");
/** A size, or an error. */
export const sizeType: DialectType = DialectType.get("shape", "size");
/** A value together with its shape. */
export const valueShapeType: DialectType = DialectType.get("shape", "value_shape");
/** The proof that a constraint holds, for code that relies on it to depend on. */
export const witnessType: DialectType = DialectType.get("shape", "witness");

export const extentTensorType = (rank: number = DYNAMIC): TensorType => TensorType.get([rank], indexType);

// Upstream's messages have no words for these types.
export const shape = exactly(shapeType, "");
export const size = exactly(sizeType, "");
export const valueShape = exactly(valueShapeType, "");
export const witness = exactly(witnessType, "");

export const extentTensor = refine(
  rankedTensor,
  "1D tensor of index values",
  (type) => type.rank === 1 && type.element === indexType,
);
export const shapeOrExtents = anyOf([shape, extentTensor], "shape or extent tensor");
export type ShapeValue = Value<DialectType | TensorType>;
export const sizeOrIndex = anyOf([size, index], "size or index");
export const shapeOrSize = anyOf([shape, size], "shape or size");

/** Whether a value of `type` can be a list of `rank` extents. */
export function holdsRank(type: Type, rank: number): boolean {
  return type === shapeType || type === extentTensorType() || type === extentTensorType(rank);
}

const CAN_BE_ERROR: readonly Type[] = [shapeType, sizeType, valueShapeType];

/** An op whose operands can be errors needs a result of the `carrier` type. */
export function propagatesErrorsAs(carrier: DialectType): (view: { readonly op: Operation }) => Verdict {
  return ({ op }) =>
    op.result.type !== carrier &&
    op.operands.some(({ type }) => CAN_BE_ERROR.includes(type)) &&
    `if at least one of the operands can hold error values then the result must be of type \`${carrier.body}\` to propagate them`;
}

export function inferenceMismatch(inferred: Type, actual: Type): string {
  return `inferred type(s) '${inferred}' are incompatible with return type(s) of operation '${actual}'`;
}
