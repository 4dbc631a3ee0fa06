export * from "./constant-op.ts";
export * from "./device-ops.ts";
export * from "./dispatch-ops.ts";
export * from "./half-ops.ts";
export * from "./reuse-op.ts";
export * from "./word-ops.ts";
