import { materializeConstant as materializeNumber } from "../arith/constant.ts";
import {
  ArrayAttr,
  type Attribute,
  type Builder,
  boolAttr,
  DenseElementsAttr,
  dataOfAttribute,
  defineOp,
  IntegerAttr,
  indexType,
  rawKind,
  type Type,
  type Value,
} from "../kit.ts";
import { castTo } from "../tensor/cast-ops.ts";
import { type Extents, extentsAttribute, extentsOfAttribute } from "./meaning.ts";
import {
  extentTensor,
  extentTensorType,
  holdsRank,
  inferenceMismatch,
  type ShapeValue,
  shapeOrExtents,
  shapeType,
  size,
  sizeType,
  witness,
  witnessType,
} from "./types.ts";

export const ConstShape = defineOp("shape.const_shape", {
  summary: "A constant shape",
  attributes: {
    shape: rawKind(DenseElementsAttr, "index elements attribute", ({ type }) => type.element === indexType),
  },
  results: { result: shapeOrExtents },
  traits: ["constant", "pure"],
  parse(p) {
    const discardable = p.attrDict();
    const start = p.offset;
    const list = p.attribute();
    const extents = (list instanceof ArrayAttr ? list.items : [undefined]).map((item) =>
      item instanceof IntegerAttr ? item.value : p.failOp("expected a list of integers", start),
    );
    return { shape: extentsAttribute(extents), result: p.colonType(), discardable };
  },
  print(p, { op, shape, result }) {
    p.write(" ");
    p.attrDict(op, ["shape"]);
    p.print`[${extentsOfAttribute(shape)}] : ${result.type}`;
  },
  verify: ({ shape: { type }, result }) =>
    result.type !== shapeType &&
    result.type !== extentTensorType(type.elementCount) &&
    inferenceMismatch(extentTensorType(type.elementCount), result.type),
  constantValue: ({ shape }) => shape,
  evaluate: (_, { shape }) => dataOfAttribute(shape.reshape(extentTensorType(shape.type.elementCount))),
});

/** A constant shape of a type that holds its rank. The op's own type is never dynamic, so such a type takes a cast. */
export function constShape(b: Builder, extents: Extents, type: Type = extentTensorType(extents.length)): ShapeValue {
  const shape = extentsAttribute(extents);
  if (!extentTensor.test(type)) return b.create(ConstShape, { shape, result: type });
  return castTo(b, b.create(ConstShape, { shape, result: shape.type }).as(extentTensor), type);
}

export const ConstSize = defineOp("shape.const_size", {
  summary: "A constant size",
  attributes: {
    value: { ...rawKind(IntegerAttr, "index attribute", ({ type }) => type === indexType), valueType: indexType },
  },
  results: { result: size },
  traits: ["constant", "pure"],
  format: "$value attr-dict",
  resultNames: ({ value }) => `c${value.value}`,
  constantValue: ({ value }) => value,
  evaluate: (_, { value }) => value.value,
});

export const ConstWitness = defineOp("shape.const_witness", {
  summary: "A constraint that is known to hold, or to fail",
  attributes: { passing: boolAttr },
  results: { result: witness },
  traits: ["constant", "pure"],
  format: "$passing attr-dict",
  constantValue: ({ passing }) => IntegerAttr.bool(passing),
  evaluate: (_, { passing }) => BigInt(passing),
});

export function materializeConstant(b: Builder, value: Attribute, type: Type): Value | undefined {
  if (value instanceof DenseElementsAttr && shapeOrExtents.test(type))
    return holdsRank(type, value.type.elementCount) ? constShape(b, extentsOfAttribute(value), type) : undefined;
  if (value instanceof IntegerAttr && type === sizeType) return b.create(ConstSize, { value });
  if (value instanceof IntegerAttr && type === witnessType)
    return b.create(ConstWitness, { passing: value.value !== 0n });
  return materializeNumber(b, value, type);
}
