import { structuredPatch } from "diff";
import { formatDiff } from "../../tools/trace/format.ts";
import { withNewNames } from "../../tools/trace/renaming.ts";
import type { TracedPass, TracedRewrite } from "../../tools/trace/trace.ts";

/** `mark` is one of `formatDiff`'s, or `@` for the heading of a hunk. */
export interface DiffLine {
  readonly mark: string;
  readonly text: string;
}

const DIFF_TIMEOUT_MS = 50;
const CONTEXT_LINES = 2;

export function linesOfRewrite(rewrite: TracedRewrite): DiffLine[] {
  return formatDiff(rewrite).map((line) => ({ mark: line[2], text: line.slice(4) }));
}

export function linesOfPass({ before = "", after }: TracedPass): DiffLine[] {
  const whole = (heading: string, text: string): DiffLine[] => [
    { mark: "@", text: heading },
    ...text
      .trimEnd()
      .split("\n")
      .map((line) => ({ mark: " ", text: line })),
  ];
  if (after === undefined) return whole("The pass failed on this:", before);
  if (after === before) return whole("Nothing changed in this:", before);
  const [old, fresh] = [before, after].map((text) => text.trimEnd().split("\n"));
  const renamed = withNewNames(old, fresh, DIFF_TIMEOUT_MS);
  const options = { timeout: DIFF_TIMEOUT_MS, context: CONTEXT_LINES };
  const patch = renamed && structuredPatch("", "", `${renamed.join("\n")}\n`, `${fresh.join("\n")}\n`, "", "", options);
  if (!patch) return whole("Too much changed to compare lines. This is the result:", after);
  return patch.hunks.flatMap(({ oldStart, lines }) => [
    { mark: "@", text: `Line ${oldStart}` },
    ...lines.map((line) => ({ mark: line[0], text: line.slice(1) })),
  ]);
}
