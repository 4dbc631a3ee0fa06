import { affineMapAttr, arrayOf, enumAttribute, optionalAttr } from "../kit.ts";

// biome-ignore format: a list of short words
const UNARY_FUNCTIONS = [
  "exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt", "rsqrt", "square", "tanh", "erf",
] as const;
// biome-ignore format: a list of short words
export const BINARY_FUNCTIONS = [
  "add", "sub", "mul", "div", "div_unsigned", "max_signed", "min_signed", "max_unsigned", "min_unsigned", "powf",
] as const;
const SCALAR_FUNCTIONS = [...UNARY_FUNCTIONS, ...BINARY_FUNCTIONS, "select"] as const;
// biome-ignore format: a list of short words
const LLVM_24_FUNCTIONS = [
  "sin", "cos", "tan", "acos", "acosh", "asin", "asinh", "atan", "atanh", "log10", "log1p", "log2",
] as const;
const CASTS = ["cast_signed", "cast_unsigned"] as const;
export const ITERATOR_TYPES = ["parallel", "reduction"] as const;

export type UnaryFunction = (typeof UNARY_FUNCTIONS | typeof LLVM_24_FUNCTIONS)[number];
export type BinaryFunction = (typeof BINARY_FUNCTIONS)[number];
export type ScalarFunction = (typeof SCALAR_FUNCTIONS | typeof LLVM_24_FUNCTIONS)[number];
export type Cast = (typeof CASTS)[number];
export type IteratorType = (typeof ITERATOR_TYPES)[number];

export const allowedCases = (cases: readonly string[]): string =>
  `allowed 32-bit signless integer cases: ${[...cases.keys()].join(", ")}`;

export const enumAttributes = {
  elementwise_kind: enumAttribute(
    "linalg.elementwise_kind",
    [...SCALAR_FUNCTIONS, ...LLVM_24_FUNCTIONS],
    allowedCases(SCALAR_FUNCTIONS),
  ),
  unary_fn: enumAttribute("linalg.unary_fn", UNARY_FUNCTIONS, allowedCases(UNARY_FUNCTIONS)),
  binary_fn: enumAttribute("linalg.binary_fn", BINARY_FUNCTIONS, allowedCases(BINARY_FUNCTIONS)),
  ternary_fn: enumAttribute("linalg.ternary_fn", ["select"], allowedCases(["select"])),
  type_fn: enumAttribute("linalg.type_fn", CASTS, allowedCases(CASTS)),
  iterator_type: enumAttribute("linalg.iterator_type", ITERATOR_TYPES, "Iterator type"),
};

export const castAttr = optionalAttr(enumAttributes.type_fn);
export const indexingMapsAttr = arrayOf(affineMapAttr, "AffineMap array attribute");
export const iteratorTypesAttr = arrayOf(enumAttributes.iterator_type, "Iterator type should be an enum.");
