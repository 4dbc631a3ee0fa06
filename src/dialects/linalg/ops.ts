export type { IteratorType, ScalarFunction } from "./attributes.ts";
export * from "./axis-ops.ts";
export * from "./body-ops.ts";
export * from "./build.ts";
export * from "./contraction-ops.ts";
export * from "./convolution-ops.ts";
export * from "./elementwise-ops.ts";
export { Generic } from "./generic.ts";
export * from "./structured.ts";
