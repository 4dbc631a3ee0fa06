import { type Context, type IntegerType, i32, i64, producer, type Rule } from "../../../dialects/kit.ts";
import { ConstantMask } from "../../../dialects/vector/ops.ts";
import { canonicalRulesNamed } from "../../patterns.ts";
import type { Lowering } from "../../to-llvm/lowering.ts";
import { broadcastRules } from "../broadcasts.ts";
import { type ContractionStrategy, contractionRules } from "../contraction/strategies.ts";
import { loadAndStoreRules } from "../loads-and-stores.ts";
import { maskMaterializationRules, maskRules } from "../masks.ts";
import { outerProductRules } from "../outer-products.ts";
import { rowRules } from "../rows.ts";
import { shapeCastRules } from "../shape-casts.ts";
import { stridedSliceRules } from "../strided-slices.ts";
import { type TransposeStrategy, transposeRules } from "../transposes.ts";
import { arithmeticRules } from "./arithmetic.ts";
import { laneRules } from "./lanes.ts";
import { matrixProductRule, matrixTransposeRule } from "./matrices.ts";
import { memoryRules } from "./memory.ts";
import { printRule } from "./print.ts";
import { reductionRules } from "./reductions.ts";

export interface VectorToLlvmOptions {
  /** Let LLVM combine the floats of a reduction in any order. */
  readonly reassociates?: boolean;
  /** Compare the lanes of masks in 32 bits. */
  readonly hasNarrowIndices?: boolean;
  /** Assume that each load and store is aligned as its vector is. */
  readonly isVectorAligned?: boolean;
  readonly contraction?: ContractionStrategy;
  readonly transpose?: TransposeStrategy;
}

const laneIndexOf = ({ hasNarrowIndices }: VectorToLlvmOptions): IntegerType => (hasNarrowIndices ? i32 : i64);

/** The canonical rules that save work where a mask is a constant. */
const SIMPLIFICATIONS = `vector-create-mask-to-constant vector-transpose-twice vector-load-nothing
  vector-load-all vector-store-nothing vector-store-all vector-gather-nothing vector-scatter-nothing`.split(/\s+/);

/** The canonical rule for a slice of a mask, which MLIR applies here only to a `vector.constant_mask`. */
const slicesOfConstantMasks = (context: Context): Rule[] =>
  canonicalRulesNamed(context, ["vector-slice-of-mask"]).map((rule) => ({
    ...rule,
    attempt: (op) => producer(op.operand(0), ConstantMask) && rule.attempt(op),
  }));

/** The first step: reduce the dialect to the ops that LLVM has a counterpart of. */
export function preparationRules(context: Context, options: VectorToLlvmOptions): Rule[] {
  const { contraction = "dot", transpose = "eltwise" } = options;
  return [
    ...canonicalRulesNamed(context, SIMPLIFICATIONS),
    ...slicesOfConstantMasks(context),
    ...(contraction === "llvmintr" ? [matrixProductRule] : []),
    ...(transpose === "llvmintr" ? [matrixTransposeRule] : []),
    ...broadcastRules,
    ...outerProductRules,
    ...contractionRules(contraction),
    ...maskRules,
    ...shapeCastRules,
    ...transposeRules(transpose),
    ...loadAndStoreRules(1),
    ...maskMaterializationRules(laneIndexOf(options)),
    ...stridedSliceRules,
    ...rowRules,
  ];
}

/** The second step, which is also the dialect's share of `convert-to-llvm`. */
export function vectorToLlvmRules(options: VectorToLlvmOptions = {}): Lowering[] {
  return [
    ...laneRules,
    ...arithmeticRules(laneIndexOf(options)),
    ...reductionRules(options.reassociates ?? false),
    ...memoryRules(options.isVectorAligned ?? false),
    printRule,
  ];
}
