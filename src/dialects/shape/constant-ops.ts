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
import { type Extents, extentsAttribute, extentsOfAttribute } from "./meaning.ts";
import {
  extentTensorType,
  holdsRank,
  inferenceMismatch,
  type ShapeValue,
  shapeOrExtents,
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
    !holdsRank(result.type, type.elementCount) && inferenceMismatch(extentTensorType(type.elementCount), result.type),
  constantValue: ({ shape }) => shape,
  evaluate: (_, { shape }) => dataOfAttribute(shape),
});

/** A `shape.const_shape`, by default as a static extent tensor. */
export function constShape(b: Builder, extents: Extents, result: Type = extentTensorType(extents.length)): ShapeValue {
  return b.create(ConstShape, { shape: extentsAttribute(extents), result });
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
    return holdsRank(type, value.type.elementCount) ? b.create(ConstShape, { shape: value, result: type }) : undefined;
  if (value instanceof IntegerAttr && type === sizeType) return b.create(ConstSize, { value });
  if (value instanceof IntegerAttr && type === witnessType)
    return b.create(ConstWitness, { passing: value.value !== 0n });
  return materializeNumber(b, value, type);
}
