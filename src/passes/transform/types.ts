import {
  AffineMap,
  Attribute,
  type AttributeParser,
  anyOf,
  type Dialect,
  DialectType,
  IntegerAttr,
  IntegerType,
  type Note,
  Operation,
  StringAttr,
  type Type,
  TypeAttr,
  type TypeConstraint,
  type Value,
} from "../../dialects/kit.ts";
import { describeOp } from "../../syntax/format-diagnostic.ts";

/** What a value of a script stands for: ops or values of the program, or parameters. */
export type Payload = Operation | Value | Attribute;

const named = (body: string): DialectType => DialectType.get("transform", body);

export const anyOpType: DialectType = named("any_op");
export const i64ParamType: DialectType = named("param<i64>");

function typesLike(pattern: RegExp, summary: string): TypeConstraint<DialectType> {
  return {
    summary,
    test: (type): type is DialectType =>
      type instanceof DialectType && type.dialect === "transform" && pattern.test(type.body),
  };
}

export const opHandle = typesLike(/^(any_op$|op<)/, "TransformHandleTypeInterface instance");
export const valueHandle = typesLike(/^any_value$/, "TransformValueHandleTypeInterface instance");
export const param = typesLike(/^(any_param$|param<|type$|affine_map$)/, "TransformParamTypeInterface instance");
export const anyHandle = anyOf([opHandle, valueHandle], "any transform handle");
export const paramOrOpHandle = anyOf([opHandle, param], "transform any param type or any handle type");
export const handleOrParam = anyOf([opHandle, valueHandle, param], "any transform handle or parameter");

/** Whether both are handles to ops, handles to values, or parameters. */
export function areOfOneKind(a: Type, b: Type): boolean {
  return [opHandle, valueHandle, param].some((kind) => kind.test(a) && kind.test(b));
}

function parseOpType(p: AttributeParser): Type {
  p.expect("<");
  const name = p.string();
  p.expect(">");
  return named(`op<${StringAttr.get(name)}>`);
}

function parseParamType(p: AttributeParser): Type {
  const start = p.offset;
  p.expect("<");
  const type = p.type();
  p.expect(">");
  if (!(type instanceof IntegerType) || type.width > 64) p.fail("only supports integer types with width <=64", start);
  return named(`param<${type}>`);
}

const PLAIN_TYPES = ["any_op", "any_value", "any_param", "type", "affine_map"];

export const typeParsers: Dialect["types"] = {
  ...Object.fromEntries(PLAIN_TYPES.map((name) => [name, (): Type => named(name)])),
  op: parseOpType,
  param: parseParamType,
};

function parameterMismatch(body: string, item: Attribute): string | undefined {
  if (body === "type" && !(item instanceof TypeAttr)) return `expected type attribute, got ${item}`;
  if (body === "affine_map" && !(item instanceof AffineMap)) return `expected affine map attribute, got ${item}`;
  if (!body.startsWith("param<")) return undefined;
  if (!(item instanceof IntegerAttr)) return `expected parameter to be an integer attribute, got ${item}`;
  const wanted = body.slice("param<".length, -1);
  return String(item.type) === wanted
    ? undefined
    : `expected the type of the parameter attribute ('${item.type}') to match the parameter type ('${wanted}')`;
}

/** Why a value of `type` cannot stand for `item`, if it cannot. */
export function mismatchOf(type: Type, item: Payload): { message: string; notes: Note[] } | undefined {
  const { body } = type as DialectType;
  if (item instanceof Attribute) {
    const message = parameterMismatch(body, item);
    return message === undefined ? undefined : { message, notes: [] };
  }
  if (!(item instanceof Operation) || !body.startsWith("op<")) return undefined;
  const wanted = body.slice('op<"'.length, -2);
  if (wanted === item.name) return undefined;
  return {
    message: `incompatible payload operation name expected ${wanted} vs ${item.name} -> ${describeOp(item)}`,
    notes: [{ message: "payload operation", location: item.location }],
  };
}
