import { FloatAttr, IntegerAttr, type NumberAttr } from "../ir/attributes.ts";
import { encodeFloat } from "../ir/float-formats.ts";
import {
  FloatType,
  type IntegerOrIndexType,
  IntegerType,
  isIntegerOrIndex,
  type NumberType,
  type Type,
} from "../ir/types.ts";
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

function floatBits(p: Scanner, literal: NumberLiteral, type: FloatType): bigint {
  const { start, negative, text } = literal;
  if (negative && type.format.fractionBits === 0) p.fail(`'${type}' has no negative values`, start);
  if (isFloat(literal)) return encodeFloat(type.format, negative ? -Number(text) : Number(text));
  if (!text.startsWith("0x"))
    p.fail("unexpected decimal integer literal for a floating point value", start, {
      message: "add a trailing dot to make the literal a float",
    });
  if (negative) p.fail("hexadecimal float literal should not have a leading minus", start);
  const bits = BigInt(text);
  return bits >> BigInt(type.width) ? p.fail("hexadecimal float constant out of range for type", start) : bits;
}

const isUnsigned = (type: Type): boolean => type instanceof IntegerType && type.signedness === "unsigned";

/** Nothing if the value does not fit. A signless integer may be given as signed or as unsigned. */
function integerValue({ negative, text }: NumberLiteral, type: IntegerOrIndexType): bigint | undefined {
  const value = negative ? -BigInt(text) : BigInt(text);
  const isSigned = negative || !(type instanceof IntegerType) || type.signedness === "signed";
  const fitted = isSigned ? BigInt.asIntN(type.width, value) : BigInt.asUintN(type.width, value);
  return fitted === value && !(negative && value === 0n) ? value : undefined;
}

function booleanValue(p: Scanner, { text, start }: NumberLiteral, type: Type): bigint {
  if (!(type instanceof IntegerType && type.width === 1))
    p.fail("expected i1 type for 'true' or 'false' values", start);
  return text === "true" ? 1n : 0n;
}

/** The value of `literal` in `type`, or an error if it has none. */
export function numberOfType(p: Scanner, literal: NumberLiteral, type: Type): NumberAttr {
  const { start } = literal;
  if (isBoolean(literal)) return IntegerAttr.get(type as IntegerType, booleanValue(p, literal, type));
  if (type instanceof FloatType) return FloatAttr.fromBits(type, floatBits(p, literal, type));
  if (isFloat(literal)) p.fail("floating point value not valid for specified type");
  if (!isIntegerOrIndex(type)) p.fail("integer literal not valid for specified type", start);
  if (literal.negative && isUnsigned(type))
    p.fail("negative integer literal not valid for unsigned integer type", start);
  return IntegerAttr.get(
    type,
    integerValue(literal, type) ?? p.fail("integer constant out of range for attribute", start),
  );
}

/** As `numberOfType`, for one of the numbers of a `dense` attribute. */
export function elementBits(p: Scanner, literal: NumberLiteral, type: NumberType): bigint {
  const { start } = literal;
  if (type instanceof FloatType)
    return isBoolean(literal) ? p.fail("expected floating point literal", start) : floatBits(p, literal, type);
  if (literal.negative && isUnsigned(type))
    p.fail("expected unsigned integer elements, but parsed negative value", start);
  if (isFloat(literal)) p.fail("expected integer elements, but parsed floating-point", start);
  if (isBoolean(literal)) return booleanValue(p, literal, type);
  return integerValue(literal, type) ?? p.fail("integer constant out of range for type", start);
}
