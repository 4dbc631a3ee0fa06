import {
  Attribute,
  anyType,
  type Builder,
  constantAttribute,
  DenseElementsAttr,
  dataOfAttribute,
  defineOp,
  ElementsAttr,
  elementOf,
  FloatAttr,
  type IndexType,
  IntegerAttr,
  IntegerType,
  i1,
  indexType,
  MemRefType,
  NoSemantics,
  numberAttribute,
  rawKind,
  required,
  type Type,
  type Value,
  VectorType,
} from "../kit.ts";

const isSignless = (type: Type): boolean => !(type instanceof IntegerType) || type.signedness === "signless";
const isNumeric = (value: Attribute): boolean =>
  value instanceof IntegerAttr || value instanceof FloatAttr || value instanceof ElementsAttr;

export const Constant = defineOp("arith.constant", {
  summary: "An integer, float or elements constant",
  attributes: { value: rawKind(Attribute, "TypedAttr instance", ({ type }) => type !== undefined) },
  results: { result: anyType },
  traits: ["constant", "pure"],
  sameTypes: [["value", "result"]],
  format: "attr-dict $value",
  resultNames({ value }) {
    if (!(value instanceof IntegerAttr)) return "cst";
    return value.type === i1
      ? value.spellValue()
      : `c${value.value}${value.type === indexType ? "" : `_${value.type}`}`;
  },
  verify({ value, result: { type } }) {
    if (!isSignless(type)) return "integer return type must be signless";
    if (!isNumeric(value)) return "value must be an integer, float, or elements attribute";
    const isSplat = value instanceof DenseElementsAttr && value.isSplat;
    return (
      type instanceof VectorType &&
      type.isScalable &&
      !isSplat &&
      "initializing scalable vectors with elements attribute is not supported unless it's a vector splat"
    );
  },
  constantValue: ({ value }) => value,
  evaluate(_, { value, result }) {
    if (result.type instanceof MemRefType) throw new NoSemantics("a constant has no memory");
    return dataOfAttribute(value);
  },
});

/** For the `materializeConstant` of any dialect whose folds give numbers. */
export function materializeConstant(b: Builder, value: Attribute, type: Type): Value | undefined {
  return isNumeric(value) && value.type === type && isSignless(elementOf(type))
    ? b.create(Constant, { value })
    : undefined;
}

/** A scalar, or a splat of a static shape. */
export function constant<T extends Type>(b: Builder, type: T, value: number | bigint): Value<T> {
  return b.create(Constant, {
    value: required(numberAttribute(type, value), `constant of type '${type}'`),
  }) as Value<T>;
}

/** An integer constant that is not a splat. MLIR's rules for merging constants take only these. */
export function scalarInt(value: Value | undefined): bigint | undefined {
  const attribute = constantAttribute(value);
  return attribute instanceof IntegerAttr ? attribute.value : undefined;
}

/** A value as it is, and a number as a constant. */
export function indexValue(b: Builder, value: number | bigint | Value<IndexType>): Value<IndexType> {
  return typeof value === "object" ? value : constant<IndexType>(b, indexType, value);
}
