import { Max, Min } from "../../dialects/affine/apply-ops.ts";
import { definePass, type Operation, type Rule, ruleForAny, type Value } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { For } from "../../dialects/scf/ops.ts";
import { destinationOf } from "../../dialects/shared/result-shapes.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { applyPatterns } from "../patterns.ts";
import { decideExtremum, inlineConstantChoices } from "./extrema.ts";

/** min(a, b) -> a, if the bounds of the loops around it show that a <= b; and the same for max */
const extremumInLoop = ruleForAny("decide-extremum-in-loop", [Min, Max], {
  match: (op) => decideExtremum(op, new ValueBounds()),
  rewrite: (change, b) => change(b),
});

/** The init of the carried value at `position`, if every iteration keeps its sizes. */
export function initOfSameShape(op: Operation | undefined, position: number): Value | undefined {
  const loop = For.match(op);
  if (!loop) return undefined;
  const { body } = loop.region;
  const carried = body.arguments[position + 1];
  let value: Value | undefined = body.terminator.operand(position);
  while (value && value !== carried && value.block === body)
    value = destinationOf(value) ?? initOfSameShape(value.definingOp, value.index);
  return value === carried ? loop.initArgs[position] : undefined;
}

/** dim(a carried value or result of a loop that keeps its sizes) -> dim(its init) */
const dimOfCarried = ruleForAny("dim-of-carried-value", [tensor.Dim, memref.Dim], {
  match(op) {
    const { definingOp, block, index } = op.operand(0);
    return definingOp ? initOfSameShape(definingOp, index) : index > 0 && initOfSameShape(block?.parentOp, index - 1);
  },
  rewrite: (init, _, op) => op.setOperand(0, init),
});

export const loopCanonicalizationRules: readonly Rule[] = [inlineConstantChoices, extremumInLoop, dimOfCarried];

export const forLoopCanonicalization = definePass({
  name: "scf-for-loop-canonicalization",
  summary: "Simplifies `affine.min`, `affine.max` and sizes with what the loops around them imply",
  requires: ["affine", "arith"],
  run: (root, rewriter) => applyPatterns(rewriter, root, loopCanonicalizationRules),
});
