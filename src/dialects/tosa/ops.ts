export * from "./block-scaled-ops.ts";
export * from "./control-ops.ts";
export * from "./elementwise-ops.ts";
export * from "./layout-ops.ts";
export * from "./network-ops.ts";
export * from "./reduction-ops.ts";
export * from "./shape-ops.ts";
