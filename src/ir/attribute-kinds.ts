import { AffineMap, IntegerSet } from "./affine-map.ts";
import {
  ArrayAttr,
  Attribute,
  DenseArrayAttr,
  DictionaryAttr,
  IntegerAttr,
  StringAttr,
  SymbolRefAttr,
  TypeAttr,
  UnitAttr,
} from "./attributes.ts";
import type { TypeConstraint } from "./constraints.ts";
import { type IntegerOrIndexType, type IntegerType, i1, i32, i64, indexType, NoneType, type Type } from "./types.ts";

/** What an op may hold under one attribute name, and the plain value `T` that views and builders use for it. */
export interface AttributeKind<T = unknown, Presence = "required" | "optional" | "defaulted"> {
  readonly summary: string;
  readonly presence: Presence;
  test(attribute: Attribute): boolean;
  /** Whether it is of the right class, whatever else is wrong with it. Any attribute is, if this is left out. */
  isStorable?(attribute: Attribute): boolean;
  /** Gets `undefined` only if the attribute may be absent. */
  read(attribute: Attribute | undefined): T;
  write(value: T): Attribute | undefined;
  /** Stored in an op that does not give the attribute, and left out of the custom form. */
  readonly defaultValue?: Attribute;
  /** The type that goes without saying in a format. */
  readonly valueType?: Type;
  /** The cases of an enumeration, or each of a set's flags alone. */
  readonly choices?: readonly T[];
}

export type RequiredKind<T> = AttributeKind<T, "required">;
type AttributeClass<A> = { readonly prototype: A; [Symbol.hasInstance](value: unknown): boolean };

/** A kind whose attributes are instances of `of` that pass `test`. */
export function attributeKind<A extends Attribute, T>(
  of: AttributeClass<A>,
  summary: string,
  codec: { test?(attribute: A): boolean; read(attribute: A): T; write(value: T): Attribute },
): RequiredKind<T> {
  return {
    summary,
    presence: "required",
    test: (attribute) => attribute instanceof of && (codec.test?.(attribute as A) ?? true),
    isStorable: (attribute) => attribute instanceof of,
    read: codec.read,
    write: codec.write,
  };
}

/** A kind whose plain value is the attribute itself. */
export function rawKind<A extends Attribute>(
  of: AttributeClass<A>,
  summary: string,
  test?: (attribute: A) => boolean,
): RequiredKind<A> {
  return attributeKind(of, summary, { test, read: (attribute) => attribute, write: (attribute) => attribute });
}

export function optionalAttr<T>(kind: RequiredKind<T>): AttributeKind<T | undefined, "optional"> {
  return {
    ...kind,
    presence: "optional",
    read: (attribute) => attribute && kind.read(attribute),
    write: (value) => (value === undefined ? undefined : kind.write(value)),
  };
}

/** Always stored, so the generic form shows the default. */
export function defaulted<T>(kind: RequiredKind<T>, value: T): AttributeKind<T, "defaulted"> {
  return { ...kind, presence: "defaulted", defaultValue: kind.write(value) };
}

/** Reads as `value` when it is absent, and is not stored then. */
export function absentMeans<T>(kind: RequiredKind<T>, value: T): AttributeKind<T, "optional"> {
  const defaultValue = kind.write(value);
  return {
    ...kind,
    presence: "optional",
    defaultValue,
    read: (attribute) => (attribute ? kind.read(attribute) : value),
  };
}

/** Adds a condition; `suffix` continues the summary, as in "whose value is non-negative". */
export function confined<T, Presence>(
  kind: AttributeKind<T, Presence>,
  suffix: string,
  condition: (value: T) => boolean,
): AttributeKind<T, Presence> {
  const test = (attribute: Attribute): boolean => kind.test(attribute) && condition(kind.read(attribute));
  return { ...kind, summary: `${kind.summary} ${suffix}`, test };
}

export function integerKind(type: IntegerOrIndexType, summary: string): RequiredKind<number> {
  const kind = attributeKind(IntegerAttr, summary, {
    test: (attribute) => attribute.type === type,
    read: (attribute) => Number(attribute.value),
    write: (value) => IntegerAttr.get(type, value),
  });
  return { ...kind, valueType: type };
}

