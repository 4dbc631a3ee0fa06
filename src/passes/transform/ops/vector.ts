import { broadcastRules } from "../../vector/broadcasts.ts";
import { CONTRACTION_STRATEGIES, contractionRules } from "../../vector/contraction/strategies.ts";
import { leadingUnitDimRules } from "../../vector/leading-unit-dims.ts";
import { withLaneLimit } from "../../vector/limit.ts";
import { loadAndStoreRules } from "../../vector/loads-and-stores.ts";
import { maskedTransferRules } from "../../vector/masked-ops.ts";
import { maskMaterializationRules, maskRules } from "../../vector/masks.ts";
import { MULTI_REDUCTION_STRATEGIES, multiReductionRules } from "../../vector/multi-reductions.ts";
import { outerProductRules } from "../../vector/outer-products.ts";
import { reductionToContractRules } from "../../vector/reduce-to-contract.ts";
import { bitCastRows, fromElementRows, gatherRows, interleaveRowRules, toElementRows } from "../../vector/rows.ts";
import { shapeCastRules } from "../../vector/shape-casts.ts";
import { sinkRules } from "../../vector/sink.ts";
import { toScfRules } from "../../vector/to-scf/rules.ts";
import { transferPermutationRules } from "../../vector/transfer-permutations.ts";
import { avx2TransposeRules, TRANSPOSE_STRATEGIES, transposeRules } from "../../vector/transposes.ts";
import {
  type AnyOpDef,
  boolAttr,
  confined,
  defaulted,
  defineOp,
  definePatterns,
  i32,
  i64,
  i64Attr,
  integerEnum,
  type RequiredKind,
  type Rule,
} from "../kit.ts";

const STRATEGY_FORMAT = "(`lowering_strategy` `=` $lowering_strategy^)? attr-dict";

const strategyAttr = <Case extends string>(op: string, cases: readonly Case[]): RequiredKind<Case> =>
  integerEnum(i32, cases, `control the lowering of \`vector.${op}\` operations.`);

const maxTransferRank = defaulted(
  confined(i64Attr, "whose value is non-negative", (rank) => rank >= 0),
  1,
);

export const ReductionToContract = definePatterns(
  "vector.reduction_to_contract",
  "Turns sums of products into contractions, which take in the broadcasts and transposes around them",
  () => reductionToContractRules,
);

export const SinkOps = definePatterns(
  "vector.sink_ops",
  "Moves broadcasts and transposes after elementwise ops, and extractions before them",
  () => sinkRules,
);

export const TransferPermutations = definePatterns(
  "vector.transfer_permutation_patterns",
  "Takes the transposes and broadcasts out of the maps of transfers",
  () => transferPermutationRules,
);

export const CastAwayLeadingOneDim = definePatterns(
  "vector.cast_away_vector_leading_one_dim",
  "Drops leading dimensions of size one from the vectors that ops compute on",
  () => leadingUnitDimRules,
);

export const LowerContraction = defineOp("transform.apply_patterns.vector.lower_contraction", {
  summary: "Lowers contractions to outer products, dot products or elementwise ops",
  attributes: { lowering_strategy: defaulted(strategyAttr("contract", CONTRACTION_STRATEGIES), "outerproduct") },
  format: STRATEGY_FORMAT,
  patterns: ({ lowering_strategy }) => contractionRules(lowering_strategy),
});

export const LowerOuterProduct = definePatterns(
  "vector.lower_outerproduct",
  "Lowers outer products to a multiply-add for each row",
  () => outerProductRules,
);

export const LowerMultiReduction = defineOp("transform.apply_patterns.vector.lower_multi_reduction", {
  summary: "Lowers reductions of many dimensions to elementwise ops, or to reductions of rows",
  attributes: {
    lowering_strategy: defaulted(strategyAttr("multi_reduction", MULTI_REDUCTION_STRATEGIES), "innerparallel"),
  },
  format: STRATEGY_FORMAT,
  patterns: ({ lowering_strategy }) => multiReductionRules(lowering_strategy),
});

export const LowerTranspose = defineOp("transform.apply_patterns.vector.lower_transpose", {
  summary: "Lowers transposes to shuffles, or to extractions and insertions",
  attributes: {
    lowering_strategy: defaulted(strategyAttr("transpose", TRANSPOSE_STRATEGIES), "eltwise"),
    avx2_lowering_strategy: defaulted(boolAttr, false),
  },
  format:
    "oilist(`lowering_strategy` `=` $lowering_strategy | `avx2_lowering_strategy` `=` $avx2_lowering_strategy) attr-dict",
  patterns: ({ lowering_strategy, avx2_lowering_strategy }) => [
    ...(avx2_lowering_strategy ? avx2TransposeRules : []),
    ...transposeRules(lowering_strategy),
  ],
});

export const LowerBroadcast = definePatterns(
  "vector.lower_broadcast",
  "Lowers broadcasts of vectors to insertions, and to broadcasts of scalars",
  () => broadcastRules,
);

export const LowerShapeCast = definePatterns(
  "vector.lower_shape_cast",
  "Lowers shape casts to extractions and insertions",
  () => shapeCastRules,
);

const byRows = (name: string, ops: string, rules: readonly Rule[]): AnyOpDef =>
  definePatterns(`vector.${name}`, `Lowers ${ops} of many dimensions to one for each row`, () => withLaneLimit(rules));

export const LowerBitCast = byRows("lower_bitcast", "a bitcast", [bitCastRows]);
export const LowerGather = byRows("lower_gather", "a gather", [gatherRows]);
export const LowerInterleave = byRows("lower_interleave", "an interleave or deinterleave", interleaveRowRules);
export const UnrollFromElements = byRows("unroll_from_elements", "a `vector.from_elements`", [fromElementRows]);
export const UnrollToElements = byRows("unroll_to_elements", "a `vector.to_elements`", [toElementRows]);

export const LowerTransfer = defineOp("transform.apply_patterns.vector.lower_transfer", {
  summary: "Turns transfers that are contiguous and in bounds into loads and stores",
  attributes: { max_transfer_rank: maxTransferRank },
  format: "(`max_transfer_rank` `=` $max_transfer_rank^)? attr-dict",
  patterns: ({ max_transfer_rank }) => loadAndStoreRules(max_transfer_rank),
});

const MASKS_SUMMARY = "Lowers masks to constants, and to `vector.create_mask` of one dimension";
export const LowerMasks = definePatterns("vector.lower_masks", MASKS_SUMMARY, () => maskRules);
export const LowerCreateMask = definePatterns("vector.lower_create_mask", MASKS_SUMMARY, () => maskRules);

export const MaterializeMasks = definePatterns(
  "vector.materialize_masks",
  "Turns the masks of rows, and the bounds of their transfers, into comparisons",
  () => maskMaterializationRules(i64),
);

export const LowerMaskedTransfers = definePatterns(
  "vector.lower_masked_transfers",
  "Moves the mask of a `vector.mask` into the transfer or gather that it wraps",
  () => maskedTransferRules,
);

export const TransferToScf = defineOp("transform.apply_patterns.vector.transfer_to_scf", {
  summary: "Makes loops of transfers that have many dimensions or a stride",
  attributes: { max_transfer_rank: maxTransferRank, full_unroll: defaulted(boolAttr, false) },
  format: "oilist(`max_transfer_rank` `=` $max_transfer_rank | `full_unroll` `=` $full_unroll) attr-dict",
  patterns: ({ max_transfer_rank, full_unroll }) =>
    toScfRules({ targetRank: max_transfer_rank, fullUnroll: full_unroll }),
});
