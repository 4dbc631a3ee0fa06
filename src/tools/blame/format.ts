import { formatDiff, placeOf } from "../trace/format.ts";
import type { TracedRewrite } from "../trace/trace.ts";
import { describeCounterexample } from "../values/report.ts";
import type { Blame, RuleCode } from "./blame.ts";
import type { Reproducer } from "./reproducer.ts";

const MAX_SHOWN_LINES = 60;

/** What only the host knows. */
export interface BlameStyle {
  /** The `file:line` at which a function is written. */
  sourceOf?(code: RuleCode): string | undefined;
  /** The command that runs a pipeline on the file `%s`. */
  commandFor?(pipeline: string): string;
}

const prefixed = (prefix: string, text: string): string => text.replace(/^/gm, prefix);

/** A file that says how to run it, and what goes wrong. */
export function formatReproducer(
  { text, pipeline, counterexample }: Reproducer,
  { commandFor }: BlameStyle = {},
): string {
  const command = commandFor?.(pipeline) ?? `tessera opt %s --pass-pipeline='${pipeline}'`;
  const outcome = counterexample ? `${prefixed("// ", describeCounterexample(counterexample))}\n` : "";
  return `${prefixed("// ", `RUN: ${command}`)}\n${text}\n${outcome}`;
}

function describeRewrite(rewrite: TracedRewrite, isCycle: boolean): string {
  const { number, rule } = rewrite;
  if (number === undefined) return formatDiff(rewrite).join("\n");
  const hint = isCycle ? `by '${rule}'` : `(--rewrite-limit=${number - 1} stops before it)`;
  return [[`rewrite: #${number}`, placeOf(rewrite), hint].filter(Boolean).join(" "), ...formatDiff(rewrite)].join("\n");
}

function describeReproducer(reproducer: Reproducer | undefined, style: BlameStyle): string {
  if (!reproducer) return "reproducer: none, since the pass alone does not repeat the fault on generated inputs";
  const lines = formatReproducer(reproducer, style).trimEnd().split("\n");
  const rest = lines.splice(MAX_SHOWN_LINES).length;
  return ["reproducer:", ...lines, ...(rest > 0 ? [`// ... and ${rest} more lines`] : [])].join("\n");
}

/** What follows the blame's diagnostic: the pass, the rule, the diff and the reproducer. */
export function formatBlame(blame: Blame, style: BlameStyle = {}): string {
  const { fault, pass, target, rules, rewrites, counterexample, reproducer } = blame;
  const ruleLines = rules.map(({ name, code }) => {
    const source = code && style.sourceOf?.(code);
    return `rule:    ${name}${source ? `, written at ${source}` : ""}`;
  });
  if (rules.length === 0) ruleLines.push("rule:    none: the pass changed the IR outside 'rewriter.apply'");
  const culprit = [
    `pass:    ${pass}, on ${target}`,
    ...ruleLines,
    ...rewrites.map((each) => describeRewrite(each, fault === "cycle")),
  ];
  const sections = [
    ...(counterexample ? [describeCounterexample(counterexample)] : []),
    culprit.join("\n"),
    describeReproducer(reproducer, style),
  ];
  return `\n${sections.join("\n\n")}\n`;
}
