import type { Stage } from "../../compiler/pipeline.ts";
import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { formatStageFault } from "../../tools/blame/format-stages.ts";
import { verifyCompilation } from "../../tools/blame/stages.ts";
import { firstCounterexample, functionsOf } from "../../tools/values/compare.ts";
import { describeComparison } from "../../tools/values/report.ts";
import { writeError } from "../files.ts";
import { clearProgress, showProgress } from "../progress.ts";
import type { Compilation } from "../run/compile-source.ts";
import type { ValueFlags } from "./flags.ts";
import { valueOptionsOf } from "./options.ts";
import { reportOutcomes } from "./outcomes.ts";

/** Compiles as far as `last`, or else gives the compiled module. A changed result is an error. */
export async function compileVerifying(
  { context, module, options }: Compilation,
  given: ValueFlags,
  last: Stage | undefined,
): Promise<ModuleImage | undefined> {
  const locations = new Map([...functionsOf(module)].map(([name, { location }]) => [name, location]));
  showProgress("Interpreting the input");
  const verified = await verifyCompilation(context, module, {
    ...options,
    last,
    values: valueOptionsOf(given, module),
  });
  clearProgress();
  const { comparisons } = verified.reports[verified.reports.length - 1];
  const found = firstCounterexample(comparisons);
  if (found)
    throw new DiagnosticError(
      errorAt(locations.get(found.function) ?? module.location, formatStageFault(verified, found)),
    );
  // A stage that could not be tested leaves a gap, even if the later ones agree.
  for (const { stage, comparisons: earlier } of verified.reports.slice(0, -1))
    for (const [i, comparison] of earlier.entries())
      if (comparison.outcome === "untested" && comparisons[i].outcome === "agree")
        writeError(`tessera: warning: after the stage '${stage}', ${describeComparison(comparison)}\n`);
  reportOutcomes(comparisons, module);
  return verified.image;
}
