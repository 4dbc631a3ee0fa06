import { stringToBytes } from "../../ir/spelling.ts";
import {
  ArrayAttr,
  type Attribute,
  anyAttr,
  defineOp,
  ElementsAttr,
  elementOf,
  FloatAttr,
  FloatType,
  IntegerAttr,
  IntegerType,
  i8,
  OpDef,
  product,
  StringAttr,
  type Type,
  type TypeConstraint,
  VectorType,
  type Verdict,
} from "../kit.ts";
import type { NoParts, SlotsOf } from "./arithmetic-ops.ts";
import { poisonAttr, undefAttr, zeroAttr } from "./attributes.ts";
import { ArrayType, arrayType, compatible, isAggregate, memberCount, memberType } from "./types.ts";
import { dataOfConstant } from "./values.ts";

export const stringType = (text: string): ArrayType => arrayType(stringToBytes(text).length, i8);

/** The numbers in nested arrays and vectors. */
function numbersIn(type: Type): { scalar: Type; count: number } {
  if (type instanceof VectorType) return { scalar: type.element, count: type.elementCount };
  if (!(type instanceof ArrayType)) return { scalar: type, count: 1 };
  const { scalar, count } = numbersIn(type.element);
  return { scalar, count: count * type.length };
}

function verifyNumber(given: Type, scalar: Type): Verdict {
  if (!(given instanceof FloatType)) return !(scalar instanceof IntegerType) && "expected integer type";
  if (scalar instanceof FloatType) return scalar !== given && "attribute and type have different float semantics";
  return (
    !(scalar instanceof IntegerType && scalar.width === given.width) && `expected integer type of width ${given.width}`
  );
}

/** Whether `value` spells a value of `type`. */
export function verifyConstant(value: Attribute, type: Type): Verdict {
  if (value === zeroAttr || value === undefAttr || value === poisonAttr) return undefined;
  if (value instanceof StringAttr)
    return (
      type !== stringType(value.value) &&
      `expected array type of ${stringType(value.value).length} i8 elements for the string constant`
    );
  if (value instanceof IntegerAttr || value instanceof FloatAttr) return verifyNumber(value.type, type);
  if (value instanceof ArrayAttr) {
    if (!isAggregate(type)) return "expected array or struct type for array attribute";
    if (value.items.length !== memberCount(type)) return `expected array attribute of size ${memberCount(type)}`;
    return value.items.map((item, i) => verifyConstant(item, memberType(type, i))).find(Boolean);
  }
  if (!(value instanceof ElementsAttr)) return "only supports integer, float, string or elements attributes";
  if (!(type instanceof VectorType || type instanceof ArrayType)) return "expected vector or array type";
  const { scalar, count } = numbersIn(type);
  const given = product(value.type.shape);
  // Complex numbers are structs.
  if (isAggregate(scalar)) return given !== count && "type and attribute have a different number of elements";
  if (given !== count) return `type and attribute have a different number of elements: ${count} vs. ${given}`;
  return verifyNumber(elementOf(value.type), scalar);
}

export const Constant = defineOp("llvm.mlir.constant", {
  summary: "A constant",
  attributes: { value: anyAttr },
  results: { res: compatible },
  traits: ["constant", "pure"],
  format: "`(` $value `)` attr-dict `:` type($res)",
  verify: ({ value, res }) => verifyConstant(value, res.type),
  constantValue: ({ value }) => value,
  evaluate: (_, { value, res }) => dataOfConstant(value, res.type),
});

type NullarySlots = SlotsOf<NoParts, NoParts, { res: TypeConstraint }>;

function uniformConstant(name: string, summary: string, value: Attribute): OpDef<NullarySlots> {
  return new OpDef<NullarySlots>(`llvm.mlir.${name}`, {
    summary,
    results: { res: compatible },
    traits: ["constant", "pure"],
    format: "attr-dict `:` type($res)",
    constantValue: () => value,
    evaluate: (_, { res }) => dataOfConstant(value, res.type),
  });
}

export const Zero = uniformConstant("zero", "The value whose bits are all zero, such as the null pointer", zeroAttr);
export const Undef = uniformConstant("undef", "An unspecified value", undefAttr);
export const Poison = uniformConstant("poison", "Poison", poisonAttr);
