export * from "./branch-ops.ts";
export * from "./switch-op.ts";
