import { applyGreedily, definePass, type Rule, ruleForAny } from "../../dialects/kit.ts";
import { Generic, generalize, isStructuredDef } from "../../dialects/linalg/ops.ts";
import { cleanups } from "./cleanups.ts";

/** matmul(a, b) -> generic(a, b), and likewise for every other structured op */
export const generalizeNamedOp: Rule = ruleForAny(
  "linalg-generalize",
  (def) => isStructuredDef(def) && def !== Generic,
  {
    match: (op) => op.ask("structured"),
    build: (nest, b) => generalize(b, nest).results,
  },
);

export const generalizeNamedOps = definePass({
  name: "linalg-generalize-named-ops",
  summary: "Writes every structured op as a linalg.generic",
  requires: ["linalg"],
  run(op, rewriter) {
    applyGreedily(rewriter, op, [...cleanups(rewriter.context), generalizeNamedOp], { topDown: false });
  },
});
