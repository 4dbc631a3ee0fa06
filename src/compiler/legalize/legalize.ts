import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { lower } from "../../rewrite/lower.ts";
import { functionsOf } from "../functions.ts";
import { expansionRules } from "./expansions.ts";
import { widenNumbers } from "./widening.ts";

/** Leaves only the scalar types and ops that every target has, and those whose rules are `kept` back. */
export function legalize(module: Operation, rewriter: Rewriter, kept: readonly string[] = []): void {
  const rules = expansionRules.filter(({ name }) => !kept.includes(name));
  for (const fn of functionsOf(module)) {
    widenNumbers(fn);
    lower(fn, rewriter, rules);
    eraseDeadOps(fn.regions[0].body);
  }
}
