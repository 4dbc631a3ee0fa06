// The transformations of this folder as functions on one op. Each throws a `Refusal`, having changed nothing, where it
// does not apply, and gives nothing if a listener held its rewrite back.
import { type Operation, opError, Refusal, type Rewriter } from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { applyPatterns } from "../patterns.ts";
import { planDestinationStyle } from "../tensor/destination-style.ts";
import { planDecompose } from "./convolutions/decompose.ts";
import { type Img2Col, planImg2Col } from "./convolutions/img2col.ts";
import { computeInputInInit } from "./eliminate-empty.ts";
import { planSpecialize } from "./forms/specialize.ts";
import { planInterchange } from "./interchange.ts";
import {
  type LoweredPack,
  type LoweredUnpack,
  type LowerPackOptions,
  planLowerPack,
  planLowerUnpack,
} from "./packing/lower.ts";
import { planPack } from "./packing/pack.ts";
import { type PackOrders, planPackTranspose, type TransposedPack } from "./packing/transpose.ts";
import { type Padded, type PadOptions, planPad } from "./padding/pad.ts";
import type { Plan } from "./plan.ts";
import { type PromoteOptions, planPromote } from "./promote.ts";
import { planSplitReduction, type SplitReduction, type SplitReductionOptions } from "./split-reduction.ts";
import { type VectorizeAllOptions, vectorizationRules } from "./vectorize/children.ts";
import type { VectorizeOptions } from "./vectorize/options.ts";
import { planVectorize } from "./vectorize/vectorize.ts";

function refuse(op: Operation, reason: string): never {
  throw new Refusal(opError(op, reason));
}

function perform<Outcome>(rewriter: Rewriter, name: string, op: Operation, plan: Plan<Outcome>): Outcome | undefined {
  return typeof plan === "string" ? refuse(op, `cannot be transformed: ${plan}`) : rewriter.applyAndGet(name, op, plan);
}

const nestOf = (op: Operation): linalg.Structured => op.ask("structured") ?? refuse(op, "is no structured op");

/** Gives the `linalg.generic` that takes the place of a structured op. */
export function generalize(rewriter: Rewriter, op: Operation): Operation | undefined {
  const nest = nestOf(op);
  if (op.def === linalg.Generic) return op;
  return perform(rewriter, "linalg-generalize", op, (b) => {
    const generic = linalg.generalize(b, nest);
    op.replaceWith(generic.results);
    return generic;
  });
}

/** Gives the named op that takes the place of a structured op. */
export function specialize(rewriter: Rewriter, op: Operation): Operation | undefined {
  const nest = nestOf(op);
  return op.def === linalg.Generic ? perform(rewriter, "linalg-specialize", op, planSpecialize(nest)) : op;
}

/** Gives a generic whose loop `i` is the old loop `order[i]`. */
export function interchange(rewriter: Rewriter, op: Operation, order: readonly number[]): Operation | undefined {
  return perform(rewriter, "linalg-interchange", op, planInterchange(nestOf(op), order));
}

/** Pads the operands of a structured op to static sizes. */
export function pad(rewriter: Rewriter, op: Operation, options: PadOptions): Padded | undefined {
  return perform(rewriter, "linalg-pad", op, planPad(rewriter.context, nestOf(op), options));
}

/** Lays out the operands of a structured op in tiles, with a size for each loop, or 0. Gives the generic on those. */
export function pack(rewriter: Rewriter, op: Operation, tiles: readonly Mixed[]): Operation | undefined {
  return perform(rewriter, "linalg-pack", op, planPack(rewriter.context, nestOf(op), tiles));
}

/** Reorders the dimensions of the operand of `op` that `packOp` makes. */
export function transposePack(
  rewriter: Rewriter,
  op: Operation,
  packOp: Operation,
  orders: PackOrders,
): TransposedPack | undefined {
  const view = linalg.Pack.match(packOp) ?? refuse(packOp, "is no 'linalg.pack'");
  return perform(rewriter, "linalg-transpose-pack", op, planPackTranspose(nestOf(op), view, orders));
}

/** Replaces a `linalg.pack` by a pad, a reshape and a transposition. */
export function lowerPack(rewriter: Rewriter, op: Operation, options: LowerPackOptions = {}): LoweredPack | undefined {
  const view = linalg.Pack.match(op) ?? refuse(op, "is no 'linalg.pack'");
  return perform(rewriter, "linalg-lower-pack", op, planLowerPack(rewriter.context, view, options));
}

/** Replaces a `linalg.unpack` by a transposition, a reshape and a slice. */
export function lowerUnpack(
  rewriter: Rewriter,
  op: Operation,
  options: LowerPackOptions = {},
): LoweredUnpack | undefined {
  const view = linalg.Unpack.match(op) ?? refuse(op, "is no 'linalg.unpack'");
  return perform(rewriter, "linalg-lower-unpack", op, planLowerUnpack(view, options));
}

/** Makes a structured op work on contiguous copies of the subviews that it is given. */
export function promote(rewriter: Rewriter, op: Operation, options: PromoteOptions = {}): Operation | undefined {
  return perform(rewriter, "linalg-promote", op, planPromote(rewriter.context, nestOf(op), options));
}

/** Computes a reduction as partial results, which are independent, and an op that merges them. */
export function splitReduction(
  rewriter: Rewriter,
  op: Operation,
  options: SplitReductionOptions,
): SplitReduction | undefined {
  return perform(rewriter, "linalg-split-reduction", op, planSplitReduction(nestOf(op), options));
}

/** Gives the convolution or pooling without an axis of size one that takes the place of `op`. */
export function dropUnitAxis(rewriter: Rewriter, op: Operation): Operation | undefined {
  return perform(rewriter, "linalg-drop-unit-axis", op, planDecompose(nestOf(op)));
}

/** Replaces a 2-D convolution by a list of its windows and a matrix product. */
export function convolutionToProduct(rewriter: Rewriter, op: Operation): Img2Col | undefined {
  return perform(rewriter, "linalg-img2col", op, planImg2Col(nestOf(op)));
}

/** Replaces a `tensor.pad`, `generate` or `from_elements` by ops that have a destination. Gives the last of them. */
export function toDestinationStyle(rewriter: Rewriter, op: Operation): Operation | undefined {
  return perform(rewriter, "to-destination-style", op, planDestinationStyle(op));
}

/** Where a generic in `root` overwrites its init, computes one of its inputs in that instead of in a `tensor.empty`. */
export function eliminateEmptyTensors(rewriter: Rewriter, root: Operation): void {
  root.walk((op) => {
    const change = op.def === linalg.Generic && computeInputInInit.attempt(op);
    if (change) rewriter.apply(computeInputInInit.name, op, change);
  });
}

/** Replaces a structured op, pad, pack, unpack or inserted slice by ops on vectors. */
export function vectorize(rewriter: Rewriter, op: Operation, options: VectorizeOptions = {}): void {
  perform(rewriter, "vectorize", op, planVectorize(op, options));
}

/** Vectorizes each op of static sizes in `root`, and tidies up. */
export function vectorizeAll(rewriter: Rewriter, root: Operation, options: VectorizeAllOptions = {}): void {
  if (!applyPatterns(rewriter, root, vectorizationRules(rewriter.context, options)))
    refuse(root, "did not stop changing");
}
