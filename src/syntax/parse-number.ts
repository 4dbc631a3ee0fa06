import { FloatAttr, IntegerAttr, type NumberAttr } from "../ir/attributes.ts";
import { FloatType, IntegerType, i1, isIntegerOrIndex, type Type } from "../ir/types.ts";
import type { Scanner } from "./scanner.ts";

/** A number, `true` or `false`, read before its type is known. */
export interface NumberLiteral {
  readonly start: number;
  readonly negative: boolean;
  readonly text: string;
}

export function parseOptionalNumber(p: Scanner): NumberLiteral | undefined {
  const start = p.offset;
  const negative = p.eat("-");
  if (p.atDigit) return { start, negative, text: p.numberText() };
  if (negative) p.failExpected("constant integer or floating point value");
  const text = p.optionalKeyword(["true", "false"]);
  return text === undefined ? undefined : { start, negative, text };
}

export const isBoolean = ({ text }: NumberLiteral): boolean => text === "true" || text === "false";
export const isFloat = ({ text }: NumberLiteral): boolean => text.includes(".");

function floatOf(p: Scanner, literal: NumberLiteral, type: FloatType): FloatAttr {
  const { start, negative, text } = literal;
  if (isFloat(literal)) return FloatAttr.get(type, negative ? -Number(text) : Number(text));
  if (!text.startsWith("0x"))
    p.fail("unexpected decimal integer literal for a floating point value", start, {
      message: "add a trailing dot to make the literal a float",
    });
  if (negative) p.fail("hexadecimal float literal should not have a leading minus", start);
  const bits = BigInt(text);
  if (bits >> BigInt(type.width)) p.fail("hexadecimal float constant out of range for type", start);
  return FloatAttr.fromBits(type, bits);
}

/** The value of `literal` in `type`, or an error if it has none. */
export function numberOfType(p: Scanner, literal: NumberLiteral, type: Type): NumberAttr {
  const { start, negative, text } = literal;
  if (isBoolean(literal))
    return type === i1
      ? IntegerAttr.bool(text === "true")
      : p.fail("expected i1 type for 'true' or 'false' values", start);
  if (type instanceof FloatType) return floatOf(p, literal, type);
  if (isFloat(literal)) p.fail("floating point value not valid for specified type", p.previousEnd);
  if (!isIntegerOrIndex(type)) p.fail("integer literal not valid for specified type", start);
  const signedness = type instanceof IntegerType ? type.signedness : "signed";
  if (negative && signedness === "unsigned")
    p.fail("negative integer literal not valid for unsigned integer type", start);
  const value = negative ? -BigInt(text) : BigInt(text);
  const fit = negative || signedness === "signed" ? BigInt.asIntN : BigInt.asUintN;
  if (fit(type.width, value) !== value) p.fail("integer constant out of range for attribute", start);
  return IntegerAttr.get(type, value);
}
