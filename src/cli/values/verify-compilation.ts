import type { Stage } from "../../compiler/pipeline.ts";
import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { formatGuiltyDecision, formatStageFault } from "../../tools/blame/format-stages.ts";
import { verifyCompilation } from "../../tools/blame/stages.ts";
import { firstCounterexample, functionsOf } from "../../tools/values/compare.ts";
import { describeComparison } from "../../tools/values/report.ts";
import { ExplainedError } from "../explained-error.ts";
import { writeError } from "../files.ts";
import { clearProgress, showProgress } from "../progress.ts";
import type { Compilation } from "../run/compile-source.ts";
import type { ValueFlags } from "./flags.ts";
import { valueOptionsOf } from "./options.ts";
import { reportOutcomes } from "./outcomes.ts";

/** Compiles as far as `last`, or else gives the compiled module. A changed result is an `ExplainedError`. */
export async function compileVerifying(
  { context, module, options }: Compilation,
  given: ValueFlags,
  last: Stage | undefined,
  followers: readonly Instrumentation[],
): Promise<ModuleImage | undefined> {
  const locations = new Map([...functionsOf(module)].map(([name, { location }]) => [name, location]));
  showProgress("Interpreting the input");
  const values = valueOptionsOf(given, module);
  const verified = await verifyCompilation(context, module, { ...options, last, values, followers });
  clearProgress();
  const { reports, decision, error, uninterpreted } = verified;
  const guilty = [decision?.traced.number];
  if (error && !decision) throw error;
  if (error && decision) {
    const diagnostic = error instanceof DiagnosticError ? error.diagnostic : errorAt(decision.location, String(error));
    throw new ExplainedError(diagnostic, `\n${formatGuiltyDecision(decision)}\n`, guilty);
  }
  const { comparisons } = reports[reports.length - 1];
  const found = firstCounterexample(comparisons);
  if (found) {
    const { headline, details } = formatStageFault(verified, found);
    const location = decision?.location ?? locations.get(found.function) ?? module.location;
    throw new ExplainedError(errorAt(location, headline), `\n${details}\n`, guilty);
  }
  // A stage that could not be tested leaves a gap, even if the later ones agree.
  const agreeing = new Set(comparisons.flatMap((each) => (each.outcome === "agree" ? each.function : [])));
  for (const { stage, comparisons: earlier } of reports.slice(0, -1))
    for (const comparison of earlier)
      if (comparison.outcome === "untested" && agreeing.has(comparison.function))
        writeError(`tessera: warning: after the stage '${stage}', ${describeComparison(comparison)}\n`);
  for (const name of uninterpreted)
    writeError(`tessera: note: @${name} is too long for the interpreter, and is compared with --rewrite-limit=0\n`);
  reportOutcomes(comparisons, module);
  return verified.image;
}
