// The solver of integer linear constraints, which bounds and dependences are both worked out with.
export * from "./affine.ts";
export type { Constraint } from "./elimination.ts";
export * from "./linear.ts";
export * from "./system.ts";
