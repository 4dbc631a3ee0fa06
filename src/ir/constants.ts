import { type Attribute, FloatAttr, IntegerAttr, type NumberAttr, poisonAttr } from "./attributes.ts";
import { DenseElementsAttr } from "./elements.ts";
import { FloatType, isNumberType, RankedType, type Type } from "./types.ts";
import type { Value } from "./value.ts";

// Folds and rules reach constants only through these accessors. Each gives nothing for poison.

/** Whatever constant `value` is, poison included. Prefer a typed accessor. */
export function constantAttribute(value: Value | undefined): Attribute | undefined {
  const op = value?.definingOp;
  return op?.def.is.constant ? op.ask("constantValue") : undefined;
}

export function isPoison(value: Value | undefined): boolean {
  return constantAttribute(value) === poisonAttr;
}

export function constantElements(value: Value | undefined): DenseElementsAttr | undefined {
  const attribute = constantAttribute(value);
  return attribute instanceof DenseElementsAttr ? attribute : undefined;
}

/** A scalar constant, or the one element of a splat. */
export function constantNumber(value: Value | undefined): NumberAttr | undefined {
  const attribute = constantAttribute(value);
  if (attribute instanceof DenseElementsAttr) return attribute.splatValue;
  return attribute instanceof IntegerAttr || attribute instanceof FloatAttr ? attribute : undefined;
}

/** The numbers that a constant stores: just one for a scalar or a splat. */
export function constantNumbers(value: Value | undefined): ArrayLike<number | bigint> | undefined {
  const number = constantNumber(value);
  return number ? [number.value] : constantElements(value)?.stored;
}

/** An integer constant or splat, sign-extended: `true` is -1n. */
export function constantInt(value: Value | undefined): bigint | undefined {
  const attribute = constantNumber(value);
  return attribute instanceof IntegerAttr ? attribute.value : undefined;
}

/** A float constant or splat that a JavaScript number holds exactly. */
export function constantFloat(value: Value | undefined): number | undefined {
  const attribute = constantNumber(value);
  if (!(attribute instanceof FloatAttr)) return undefined;
  return attribute.type.width <= 64 || FloatAttr.get(attribute.type, attribute.value) === attribute
    ? attribute.value
    : undefined;
}

export function constantBool(value: Value | undefined): boolean | undefined {
  const bits = constantInt(value);
  return bits === undefined ? undefined : bits !== 0n;
}

/** `value` as a scalar or splat constant of `type`. A dynamic shape has no constants. */
export function numberAttribute(type: Type, value: number | bigint): Attribute | undefined {
  if (type instanceof RankedType) return type.isStatic ? DenseElementsAttr.get(type, [value]) : undefined;
  if (!isNumberType(type)) return undefined;
  return type instanceof FloatType ? FloatAttr.get(type, Number(value)) : IntegerAttr.get(type, value);
}
