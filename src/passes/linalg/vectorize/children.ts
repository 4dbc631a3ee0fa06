import * as arith from "../../../dialects/arith/ops.ts";
import {
  type Context,
  elementOf,
  isNumberType,
  MemRefType,
  type Operation,
  producer,
  type Rule,
  rule,
  ruleForAny,
} from "../../../dialects/kit.ts";
import { isStructuredDef, Pack, Unpack } from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { canonicalRulesFor } from "../../canonicalize.ts";
import { subsetTransferRules } from "../../fold-tensor-subset-ops.ts";
import { reductionToContractRules } from "../../vector/reduce-to-contract.ts";
import { sinkRules } from "../../vector/sink.ts";
import { transferPermutationRules } from "../../vector/transfer-permutations.ts";
import { stepOf } from "../plan.ts";
import { fixedDims, type VectorizeOptions } from "./options.ts";
import { padDecompositionRules, padVectorizationRules } from "./pad-rules.ts";
import { readAll, writeAll } from "./transfers.ts";
import { planVectorize } from "./vectorize.ts";

export interface VectorizeAllOptions extends Pick<VectorizeOptions, "extractsAnyRank" | "flattensDepthwise"> {
  readonly vectorizesPadding?: boolean;
  /** Lets `vector.contract` widen its own operands. */
  readonly foldsExtensions?: boolean;
  /** Leaves multiplications and reductions apart, instead of making them a `vector.contract`. */
  readonly keepsReductions?: boolean;
  /** Leaves transpositions and broadcasts in the transfers' maps. */
  readonly keepsPermutations?: boolean;
}

/** op(tensors) -> write(op(read(tensors))), where all sizes are static */
function vectorizeStatic(options: VectorizeOptions): Rule {
  const others: readonly unknown[] = [tensor.InsertSlice, Pack, Unpack];
  const hasStaticSource = (op: Operation): boolean => tensor.InsertSlice.match(op)?.source.type.isStatic ?? true;
  return ruleForAny("vectorize", (def) => isStructuredDef(def) || others.includes(def), {
    match: (op) => hasStaticSource(op) && stepOf(planVectorize(op, options)),
    rewrite: (step, b) => step(b),
  });
}

/** copy(m, n) -> write(read(m), n) */
const vectorizeCopy = rule("vectorize-memref-copy", memref.Copy, {
  match: ({ source: { type }, target }) =>
    type instanceof MemRefType &&
    target.type instanceof MemRefType &&
    isNumberType(type.element) &&
    type.shape.every((size) => size > 0) &&
    fixedDims(type.shape),
  rewrite(dims, b, { op, source, target }) {
    writeAll(b, readAll(b, source, dims, "bounds"), target, "bounds");
    op.erase();
  },
});

/** contract(ext(a), ext(b)) -> contract(a, b), which widens floats and signed integers itself */
const contractNarrowFactors = rule("contract-narrow-factors", vector.Contraction, {
  match({ lhs, rhs }) {
    const [first, second] = [lhs, rhs].map((factor) => producer(factor, arith.ExtF) ?? producer(factor, arith.ExtSI));
    return first && second && elementOf(first.in.type) === elementOf(second.in.type) && [first.in, second.in];
  },
  rewrite(factors, _, { op }) {
    for (const [i, factor] of factors.entries()) op.setOperand(i, factor);
  },
});

/** Vectorize every op with static sizes, and tidy the vector ops that this leaves. */
export function vectorizationRules(context: Context, options: VectorizeAllOptions = {}): Rule[] {
  return [
    ...subsetTransferRules,
    ...(options.vectorizesPadding ? [...padVectorizationRules, ...padDecompositionRules] : []),
    vectorizeStatic(options),
    vectorizeCopy,
    ...(options.keepsPermutations ? [] : transferPermutationRules),
    ...(options.keepsReductions ? [] : reductionToContractRules),
    ...sinkRules,
    ...(options.foldsExtensions ? [contractNarrowFactors] : []),
    ...canonicalRulesFor(context, [vector.TransferRead, vector.TransferWrite]),
  ];
}
