import type { Counterexample } from "../values/compare.ts";
import { describeCounterexample, describeDifference } from "../values/report.ts";
import type { VerifiedCompilation } from "./stages.ts";

/** A headline that names the first wrong stage or kernel, and the evidence. `found` is in the last report. */
export function formatStageFault({ reports, kernel }: VerifiedCompilation, found: Counterexample): string {
  const { stage } = reports[reports.length - 1];
  const agreeing = reports.filter(({ comparisons }) =>
    comparisons.some((each) => each.function === found.function && each.outcome === "agree"),
  );
  const before =
    agreeing.length > 0 ? [`It still agrees after: ${agreeing.map((each) => each.stage).join(", ")}.`] : [];
  if (stage !== "code")
    return [
      `the stage '${stage}' changed what @${found.function} does`,
      describeCounterexample(found, ["source", stage]),
      [...before, `--compile-to=${stage} prints the wrong IR.`].join(" "),
    ].join("\n\n");
  const labels = ["interpreted", "compiled"] as const;
  const culprit = kernel ? `the kernel @${kernel.kernel}` : `@${found.function}`;
  const origin = kernel?.location ? `, from ${kernel.location}` : "";
  return [
    `the compiled code of ${culprit} disagrees with the interpreter`,
    describeCounterexample(found, labels),
    kernel
      ? describeDifference(`@${kernel.kernel} (launch #${kernel.launch}${origin})`, kernel.difference, labels)
      : "Every kernel agrees, so the fault is in the code between them.",
    [...before, "--compile-to=schedule prints the IR that the code was made from."].join(" "),
  ].join("\n\n");
}
