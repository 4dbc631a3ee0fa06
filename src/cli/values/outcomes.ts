import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { type Comparison, firstCounterexample } from "../../tools/values/compare.ts";
import { describeComparison } from "../../tools/values/report.ts";
import { writeError } from "../files.ts";

/** Says what `--verify-values` tested, and what it could not. A counterexample is an error at `module`. */
export function reportOutcomes(comparisons: readonly Comparison[], module: Operation): void {
  const found = firstCounterexample(comparisons);
  if (found) throw new DiagnosticError(errorAt(module.location, describeComparison(found)));
  if (comparisons.length === 0)
    writeError("tessera: warning: no values were tested, because there is no function with a body\n");
  for (const comparison of comparisons)
    writeError(`tessera: ${comparison.outcome === "agree" ? "note" : "warning"}: ${describeComparison(comparison)}\n`);
}
