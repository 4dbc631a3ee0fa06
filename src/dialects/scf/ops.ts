export * from "./branch-ops.ts";
export * from "./builders.ts";
export * from "./forall-ops.ts";
export * from "./loop-ops.ts";
export * from "./parallel-ops.ts";
