import {
  ArrayAttr,
  type Attribute,
  type Builder,
  ComplexType,
  type Context,
  FloatAttr,
  IntegerAttr,
  materializeConstant,
  numberAttribute,
  poisonAttr,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import { hasConstants } from "../../vector/building.ts";

/** What an operand is padded with unless the caller says otherwise: zero, or poison for a type without constants. */
export function zeroOf(element: Type): Attribute {
  const part = element instanceof ComplexType ? element.part : element;
  const zero = hasConstants(part) ? numberAttribute(part, 0) : undefined;
  if (!zero) return poisonAttr;
  return part === element ? zero : ArrayAttr.get([zero, zero]);
}

/** Whether `value` is poison, or a constant of this type. A complex one is a list of its two parts. */
export function isElementOf(value: Attribute, element: Type): boolean {
  if (value instanceof ArrayAttr)
    return (
      element instanceof ComplexType &&
      value.items.length === 2 &&
      value.items.every((part) => part !== poisonAttr && isElementOf(part, element.part))
    );
  const isNumber = value instanceof IntegerAttr || value instanceof FloatAttr;
  return value === poisonAttr || (isNumber && value.type === element && hasConstants(element));
}

export function buildElement(context: Context, b: Builder, value: Attribute, element: Type): Value {
  const dialect = element instanceof ComplexType ? "complex" : "arith";
  return required(materializeConstant(context, dialect, b, value, element), "padding value");
}
