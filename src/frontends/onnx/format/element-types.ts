import {
  BFLOAT16,
  BOOL,
  type ElementType,
  FLOAT16,
  FLOAT32,
  FLOAT64,
  signed,
  unsigned,
} from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";

/** The supported element types, by their number in `TensorProto.DataType`. */
export const ELEMENT_TYPES: ReadonlyMap<number, ElementType> = new Map([
  [1, FLOAT32],
  [2, unsigned(8)],
  [3, signed(8)],
  [4, unsigned(16)],
  [5, signed(16)],
  [6, signed(32)],
  [7, signed(64)],
  [9, BOOL],
  [10, FLOAT16],
  [11, FLOAT64],
  [12, unsigned(32)],
  [13, unsigned(64)],
  [16, BFLOAT16],
  [21, unsigned(4)],
  [22, signed(4)],
  [25, unsigned(2)],
  [26, signed(2)],
]);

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
    ELEMENT_TYPES.get(code) ??
    refuse(
      code === 0
        ? "only tensors are supported as inputs"
        : `the element type ${UNSUPPORTED[code] ?? code} is not supported`,
    )
  );
}
