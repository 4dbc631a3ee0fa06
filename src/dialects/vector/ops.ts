export * from "./arithmetic-ops.ts";
export * from "./combining.ts";
export * from "./element-ops.ts";
export * from "./memory-ops.ts";
export * from "./shape-ops.ts";
export type { Vector } from "./shapes.ts";
export * from "./shuffle-ops.ts";
