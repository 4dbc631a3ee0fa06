import { defaulted, flagsAttribute, i32, i64, integerEnum } from "../kit.ts";

export const overflowAttr = flagsAttribute("arith.overflow", ["nsw", "nuw"], {
  summary: "Integer overflow arith flags",
  separator: ", ",
});
export const overflowFlags = defaulted(overflowAttr, []);
export type OverflowFlags = readonly ("nsw" | "nuw")[];

export const fastMathAttr = flagsAttribute(
  "arith.fastmath",
  ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"],
  {
    summary: "Floating point fast math flags",
    separator: ",",
    all: "fast",
  },
);
export const fastmath = defaulted(fastMathAttr, []);
/** The format of a `fastmath` attribute. */
export const FASTMATH = "(`fastmath` `` $fastmath^)?";

const ROUNDING_MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"] as const;
export type RoundingMode = (typeof ROUNDING_MODES)[number];
export const roundingMode = integerEnum(i32, ROUNDING_MODES, "Floating point rounding mode");

export const INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"] as const;
// biome-ignore format: one line for the ordered predicates and one for the unordered
export const FLOAT_PREDICATES = [
  "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
  "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
] as const;
export type IntegerPredicate = (typeof INTEGER_PREDICATES)[number];
export type FloatPredicate = (typeof FLOAT_PREDICATES)[number];

const allowed = (cases: readonly string[]): string =>
  `allowed 64-bit signless integer cases: ${[...cases.keys()].join(", ")}`;
export const integerPredicate = integerEnum(i64, INTEGER_PREDICATES, allowed(INTEGER_PREDICATES));
export const floatPredicate = integerEnum(i64, FLOAT_PREDICATES, allowed(FLOAT_PREDICATES));
