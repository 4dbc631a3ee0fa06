import { structuredPatch } from "diff";
import { withNewNames } from "../trace/renaming.ts";
import { describeCounterexample } from "../values/report.ts";
import { counted } from "../values/spell.ts";
import type { Step } from "./history.ts";
import type { Findings } from "./investigate.ts";
import type { Fault, Verdict } from "./search.ts";

const MAX_DIFF_LINES = 40;
const MAX_LINE_LENGTH = 160;
/** A diff takes quadratic time, and one that takes longer says nothing at a glance. */
const DIFF_TIMEOUT_MS = 5000;
const MAX_SUSPECTS = 8;

const shortened = (line: string): string =>
  line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}...` : line;

/** Such as `#12 cse, on func.func @main`. */
export function describeStep({ number, pass, nesting, symbol }: Step): string {
  const place = nesting.length > 0 ? `, on ${nesting.at(-1)}${symbol === undefined ? "" : ` @${symbol}`}` : "";
  return `#${number} ${pass.argument ?? pass.title}${place}`;
}

export function describeFault(fault: Fault): string {
  if (fault.kind === "invalid") return `error: ${fault.message}`;
  return describeCounterexample(fault.counterexample, ["before", fault.isCompiled ? "after, compiled" : "after"]);
}

/** The start of a diff of what the step did, without the lines that are only renumbered. */
export function describeChange({ before, after }: Step): string | undefined {
  const old = withNewNames(before.lines, after.lines, DIFF_TIMEOUT_MS);
  const options = { context: 1, timeout: DIFF_TIMEOUT_MS };
  const patch = old && structuredPatch("", "", `${old.join("\n")}\n`, String(after), "", "", options);
  const lines = patch?.hunks.flatMap((hunk, i) => (i > 0 ? ["...", ...hunk.lines] : hunk.lines)) ?? [];
  if (lines.length === 0) return undefined;
  const shown = lines.slice(0, MAX_DIFF_LINES).map(shortened);
  const rest = lines.length > shown.length ? [`... and ${counted(lines.length - shown.length, "more line")}`] : [];
  return ["What it changed:", ...shown, ...rest].join("\n");
}

export function describeSuspects(suspects: readonly Step[]): string[] {
  const rest = suspects.length - MAX_SUSPECTS;
  return [...suspects.slice(0, MAX_SUSPECTS).map(describeStep), ...(rest > 0 ? [`and ${rest} more`] : [])].map(
    (line) => `  ${line}`,
  );
}

/** How many versions were tested, and why the others that were looked at were not. */
export function describeCoverage({ verdicts, unjudged, obstacle }: Findings, strayCount: number): string {
  const reasons = new Map<string, number>();
  const count = (reason: string, times: number): void => {
    if (times > 0) reasons.set(reason, (reasons.get(reason) ?? 0) + times);
  };
  const isTested = (verdict: Verdict): boolean => verdict.kind !== "untested";
  for (const verdict of verdicts.values()) if (verdict.kind === "untested") count(verdict.reason, 1);
  count("it comes before the first version that Tessera can run", unjudged.length);
  count("it is of an op outside the module, or that no earlier dump holds", strayCount);
  const tested = counted([...verdicts.values()].filter(isTested).length, "dump");
  return [
    ...(obstacle ? [`No values were compared, because the first version cannot be run: ${obstacle}`] : []),
    `Tested ${tested}.${reasons.size > 0 ? " These could not be tested:" : ""}`,
    ...[...reasons].sort((a, b) => b[1] - a[1]).map(([reason, times]) => `  ${times}: ${shortened(reason)}`),
  ].join("\n");
}
