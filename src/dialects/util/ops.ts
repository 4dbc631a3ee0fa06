export * from "./barrier-ops.ts";
export * from "./function-ops.ts";
export * from "./global-ops.ts";
