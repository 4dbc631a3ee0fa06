import type { Operation } from "../ir/operation.ts";
import type { Rewriter } from "./rewriter.ts";
import { type Rule, RuleSet } from "./rule.ts";

/**
 * Applies `rules` to the ops inside `root`, and to the ops that they create, until none applies. Nothing is folded: a
 * fold may assume away the very faults that the compiled program has to report.
 */
export function lower(root: Operation, rewriter: Rewriter, rules: readonly Rule[]): void {
  const ruleSet = new RuleSet(rules);
  const pending: Operation[] = [];
  const enqueue = (op: Operation): void => {
    if (ruleSet.for(op.def).length > 0) pending.push(op);
  };
  root.walk(enqueue);
  for (const op of pending)
    for (const rule of ruleSet.for(op.def)) {
      const change = op.isErased ? undefined : rule.attempt(op);
      if (change) for (const placed of new Set(rewriter.apply(rule.name, op, change)?.placedOps)) enqueue(placed);
    }
}
