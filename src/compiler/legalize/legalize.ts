import type { Operation, Rewriter } from "../../dialects/kit.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { lower } from "../../rewrite/lower.ts";
import { functionsOf } from "../functions.ts";
import type { Target } from "../target.ts";
import { convertClamped } from "./clamped-conversions.ts";
import { expansionRules } from "./expansions.ts";
import { HALF_EXPANSIONS } from "./halves.ts";
import { widenNumbers } from "./widening.ts";

/** Leaves only the scalar types and ops that every target has, and those whose rules this one keeps back. */
export function legalize(module: Operation, rewriter: Rewriter, target: Target): void {
  const rules = expansionRules.filter(({ name }) => !target.device?.keptExpansions.includes(name));
  for (const fn of functionsOf(module)) {
    widenNumbers(fn);
    if (!target.convertsHalves) for (const rule of HALF_EXPANSIONS) lower(fn, rewriter, [rule]);
    lower(fn, rewriter, [convertClamped, ...rules]);
    eraseDeadOps(fn.regions[0].body);
  }
}
