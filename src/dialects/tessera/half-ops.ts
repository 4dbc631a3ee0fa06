import { anyOf, decodeFloat, defineOp, encodeFloat, exactly, f16, f32, vectorOf } from "../kit.ts";
import { words } from "./word-ops.ts";

// An f16 as the low bits of an i32. Most CPUs convert vectors of those in one instruction.

const float = exactly(f32, "32-bit float");
export const floats = anyOf([float, vectorOf(float)]);
const conversion = {
  traits: ["pure", "elementwise"],
  format: "$source attr-dict `:` type($source) `to` type($result)",
} as const;

export const WidenHalf = defineOp("tessera.widen_half", {
  summary: "The f16 whose pattern is in the low 16 bits",
  operands: { source: words },
  results: { result: floats },
  ...conversion,
  evaluateElement: () => (bits: bigint) => decodeFloat(f16.format, BigInt.asUintN(f16.width, bits)),
});

export const NarrowHalf = defineOp("tessera.narrow_half", {
  summary: "The pattern of the nearest f16, with ties to even",
  operands: { source: floats },
  results: { result: words },
  ...conversion,
  evaluateElement: () => (x: number) => encodeFloat(f16.format, x),
});
