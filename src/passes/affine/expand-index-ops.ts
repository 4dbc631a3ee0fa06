import { loweringRules } from "../../dialects/affine/lowering.ts";
import { DelinearizeIndex, LinearizeIndex } from "../../dialects/affine/ops.ts";
import { opsBehindSubscripts } from "../../dialects/affine/subscripts.ts";
import { definePass, type Rule, RuleSet } from "../../dialects/kit.ts";
import { applyPatterns } from "../patterns.ts";

const lowerings = new RuleSet(loweringRules);

const rules = [...lowerings.for(DelinearizeIndex), ...lowerings.for(LinearizeIndex)];

export const affineExpandIndexOps = definePass({
  name: "affine-expand-index-ops",
  summary: "Replaces `affine.linearize_index` and `affine.delinearize_index` by ops of arith",
  requires: ["arith"],
  run(root, rewriter) {
    const kept = opsBehindSubscripts(root);
    const sparing = (rule: Rule): Rule => ({ ...rule, attempt: (op) => (kept.has(op) ? undefined : rule.attempt(op)) });
    applyPatterns(rewriter, root, rules.map(sparing));
  },
});
