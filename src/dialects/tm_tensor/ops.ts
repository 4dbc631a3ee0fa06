export * from "./attention-op.ts";
export * from "./line-ops.ts";
export * from "./scatter-op.ts";
export { Yield } from "./yield-op.ts";
