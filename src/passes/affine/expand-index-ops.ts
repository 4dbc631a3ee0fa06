import { loweringRules } from "../../dialects/affine/lowering.ts";
import { DelinearizeIndex, LinearizeIndex, Yield } from "../../dialects/affine/ops.ts";
import { definePass, type Operation, type Rule, RuleSet } from "../../dialects/kit.ts";
import { applyPatterns } from "../patterns.ts";

const lowerings = new RuleSet(loweringRules);

/** Within a loop, an affine op cannot take an index that ops of arith compute. */
const feedsAffineOp = ({ results, parentOp }: Operation): boolean =>
  !parentOp?.has("affineScope") &&
  results.some(({ users }) => users.some(({ def }) => def.dialect === "affine" && def !== Yield));

const rules = [...lowerings.for(DelinearizeIndex), ...lowerings.for(LinearizeIndex)].map(
  (rule): Rule => ({ ...rule, attempt: (op) => (feedsAffineOp(op) ? undefined : rule.attempt(op)) }),
);

export const affineExpandIndexOps = definePass({
  name: "affine-expand-index-ops",
  summary: "Replaces `affine.linearize_index` and `affine.delinearize_index` by ops of arith",
  requires: ["arith"],
  run: (root, rewriter) => applyPatterns(rewriter, root, rules),
});
