import { diffArrays, structuredPatch } from "diff";
import { formatDiff } from "../../tools/trace/format.ts";
import type { TracedPass, TracedRewrite } from "../../tools/trace/trace.ts";

/** `mark` is one of `formatDiff`'s, or `@` for the heading of a hunk. */
export interface DiffLine {
  readonly mark: string;
  readonly text: string;
}

const DIFF_TIMEOUT_MS = 50;
const CONTEXT_LINES = 2;
const NAMES = /%[\w$.-]+/g;
/** Results come before an `=`, and block arguments touch their `:`. */
const DEFINED_NAMES = /%[\w$.-]+(?=(?::\d+)?(?:, %[\w$.-]+)* = |: )/g;

const namesIn = (line: string, pattern: RegExp): string[] => line.match(pattern) ?? [];

/**
 * The printer numbers values afresh, so one erased op changes every later line. This gives the old lines, with those
 * that differ only by that renaming as they are now. Nothing if it takes too long.
 */
function withNewNames(old: readonly string[], fresh: readonly string[]): string[] | undefined {
  const [oldShapes, freshShapes] = [old, fresh].map((lines) => lines.map((line) => line.replace(NAMES, "%")));
  const runs = diffArrays(oldShapes, freshShapes, { timeout: DIFF_TIMEOUT_MS });
  if (!runs) return undefined;
  const newNames = new Map<string, string | undefined>();
  const lines: string[] = [];
  let next = 0;
  for (const { added, removed, count } of runs) {
    if (added) next += count;
    else
      for (const line of old.slice(lines.length, lines.length + count)) {
        const twin = removed ? "" : fresh[next++];
        const [defined, used] = [namesIn(twin, DEFINED_NAMES), namesIn(twin, NAMES)];
        for (const [i, name] of namesIn(line, DEFINED_NAMES).entries()) newNames.set(name, defined[i]);
        const isSame = !removed && namesIn(line, NAMES).every((name, i) => newNames.get(name) === used[i]);
        lines.push(isSame ? twin : line);
      }
  }
  return lines;
}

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
  const renamed = withNewNames(old, fresh);
  const options = { timeout: DIFF_TIMEOUT_MS, context: CONTEXT_LINES };
  const patch = renamed && structuredPatch("", "", `${renamed.join("\n")}\n`, `${fresh.join("\n")}\n`, "", "", options);
  if (!patch) return whole("Too much changed to compare lines. This is the result:", after);
  return patch.hunks.flatMap(({ oldStart, lines }) => [
    { mark: "@", text: `Line ${oldStart}` },
    ...lines.map((line) => ({ mark: line[0], text: line.slice(1) })),
  ]);
}
