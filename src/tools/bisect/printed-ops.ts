import { opensRegion } from "./log.ts";

// A log holds the syntax of dialects that Tessera may not know, so ops are found by how MLIR indents them.

/** An op with regions, or with a symbol, in printed IR. */
export interface PrintedOp {
  readonly name: string;
  readonly symbol: string | undefined;
  /** Its first line, and the one after its last. */
  readonly start: number;
  end: number;
  readonly indent: string;
  readonly parent: PrintedOp | undefined;
}

const HEAD = /^(\s*)(?:%[^=]+= )?"?([A-Za-z_][\w$.]*)/;
const CUSTOM_SYMBOL = /^\s*[\w$.]+ (?:[a-z_]+ )*@("(?:\\.|[^"\\])*"|[\w$.-]+)/;
const GENERIC_SYMBOL = /\bsym_name = ("(?:\\.|[^"\\])*")/;

const symbolIn = (line: string): string | undefined =>
  (CUSTOM_SYMBOL.exec(line) ?? GENERIC_SYMBOL.exec(line))?.[1].replace(/^"(.*)"$/, "$1");

/** Parents come first. */
export function printedOps(lines: readonly string[]): PrintedOp[] {
  const ops: PrintedOp[] = [];
  let open: PrintedOp | undefined;
  for (const [start, line] of lines.entries()) {
    if (open && line.startsWith(`${open.indent}}`)) {
      open.end = start + 1;
      if (!opensRegion(line)) open = open.parent;
      continue;
    }
    if (line === "{-#") break;
    const [, indent, written] = HEAD.exec(line) ?? [];
    if (written === undefined) continue;
    const symbol = symbolIn(line);
    if (!opensRegion(line) && symbol === undefined) continue;
    const name = written === "module" ? "builtin.module" : written;
    const op = { name, symbol, start, end: start + 1, indent, parent: open };
    ops.push(op);
    if (opensRegion(line)) open = op;
  }
  return ops;
}

/** The names of the ops from the outermost down to `op`. */
export function nestingOf(op: PrintedOp): string[] {
  return [...(op.parent ? nestingOf(op.parent) : []), op.name];
}

/** The lines of `op`, as if it stood alone. */
export function linesOf(op: PrintedOp, lines: readonly string[]): string[] {
  return lines.slice(op.start, op.end).map((line) => line.slice(op.indent.length));
}

/** From 0 to 1. */
function overlapOf(one: readonly string[], other: readonly string[]): number {
  const all = new Set([...one, ...other]).size;
  return (new Set(one).size + new Set(other).size - all) / Math.max(all, 1);
}

/** How much two ops have in common. The symbols count for more, since few passes change them. */
export function likeness(one: readonly string[], other: readonly string[]): number {
  const symbolsOf = (lines: readonly string[]): string[] => lines.flatMap((line) => line.match(/@[\w$.-]+/g) ?? []);
  const trimmed = (lines: readonly string[]): string[] => lines.map((line) => line.trim());
  return 2 * overlapOf(symbolsOf(one), symbolsOf(other)) + overlapOf(trimmed(one), trimmed(other));
}
