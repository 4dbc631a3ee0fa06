import { required } from "../../ir/lists.ts";
import { formatDecision, placeOf } from "../trace/format.ts";
import type { Counterexample } from "../values/compare.ts";
import { describeCounterexample, describeDifference } from "../values/report.ts";
import type { GuiltyDecision } from "./decisions.ts";
import type { VerifiedCompilation } from "./stages.ts";

export function formatGuiltyDecision({ stage, traced }: GuiltyDecision): string {
  const number = required(traced.number, "number");
  const heading = ["decision:", `#${number}`, traced.rule, `in '${stage}'`, placeOf(traced)].filter(Boolean).join(" ");
  const lines = formatDecision(required(traced.decision, "decision"));
  return [heading, ...lines, `--rewrite-limit=${number - 1} stops before it, and gives a right module.`].join("\n");
}

/** A headline, and then the evidence. */
function describeFault({ reports, kernel, uninterpreted }: VerifiedCompilation, found: Counterexample): string[] {
  const { stage } = reports[reports.length - 1];
  if (uninterpreted.has(found.function))
    return [
      `the compiled code of @${found.function} disagrees with code that was made without any decision`,
      describeCounterexample(found, ["plain", "compiled"]),
      "Another order of a sum also moves results a little: --tolerance=X allows for more of that.",
    ];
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
    ];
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
  ];
}

/** A headline that names the wrong decision, or else the stage or kernel, and the evidence. `found` is in the last report. */
export function formatStageFault(
  verified: VerifiedCompilation,
  found: Counterexample,
): { headline: string; details: string } {
  const { decision, kernel } = verified;
  const [headline, evidence, ...rest] = describeFault(verified, found);
  const cause = decision
    ? formatGuiltyDecision(decision)
    : "decision: none, since it is also wrong with --rewrite-limit=0";
  return {
    headline:
      decision && !kernel ? `the decision '${decision.traced.rule}' changed what @${found.function} does` : headline,
    details: [evidence, cause, ...rest].join("\n\n"),
  };
}
