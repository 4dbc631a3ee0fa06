import { loweringRules } from "../dialects/affine/lowering.ts";
import { DiagnosticError, definePass, type Operation, plainError, RuleSet } from "../dialects/kit.ts";

const rules = new RuleSet(loweringRules);

export const lowerAffine = definePass({
  name: "lower-affine",
  summary: "Replaces affine ops by ops of arith, memref, scf and vector",
  requires: ["arith", "memref", "scf", "vector"],
  run(root, rewriter) {
    const ops: Operation[] = [];
    root.walkPostOrder((op) => {
      if (op !== root && rules.for(op.def).length > 0) ops.push(op);
    });
    for (const op of ops) {
      const [rule] = rules.for(op.def);
      const change = rule.attempt(op);
      if (!change) throw new DiagnosticError(plainError(op, `failed to legalize operation '${op.name}'`));
      rewriter.apply(rule.name, op, change);
    }
  },
});
