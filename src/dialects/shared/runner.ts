// The names of the functions that MLIR's runner gives to programs.
import { bf16, ComplexType, f16, f32, f64, i8, i16, i32, i64, indexType, type Type } from "../kit.ts";

/** Starts the name of a function that takes a pointer to each memref's descriptor. */
export const C_INTERFACE = "_mlir_ciface_";

const ELEMENTS: Readonly<Record<string, Type>> = {
  I8: i8,
  I16: i16,
  I32: i32,
  I64: i64,
  Ind: indexType,
  F16: f16,
  BF16: bf16,
  F32: f32,
  F64: f64,
  C32: ComplexType.get(f32),
  C64: ComplexType.get(f64),
};

export interface MemRefFunction {
  readonly action: "printMemref" | "printMemrefShape" | "verifyMemRef";
  /** Of its arguments, unless they are unranked. */
  readonly rank?: number;
  readonly element: Type;
}

const NAME = new RegExp(`^(printMemref|printMemrefShape|verifyMemRef)(?:(\\d)d)?(${Object.keys(ELEMENTS).join("|")})$`);

/** What a name such as `printMemrefF32` or `printMemref2dF32` stands for. */
export function memRefFunction(name: string): MemRefFunction | undefined {
  const [, action, rank, element] = NAME.exec(name) ?? [];
  if (!action) return undefined;
  return {
    action: action as MemRefFunction["action"],
    rank: rank ? Number(rank) : undefined,
    element: ELEMENTS[element],
  };
}

/** What `vector.print` puts around and between numbers. */
export const MARKS = { no_punctuation: "", newline: "\n", comma: ", ", open: "( ", close: " )" };
