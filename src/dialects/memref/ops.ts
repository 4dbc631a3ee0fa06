export * from "./access-ops.ts";
export * from "./allocation-ops.ts";
export * from "./atomic-kinds.ts";
export * from "./cast-ops.ts";
export * from "./dma-ops.ts";
export * from "./layout.ts";
export * from "./query-ops.ts";
export * from "./view-ops.ts";
