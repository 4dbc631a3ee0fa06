import * as affine from "../../../dialects/affine/control-ops.ts";
import { indexValue } from "../../../dialects/arith/constant.ts";
import { runsOnce } from "../../../dialects/scf/dimensions.ts";
import {
  For,
  Forall,
  forallDimensions,
  forTripCount,
  hasExactBounds,
  inlineIteration,
} from "../../../dialects/scf/ops.ts";
import { inlineBody } from "../../../dialects/shared/region-edits.ts";
import { loopCanonicalizationRules } from "../../scf/canonicalization.ts";
import { forallToLoops } from "../../scf/conversions.ts";
import { fuseSiblings } from "../../scf/fusion.ts";
import { peelFirstIteration, peelLastIteration } from "../../scf/peeling.ts";
import { hoistSubsetsOf } from "../../scf/subset-hoisting.ts";
import {
  boolAttr,
  type Change,
  defaulted,
  defineOp,
  definePatterns,
  definite,
  firstOperand,
  noteAt,
  type Operation,
  opHandle,
  silenceable,
  TARGET_FORMAT,
  variadic,
  wrongKind,
} from "../kit.ts";

const TYPED_TARGET = "$target attr-dict `:` type($target)";

export const LoopCanonicalizationPatterns = definePatterns(
  "scf.for_loop_canonicalization",
  "The rules of `scf-for-loop-canonicalization`",
  () => loopCanonicalizationRules,
);

export const Peel = defineOp("transform.loop.peel", {
  summary: "Splits an `scf.for` into a main loop and one for its last, partial iteration, or for its first",
  operands: { target: opHandle },
  attributes: { peel_front: defaulted(boolAttr, false), fail_if_already_divisible: defaulted(boolAttr, false) },
  results: { peeled_loop: opHandle, remainder_loop: opHandle },
  format: TARGET_FORMAT,
  consumes: firstOperand,
  applyToEach(target, { op, peel_front }, { rewriter }) {
    if (target.def !== For) throw wrongKind(op, target);
    const parts = (peel_front ? peelFirstIteration : peelLastIteration)(rewriter, target);
    if (!parts) throw silenceable(op, `failed to peel the ${peel_front ? "first" : "last"} iteration`);
    return [parts.main, parts.peeled];
  },
});

export const FuseSibling = defineOp("transform.loop.fuse_sibling", {
  summary: "Fuses an `scf.for` or `scf.forall` into an independent one of the same block, with the same bounds",
  operands: { target: opHandle, source: opHandle },
  results: { fused_loop: opHandle },
  format: "$target `into` $source attr-dict `:` functional-type(operands, results)",
  consumes: ({ target, source }) => [target, source],
  applyOnce(step, script) {
    const targets = script.ops(step.target);
    const sources = script.ops(step.source);
    if (targets.length !== 1 || sources.length !== 1)
      throw definite(
        step.op,
        `requires exactly one target handle (got ${targets.length}) and exactly one source handle (got ${sources.length})`,
      );
    return [fuseSiblings(script.rewriter, targets[0], sources[0])];
  },
});

export const ForallToFor = defineOp("transform.loop.forall_to_for", {
  summary: "Turns one `scf.forall` into a nest of `scf.for`, and gives a handle to each",
  operands: { target: opHandle },
  results: { transformed: variadic(opHandle) },
  format: TARGET_FORMAT,
  consumes: firstOperand,
  applyOnce({ op, target, transformed }, script) {
    const ops = script.ops(target);
    if (ops.length !== 1) throw silenceable(op, "expected a single payload op");
    const loop = Forall.match(ops[0]);
    const note = noteAt(ops[0], "payload op");
    if (!loop || !hasExactBounds(loop)) throw silenceable(op, "expected the payload to be scf.forall", note);
    const count = forallDimensions(loop).length;
    if (transformed.length !== count)
      throw silenceable(
        op,
        `op expects as many results (${transformed.length}) as payload has induction variables (${count})`,
        note,
      );
    return script.rewriter.applyAndGet("forall-to-for", loop.op, (b) => forallToLoops(b, loop));
  },
});

export const HoistSubsets = defineOp("transform.loop.hoist_loop_invariant_subsets", {
  summary: "Carries through each loop the parts of tensors that it only takes out and puts back",
  operands: { target: opHandle },
  format: TYPED_TARGET,
  applyToEach(target, { op }, script) {
    if (!target.ask("loop")) throw wrongKind(op, target);
    hoistSubsetsOf(script.rewriter, target, (old, by) => script.follow(old, by));
  },
});

export const PromoteIfOneIteration = defineOp("transform.loop.promote_if_one_iteration", {
  summary: "Replaces each loop that runs exactly once by its body",
  operands: { target: opHandle },
  format: TYPED_TARGET,
  consumes: firstOperand,
  applyToEach(target, { op }, { rewriter }) {
    if (!target.ask("loop")) throw wrongKind(op, target);
    const change = inlineSingleIteration(target);
    if (change) rewriter.apply("promote-single-iteration", target, change);
  },
});

/** loop that runs once -> its body */
function inlineSingleIteration(op: Operation): Change | undefined {
  const loop = For.match(op);
  if (loop && forTripCount(op) === 1n)
    return (b) => op.replaceWith(inlineBody(loop.region.body, b, [loop.lowerBound, ...loop.initArgs]));
  const forall = Forall.match(op);
  const dimensions = forall && hasExactBounds(forall) ? forallDimensions(forall) : undefined;
  if (forall && dimensions?.every(runsOnce))
    return (b) =>
      op.replaceWith(
        inlineIteration(
          b,
          forall,
          dimensions.map(({ lower }) => indexValue(b, lower)),
          forall.outputs,
        ),
      );
  const counted = affine.For.match(op);
  const first =
    counted && affine.constantTripCount(counted) === 1n ? affine.constantBound(counted.lowerBoundMap) : undefined;
  if (!counted || first === undefined) return undefined;
  return (b) => op.replaceWith(inlineBody(counted.region.body, b, [indexValue(b, first), ...counted.inits]));
}
