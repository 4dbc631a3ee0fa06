const [BOLD, RED, GREEN, CYAN] = [1, 31, 32, 36];
const STYLES = [
  [/^(#\d+|===) .*/gm, BOLD],
  [/^ +- .*/gm, RED],
  [/^ +\+ .*/gm, GREEN],
  [/^ +[~=] .*/gm, CYAN],
] as const;

/** Colours the diffs in `text`, if standard error is a terminal that shows colours. */
export function colorDiffs(text: string): string {
  if (!process.stderr.isTTY || !process.stderr.hasColors()) return text;
  return STYLES.reduce((styled, [lines, code]) => styled.replace(lines, `\x1b[${code}m$&\x1b[0m`), text);
}
