// The transformations behind the transform dialect. They are an entry of their own, so that only their users load them.
export { coalesceNest } from "./passes/affine/coalesce/index.ts";
export { unrollAffineLoop } from "./passes/affine/unroll.ts";
export { unrollScfLoop } from "./passes/affine/unroll-scf.ts";
export type { Padded, PadOptions } from "./passes/linalg/padding/pad.ts";
export * from "./passes/linalg/transforms.ts";
export type { VectorizeOptions } from "./passes/linalg/vectorize/options.ts";
export { applyPatterns } from "./passes/patterns.ts";
export { fuseSiblings } from "./passes/scf/fusion.ts";
export { peelFirstIteration, peelLastIteration } from "./passes/scf/peeling.ts";
export { hoistSubsetsOf } from "./passes/scf/subset-hoisting.ts";
export type { TileOptions } from "./passes/tiling/cuts.ts";
export { type Fused, type FuseOptions, tileAndFuse } from "./passes/tiling/fuse.ts";
export { type FusedInto, fuseInto } from "./passes/tiling/fuse-into.ts";
export { type ReductionOptions, type TiledReduction, tileReduction } from "./passes/tiling/reductions.ts";
export { type Tiled, tile } from "./passes/tiling/tile.ts";
export * as vectorRules from "./passes/vector/rule-sets.ts";
