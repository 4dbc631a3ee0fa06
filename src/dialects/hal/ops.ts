export * from "./fence-ops.ts";
export * from "./tensor-ops.ts";
export * from "./types.ts";
