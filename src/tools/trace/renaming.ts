import { diffArrays } from "diff";

const NAMES = /%[\w$.-]+/g;
/** Results come before an `=`, and block arguments touch their `:`. */
const DEFINED_NAMES = /%[\w$.-]+(?=(?::\d+)?(?:, %[\w$.-]+)* = |: )/g;

const namesIn = (line: string, pattern: RegExp): string[] => line.match(pattern) ?? [];

/**
 * The printer numbers values afresh, so one erased op changes every later line. This gives the old lines, with those
 * that differ only by that renaming as they are now. Nothing if it takes too long.
 */
export function withNewNames(
  old: readonly string[],
  fresh: readonly string[],
  timeoutMs: number,
): string[] | undefined {
  const [oldShapes, freshShapes] = [old, fresh].map((lines) => lines.map((line) => line.replace(NAMES, "%")));
  const runs = diffArrays(oldShapes, freshShapes, { timeout: timeoutMs });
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
