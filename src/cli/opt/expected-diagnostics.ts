import { type Diagnostic, DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import { FileLocation, type Location } from "../../ir/location.ts";
import type { Source } from "../../ir/source.ts";
import type { Part } from "./split-input.ts";

const DESIGNATOR = /expected-(error|note|remark|warning)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}\s*$/;

interface Expectation {
  readonly severity: string;
  /** Where the diagnostic must be. It has no line if its location is unknown. */
  readonly line: number | undefined;
  readonly text: string;
  readonly pattern: RegExp;
  /** Where the comment is. */
  readonly location: Location;
}

const escapeText = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** With `-re`, the parts in double braces are regular expressions. */
function patternOf(text: string, isRegex: boolean, location: Location): RegExp {
  const pieces = isRegex ? text.split(/\{\{(.*?)\}\}/) : [text];
  try {
    return new RegExp(pieces.map((piece, i) => (i % 2 ? `(?:${piece})` : escapeText(piece))).join(""));
  } catch (error) {
    throw new DiagnosticError(errorAt(location, `invalid regex: ${(error as SyntaxError).message}`));
  }
}

function expectationsIn(source: Source, { start, end }: Part): Expectation[] {
  const lines = new TextDecoder().decode(source.bytes.subarray(start, end)).split("\n");
  const matches = lines.map((line) => DESIGNATOR.exec(line));
  const firstLine = source.position(start).line;
  const distance = (from: number, target = "+0"): number => {
    const step = { above: -1, below: 1 }[target];
    if (!step) return Number(target);
    let at = from;
    while (matches[at]) at += step;
    return at - from;
  };
  return matches.flatMap((match, i) => {
    if (!match) return [];
    const [, severity, regexMark, target, text] = match;
    const location = new FileLocation({ file: source.name, line: firstLine + i, column: match.index + 1, source });
    const line = target === "unknown" ? undefined : firstLine + i + distance(i, target);
    return { severity, line, text, pattern: patternOf(text, regexMark !== undefined, location), location };
  });
}

/** An error for each way in which `emitted` differs from what the `expected-*` comments of `part` say. */
export function checkExpectations(
  source: Source,
  part: Part,
  emitted: readonly Diagnostic[],
  allowOthers: boolean,
): Diagnostic[] {
  const expectations = expectationsIn(source, part);
  const unmet = new Set(expectations);
  const faults: Diagnostic[] = [];
  const check = (severity: string, location: Location, message: string): void => {
    const line = location.position?.line;
    const alike = expectations.filter((each) => each.line === line && each.pattern.test(message));
    const met = alike.filter((each) => each.severity === severity);
    if (met.length > 0) unmet.delete(met.find((each) => unmet.has(each)) ?? met[0]);
    else if (allowOthers) return;
    else if (alike.length === 0) faults.push(errorAt(location, `unexpected ${severity}: ${message}`));
    else
      faults.push(
        errorAt(alike[0].location, `'${severity}' diagnostic emitted when expecting a '${alike[0].severity}'`),
      );
  };
  for (const diagnostic of emitted) {
    check(diagnostic.severity, diagnostic.location, diagnostic.message);
    for (const { location = diagnostic.location, message } of diagnostic.notes) check("note", location, message);
  }
  for (const { severity, text, location } of unmet)
    faults.push(errorAt(location, `expected ${severity} "${text}" was not produced`));
  return faults;
}
