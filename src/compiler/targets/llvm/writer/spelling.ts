// Types, constants and names in LLVM IR.
import {
  decodeFloat,
  encodeFloat,
  FloatAttr,
  FloatType,
  f32,
  f64,
  i1,
  indexType,
  MemRefType,
  type NumberAttr,
  type Type,
  VectorType,
} from "../../../../dialects/kit.ts";
import { ArrayType, FuncType, PointerType, StructType, voidType } from "../../../../dialects/llvm/types.ts";
import { stringToBytes } from "../../../../ir/spelling.ts";

/** A value of LLVM IR. In a template it reads as an argument does: its type, and then its name. */
export class Operand {
  constructor(
    readonly type: Type,
    readonly name: string,
  ) {}

  toString(): string {
    return `${spellType(this.type)} ${this.name}`;
  }
}

/** The name of each float type, and the letter before the bits of a constant that no double holds. */
const FLOATS: Readonly<Record<string, { readonly name: string; readonly letter?: string }>> = {
  f16: { name: "half", letter: "H" },
  bf16: { name: "bfloat", letter: "R" },
  f32: { name: "float" },
  f64: { name: "double" },
  f80: { name: "x86_fp80", letter: "K" },
  f128: { name: "fp128", letter: "L" },
};

/** A struct's type or value. */
export function braced({ options }: StructType, members: readonly unknown[]): string {
  const text = members.length > 0 ? `{ ${members.join(", ")} }` : "{}";
  return options.isPacked ? `<${text}>` : text;
}

export const spellParameters = (parameters: readonly string[], { isVariadic }: FuncType): string =>
  `(${[...parameters, ...(isVariadic ? ["..."] : [])].join(", ")})`;

function spell(type: Type): string {
  if (type instanceof FloatType) return FLOATS[type.format.name].name;
  if (type instanceof VectorType)
    return `<${type.isScalable ? "vscale x " : ""}${type.elementCount} x ${spellType(type.element)}>`;
  if (type instanceof PointerType && type.addressSpace !== 0) return `ptr addrspace(${type.addressSpace})`;
  if (type instanceof PointerType || type instanceof MemRefType) return "ptr";
  if (type instanceof ArrayType) return `[${type.length} x ${spellType(type.element)}]`;
  if (type instanceof StructType) return braced(type, type.members.map(spellType));
  if (type instanceof FuncType) return `${spellType(type.result)} ${spellParameters(type.inputs.map(spellType), type)}`;
  return type === indexType ? "i64" : type === voidType ? "void" : String(type);
}

const spellings = new WeakMap<Type, string>();

/** A type of the llvm dialect, or of scheduled code, in which a buffer is its pointer. */
export function spellType(type: Type): string {
  let text = spellings.get(type);
  if (text === undefined) {
    text = spell(type);
    spellings.set(type, text);
  }
  return text;
}

/** How the name of an intrinsic tells which type it is for. */
export function mangled(type: Type): string {
  if (type instanceof VectorType) return `${type.isScalable ? "nxv" : "v"}${type.elementCount}${mangled(type.element)}`;
  if (type instanceof PointerType) return `p${type.addressSpace}`;
  return type instanceof FloatType ? type.format.name : type instanceof MemRefType ? "p0" : spellType(type);
}

const hex = (bits: bigint, width: number): string =>
  bits
    .toString(16)
    .toUpperCase()
    .padStart(width / 4, "0");

/** The double that has the value, or the NaN payload, of an `f32`. */
function widenedBits(bits: bigint): bigint {
  const value = decodeFloat(f32.format, bits);
  if (!Number.isNaN(value)) return encodeFloat(f64.format, value);
  const extraBits = BigInt(f64.format.fractionBits - f32.format.fractionBits);
  return ((bits >> 31n) << 63n) | (0x7n << 60n) | (BigInt.asUintN(31, bits) << extraBits);
}

function spellFloat({ type, bits, value }: FloatAttr): string {
  const { letter } = FLOATS[type.format.name];
  // The low half comes first.
  if (letter === "L") return `0xL${hex(BigInt.asUintN(64, bits), 64)}${hex(bits >> 64n, 64)}`;
  if (letter) return `0x${letter}${hex(bits, type.width)}`;
  const decimal = Object.is(value, -0) ? "-0.000000e+0" : value.toExponential(6);
  if (Number.isFinite(value) && Number(decimal) === value) return decimal.replace(/(?<=e[+-])(?=\d$)/, "0");
  return `0x${hex(type === f32 ? widenedBits(bits) : bits, 4)}`;
}

/** Exact, NaN payloads included. `type` may be an integer type of another width, or stand for a float's bits. */
export function spellNumber(number: NumberAttr, type: Type = number.type): string {
  if (number instanceof FloatAttr && type instanceof FloatType) return spellFloat(number);
  const value = BigInt.asIntN(
    (type as NumberAttr["type"]).width,
    number instanceof FloatAttr ? number.bits : number.value,
  );
  return type === i1 ? String(value !== 0n) : String(value);
}

const isPlain = (byte: number): boolean => byte >= 0x20 && byte < 0x7f && byte !== 0x22 && byte !== 0x5c;

export function quoted(text: string): string {
  const escaped = Array.from(stringToBytes(text), (byte) =>
    isPlain(byte) ? String.fromCharCode(byte) : `\\${hex(BigInt(byte), 8)}`,
  );
  return `"${escaped.join("")}"`;
}

export const spellSymbol = (name: string): string => `@${/^[-A-Za-z$._][-\w$.]*$/.test(name) ? name : quoted(name)}`;
