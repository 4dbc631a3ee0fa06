export * from "./float-ops.ts";
export * from "./integer-ops.ts";
