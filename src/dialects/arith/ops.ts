export * from "./attributes.ts";
export * from "./cast-ops.ts";
export * from "./compare-ops.ts";
export * from "./constant.ts";
export * from "./float-ops.ts";
export * from "./integer-ops.ts";
export * from "./widths.ts";
