// The rule sets that programs can apply themselves, with `applyPatterns`.
export { broadcastRules } from "./broadcasts.ts";
export { type ContractionStrategy, contractionRules } from "./contraction/strategies.ts";
export { leadingUnitDimRules } from "./leading-unit-dims.ts";
export { loadAndStoreRules } from "./loads-and-stores.ts";
export { maskedTransferRules } from "./masked-ops.ts";
export { maskMaterializationRules, maskRules } from "./masks.ts";
export { type MultiReductionStrategy, multiReductionRules } from "./multi-reductions.ts";
export { outerProductRules } from "./outer-products.ts";
export { reductionToContractRules } from "./reduce-to-contract.ts";
export { rowRules } from "./rows.ts";
export { shapeCastRules } from "./shape-casts.ts";
export { sinkRules } from "./sink.ts";
export { stridedSliceRules } from "./strided-slices.ts";
export { type ToScfOptions, toScfRules } from "./to-scf/rules.ts";
export { transferPermutationRules } from "./transfer-permutations.ts";
export { avx2TransposeRules, type TransposeStrategy, transposeRules } from "./transposes.ts";
