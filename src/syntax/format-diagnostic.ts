import type { Diagnostic, Note } from "../ir/diagnostics.ts";
import { CallSiteLocation, FusedLocation, type Location, NameLocation } from "../ir/location.ts";
import type { Operation } from "../ir/operation.ts";
import { print } from "./print.ts";

const MAX_CALLERS = 10;
const MAX_OP_LINES = 40;
const TAB_WIDTH = 8;

function callSiteIn(location: Location): CallSiteLocation | undefined {
  if (location instanceof NameLocation) return callSiteIn(location.child);
  if (location instanceof FusedLocation) return location.parts.map(callSiteIn).find(Boolean);
  return location instanceof CallSiteLocation ? location : undefined;
}

function expandTabs(text: string): string {
  return text.split("\t").reduce((left, right) => left + " ".repeat(TAB_WIDTH - (left.length % TAB_WIDTH)) + right);
}

/** Control characters would garble a terminal, so they are shown as their pictures, such as ␛. */
function printable(line: string): string {
  return expandTabs(line).replace(/\p{Cc}/gu, (char) =>
    char < " " ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : "�",
  );
}

function formatEntry(severity: string, location: Location, message: string, showSource: boolean): string {
  const at = location.position;
  if (!at) return `<unknown>:0: ${severity}: ${location instanceof NameLocation ? `${location}: ` : ""}${message}\n`;
  const excerpt = showSource ? at.source?.excerpt(at.line, at.column) : undefined;
  const heading = `${at.file}:${at.line}:${at.column}: ${severity}: ${message}\n`;
  return excerpt
    ? `${heading}${printable(excerpt.text)}\n${" ".repeat(expandTabs(excerpt.before).length)}^\n`
    : heading;
}

/** An op as a diagnostic shows it: in the generic form, which even an invalid op has, and cut short if it is long. */
export function describeOp(op: Operation): string {
  const lines = print(op, { generic: true, localScope: true, elideElementsAbove: 16 }).split("\n");
  if (lines.length === 1) return lines[0];
  if (lines.length > MAX_OP_LINES) lines.splice(MAX_OP_LINES - 2, lines.length - MAX_OP_LINES + 1, "  ...");
  return `\n${lines.join("\n")}`;
}

/** A diagnostic's notes, after one that shows its op. */
export function allNotes({ op, notes }: Diagnostic): readonly Note[] {
  return op ? [{ message: `see current operation: ${describeOp(op)}` }, ...notes] : notes;
}

/** The full text of a diagnostic, as MLIR words it: source line, caret, callers, the op and notes. */
export function formatDiagnostic(diagnostic: Diagnostic): string {
  const { severity, location, message } = diagnostic;
  let text = formatEntry(severity, location, message, true);
  let site = callSiteIn(location);
  for (let depth = 0; site && depth < MAX_CALLERS; depth++, site = callSiteIn(site.caller))
    if (site.caller.position) text += formatEntry("note", site.caller, "called from", true);
  let previous = location;
  for (const { message: noteMessage, location: at = location } of allNotes(diagnostic)) {
    text += formatEntry("note", at, noteMessage, at !== previous);
    previous = at;
  }
  return text;
}