export function arrayOf<T>(item: RequiredKind<T>, summary: string): RequiredKind<readonly T[]> {
  return attributeKind<ArrayAttr, readonly T[]>(ArrayAttr, summary, {
    test: ({ items }) => items.every((each) => item.test(each)),
    read: ({ items }) => items.map((each) => item.read(each)),
    write: (values) => ArrayAttr.get(values.flatMap((value) => item.write(value) ?? [])),
  });
}

export function typeKind<T extends Type>(constraint: TypeConstraint<T>, summary: string): RequiredKind<T> {
  return attributeKind<TypeAttr, T>(TypeAttr, summary, {
    test: ({ value }) => constraint.test(value),
    read: ({ value }) => value as T,
    write: TypeAttr.get,
  });
}

export function denseArrayKind(element: IntegerType): RequiredKind<readonly number[]> {
  return attributeKind<DenseArrayAttr, readonly number[]>(DenseArrayAttr, `${element} dense array attribute`, {
    test: (attribute) => attribute.element === element,
    read: (attribute) => attribute.numbers,
    write: (values) => DenseArrayAttr.ofIntegers(element, values),
  });
}

export const anyAttr: RequiredKind<Attribute> = rawKind(Attribute, "any attribute");
export const typedAttr: RequiredKind<Attribute> = rawKind(
  Attribute,
  "TypedAttr instance",
  ({ type }) => type !== undefined,
);
export const i32Attr: RequiredKind<number> = integerKind(i32, "32-bit signless integer attribute");
export const i64Attr: RequiredKind<number> = integerKind(i64, "64-bit signless integer attribute");
/** `[1, 2]`: a list of integer attributes, and no dense array. */
export const integerListAttr: RequiredKind<readonly number[]> = arrayOf(i64Attr, "64-bit integer array attribute");
export const indexAttr: RequiredKind<number> = integerKind(indexType, "index attribute");
export const affineMapAttr: RequiredKind<AffineMap> = rawKind(AffineMap, "AffineMap attribute");
export const integerSetAttr: RequiredKind<IntegerSet> = rawKind(IntegerSet, "IntegerSet attribute");
export const dictionaryAttr: RequiredKind<DictionaryAttr> = rawKind(
  DictionaryAttr,
  "dictionary of named attribute values",
);
export const symbolRefAttr: RequiredKind<SymbolRefAttr> = rawKind(SymbolRefAttr, "symbol reference attribute");

export const boolAttr: RequiredKind<boolean> = attributeKind(IntegerAttr, "bool attribute", {
  test: ({ type }) => type === i1,
  read: ({ value }) => value !== 0n,
  write: IntegerAttr.bool,
});

export const stringAttr: RequiredKind<string> = {
  ...attributeKind(StringAttr, "string attribute", {
    read: ({ value }) => value,
    write: (value: string) => StringAttr.get(value),
  }),
  valueType: NoneType.instance,
};

export const flatSymbolRefAttr: RequiredKind<string> = attributeKind(SymbolRefAttr, "flat symbol reference attribute", {
  test: ({ path }) => path.length === 1,
  read: ({ path }) => path[0],
  write: (name) => SymbolRefAttr.get(name),
});

/** Present or not. */
export const unitAttr: AttributeKind<boolean, "optional"> = {
  summary: "unit attribute",
  presence: "optional",
  test: (attribute) => attribute === UnitAttr.instance,
  read: (attribute) => attribute !== undefined,
  write: (present) => (present ? UnitAttr.instance : undefined),
};

const UNSET = IntegerAttr.bool(false);

/** As `unitAttr`, for what upstream stores as a plain flag. The generic form shows `false` when it is not set. */
export const unitProperty: AttributeKind<boolean, "defaulted"> = {
  summary: "unit property",
  presence: "defaulted",
  defaultValue: UNSET,
  test: (attribute) => attribute === UnitAttr.instance || (attribute instanceof IntegerAttr && attribute.type === i1),
  read: (attribute) => attribute !== UNSET,
  write: (isSet) => (isSet ? UnitAttr.instance : UNSET),
};

/** Whether a format shows the attribute only by the literals around it. */
export const isFlagKind = (kind: AttributeKind): boolean => kind === unitAttr || kind === unitProperty;
