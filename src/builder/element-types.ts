import { bf16, type FloatType, f16, f32, f64, IntegerType } from "../dialects/kit.ts";
import { refuse } from "./refusal.ts";

/** An ONNX element type. MLIR's arithmetic is signless, so signedness is kept here. */
export interface ElementType {
  /** Its number in `TensorProto.DataType`. */
  readonly code: number;
  readonly name: string;
  readonly kind: "float" | "signed" | "unsigned" | "bool";
  readonly mlir: IntegerType | FloatType;
}

const float = (code: number, name: string, mlir: FloatType): ElementType => ({ code, name, kind: "float", mlir });
const integer = (code: number, prefix: "int" | "uint", width: number): ElementType => ({
  code,
  name: prefix + width,
  kind: prefix === "int" ? "signed" : "unsigned",
  mlir: IntegerType.get(width),
});

export const FLOAT32 = float(1, "float32", f32);
export const FLOAT64 = float(11, "float64", f64);
export const UINT8 = integer(2, "uint", 8);
export const INT32 = integer(6, "int", 32);
export const INT64 = integer(7, "int", 64);
export const BOOL: ElementType = { code: 9, name: "bool", kind: "bool", mlir: IntegerType.get(1) };

export const ELEMENT_TYPES: readonly ElementType[] = [
  BOOL,
  integer(26, "int", 2),
  integer(22, "int", 4),
  integer(3, "int", 8),
  integer(5, "int", 16),
  INT32,
  INT64,
  integer(25, "uint", 2),
  integer(21, "uint", 4),
  UINT8,
  integer(4, "uint", 16),
  integer(12, "uint", 32),
  integer(13, "uint", 64),
  float(10, "float16", f16),
  float(16, "bfloat16", bf16),
  FLOAT32,
  FLOAT64,
];

const UNSUPPORTED: Readonly<Record<number, string | undefined>> = {
  8: "string",
  14: "complex64",
  15: "complex128",
  17: "float8e4m3fn",
  18: "float8e4m3fnuz",
  19: "float8e5m2",
  20: "float8e5m2fnuz",
  23: "float4e2m1",
  24: "float8e8m0",
};

export function elementTypeOf(code: number): ElementType {
  return (
    ELEMENT_TYPES.find((type) => type.code === code) ??
    refuse(code === 0 ? "only tensors are supported" : `the element type ${UNSUPPORTED[code] ?? code} is not supported`)
  );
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
