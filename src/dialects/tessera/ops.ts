export * from "./constant-op.ts";
export * from "./dispatch-ops.ts";
export * from "./word-ops.ts";
