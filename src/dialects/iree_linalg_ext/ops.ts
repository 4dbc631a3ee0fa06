export * from "./indexing-ops.ts";
export * from "./line-ops.ts";
export * from "./mapped-ops.ts";
export { Index, Yield } from "./structure.ts";
export * from "./transform-ops.ts";
