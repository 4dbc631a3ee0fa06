export { Bitcast, Cast, castTo, moreStaticSource } from "./cast-ops.ts";
export { Empty, empty, FromElements, Generate, Splat, Yield } from "./creation-ops.ts";
export * from "./element-ops.ts";
export * from "./gather-ops.ts";
export * from "./growth-ops.ts";
export * from "./reshape-ops.ts";
export * from "./size-ops.ts";
export * from "./slice-ops.ts";
export { type AnyTensorType, isAtLeastAsStatic, joinShapes } from "./types.ts";
