export { type AppliedMap, canonicalizeOperands } from "./applied-map.ts";
export { Apply, Max, Min } from "./apply-ops.ts";
export * from "./builders.ts";
export * from "./compose.ts";
export { expandExpr, expandMap } from "./expand.ts";
export { basisOf, DelinearizeIndex, LinearizeIndex } from "./index-ops.ts";
export { affineScopeOf, isValidDim, isValidSymbol } from "./validity.ts";
