import type { Source } from "../../ir/source.ts";
import { moduleOfJaxExport } from "./jax-export.ts";

// The constants of MLIR's bytecode format.

export const MAGIC: readonly number[] = [0x4d, 0x4c, 0xef, 0x52];
export const PADDING = 0xcb;

const hasMagic = (bytes: Uint8Array | undefined): boolean => MAGIC.every((byte, i) => bytes?.[i] === byte);

/** The bytecode that a source is, or that it holds as JAX saves a function. */
export const bytecodeIn = ({ bytes }: Source): Uint8Array | undefined =>
  [bytes, moduleOfJaxExport(bytes)].find(hasMagic);

export const isBytecode = (source: Source): boolean => bytecodeIn(source) !== undefined;

/** The version that brought each feature. */
export const Since = {
  dialectVersions: 1,
  isolatedSections: 2,
  useListOrders: 3,
  optionalArgumentLocations: 4,
  properties: 5,
  nativeSegmentSizes: 6,
} as const;
export const LATEST_VERSION = 6;

export const Section = {
  strings: 0,
  dialects: 1,
  entries: 2,
  entryOffsets: 3,
  ir: 4,
  resources: 5,
  resourceOffsets: 6,
  dialectVersions: 7,
  properties: 8,
} as const;

/** Which parts an op has. */
export const Has = {
  attributes: 1,
  results: 2,
  operands: 4,
  successors: 8,
  regions: 16,
  useListOrders: 32,
  properties: 64,
} as const;

export const ResourceKind = { blob: 0, boolean: 1, string: 2 } as const;

/** The builtin attributes, each at the position of its code. */
// biome-ignore format: a table
export const ATTRIBUTE_CODES = [
  "array", "dictionary", "string", "typedString", "flatSymbol", "symbol", "type", "unit", "integer", "float",
  "callSite", "filePoint", "fused", "fusedWithMetadata", "name", "unknown",
  "denseResource", "denseArray", "denseNumbers", "denseStrings", "sparse", "distinct", "fileRange",
  // Only LLVM 24 writes these.
  "affineMap", "integerSet", "strided",
] as const;
export type AttributeCode = (typeof ATTRIBUTE_CODES)[number];

/** The builtin types, each at the position of its code. */
// biome-ignore format: a table
export const TYPE_CODES = [
  "integer", "index", "function", "bf16", "f16", "f32", "f64", "f80", "f128", "complex", "memref", "memrefInSpace",
  "none", "tensor", "encodedTensor", "tuple", "unrankedMemref", "unrankedMemrefInSpace", "unrankedTensor",
  "vector", "scalableVector",
] as const;
export type TypeCode = (typeof TYPE_CODES)[number];

/** The codes that follow those, which only LLVM 24 writes. */
// biome-ignore format: a table
export const NEWER_TYPE_CODES = [
  "tf32", "f8E5M2", "f8E4M3", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E3M4",
  "f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E8M0FNU",
] as const;

export const SIGNEDNESS_CODES = ["signless", "signed", "unsigned"] as const;
