import { bf16, elementOf, FloatType, f16, f32, f64, IntegerType, indexType, type Type } from "../dialects/kit.ts";
import { refuse } from "./refusal.ts";

/** The type of an element. MLIR's arithmetic is signless, so signedness is kept here. `===` compares them. */
export interface ElementType {
  readonly name: string;
  readonly kind: "float" | "signed" | "unsigned" | "bool";
  readonly mlir: IntegerType | FloatType;
}

const byName = new Map<string, ElementType>();

function interned(name: string, kind: ElementType["kind"], mlir: ElementType["mlir"]): ElementType {
  const type = byName.get(name) ?? { name, kind, mlir };
  byName.set(name, type);
  return type;
}

export const signed = (width: number): ElementType => interned(`int${width}`, "signed", IntegerType.get(width));
export const unsigned = (width: number): ElementType => interned(`uint${width}`, "unsigned", IntegerType.get(width));
export const float = (mlir: FloatType): ElementType =>
  interned(mlir === bf16 ? "bfloat16" : String(mlir).replace(/^f/, "float"), "float", mlir);

export const BOOL = interned("bool", "bool", IntegerType.get(1));
export const INT8 = signed(8);
export const UINT8 = unsigned(8);
export const INT16 = signed(16);
export const INT32 = signed(32);
export const INT64 = signed(64);
export const FLOAT16 = float(f16);
export const BFLOAT16 = float(bf16);
export const FLOAT32 = float(f32);
export const FLOAT64 = float(f64);

/** The elements of an MLIR type. Integers are signed unless they say otherwise, and an index is an int64. */
export function elementTypeFor(type: Type): ElementType {
  const element = elementOf(type);
  if (element instanceof FloatType) return float(element);
  if (element === indexType) return INT64;
  if (!(element instanceof IntegerType)) return refuse(`values of type '${type}' are not supported`);
  return element.width === 1 ? BOOL : (element.signedness === "unsigned" ? unsigned : signed)(element.width);
}

/** The type that callers see, which tells signed from unsigned. */
export function publicType({ kind, mlir }: ElementType): IntegerType | FloatType {
  return kind === "unsigned" ? IntegerType.get(mlir.width, "unsigned") : mlir;
}

/** The least and the greatest value. */
export function limitsOf({ kind, mlir }: ElementType): [number, number] | [bigint, bigint] {
  if (kind === "float") return [-Infinity, Infinity];
  const count = 1n << BigInt(mlir.width);
  return kind === "signed" ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}

/** The type to compute in: float32 for the floats that are narrower. */
export const widened = (type: ElementType): ElementType =>
  type.kind === "float" && type.mlir.width <= 32 ? FLOAT32 : type;
