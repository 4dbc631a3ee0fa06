import { counted } from "../values/spell.ts";
import { countRules, describeCounts, type Trace, type TracedDecision, type TracedRewrite } from "./trace.ts";

const MAX_LISTED = 10;

/** Each line of each op, behind `mark`. */
function marked(mark: string, ops: readonly string[]): string[] {
  const more = ops.length > MAX_LISTED ? [`... and ${counted(ops.length - MAX_LISTED, "more op")}`] : [];
  return [...ops.slice(0, MAX_LISTED), ...more].flatMap((op) => op.split("\n")).map((line) => `  ${mark} ${line}`);
}

/** The lines of a rewrite's diff: `-` is gone, `+` is new, `~` has moved, and `%a -> %b` says where the uses of `%a` went. */
export function formatDiff({ context, before, after, moved, replaced }: TracedRewrite): string[] {
  const pairs = replaced.slice(0, MAX_LISTED).map(([from, to]) => `${from} -> ${to}`);
  if (replaced.length > MAX_LISTED) pairs.push("...");
  return [
    ...marked(" ", context),
    ...marked("-", before),
    ...marked("+", after),
    ...marked("~", moved),
    ...marked("=", pairs.length > 0 ? [pairs.join(", ")] : []),
  ];
}

export function formatDecision({ summary, reason, otherwise }: TracedDecision): string[] {
  return [`  does:      ${summary}`, `  because:   ${reason}`, `  otherwise: ${otherwise}`];
}

/** Such as `in @main at a.mlir:3:8`. */
export function placeOf({ symbol, location }: TracedRewrite): string {
  return [symbol !== undefined && `in @${symbol}`, location && `at ${location}`].filter(Boolean).join(" ");
}

function formatRewrite(rewrite: TracedRewrite): string {
  const { number, rule, isInvalid, decision } = rewrite;
  const title = `${number ? `#${number} ` : ""}${rule}${isInvalid ? " (invalid, and undone)" : ""}`;
  const lines = [...formatDiff(rewrite), ...(decision ? formatDecision(decision) : [])];
  return `${[`${title}  ${placeOf(rewrite)}`.trimEnd(), ...lines].join("\n")}\n\n`;
}

/** A table of how often each rule applied. */
function formatCounts({ passes }: Trace): string {
  const counts = countRules(passes);
  const width = String(counts[0]?.[1]).length + 2;
  const rows = counts.map(([rule, count]) => `${String(count).padStart(width)}  ${rule}\n`);
  return `=== ${describeCounts(passes)} by ${counted(counts.length, "rule")}\n${rows.join("")}`;
}

/** The trace as text, in pieces. Passes with nothing to show are left out. */
export function* formatTrace(trace: Trace): Generator<string> {
  for (const pass of trace.passes) {
    if (pass.rewrites.length === 0 && !pass.hasFailed) continue;
    const outcome = `${pass.hasFailed ? "failed after " : ""}${describeCounts([pass])}`;
    yield `=== ${pass.name} on ${pass.target}: ${outcome}\n\n`;
    for (const rewrite of pass.rewrites) yield formatRewrite(rewrite);
  }
  yield formatCounts(trace);
}
