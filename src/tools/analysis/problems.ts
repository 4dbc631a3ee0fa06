import type { Context } from "../../ir/context.ts";
import { type Diagnostic, DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import { type Location, SourceLocation } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { findProblem } from "../../ir/verifier.ts";
import { OpParser } from "../../syntax/op-parser.ts";
import { parseFile } from "../../syntax/parse.ts";
import { Passage, type Span } from "./passage.ts";

export interface Remark {
  readonly span: Span;
  readonly message: string;
}

/** A diagnostic as plain data, with the tokens to underline. */
export interface Problem extends Remark {
  readonly severity: Diagnostic["severity"];
  readonly notes: readonly Remark[];
}

const LONGEST_TOKEN = 200;
const FIRST_TOKEN = /^(?:"(?:\\.|[^"\\\n])*"|[%^@#!]?[\w$.-]+|\S)/u;
const LAST_TOKEN = /(?:[%^@#!]?[\w$.-]+|\S)$/u;

/** The token at `offset`. An error about what is missing is just after a token, and gets that one. */
function tokenAt(passage: Passage, offset: number): Span {
  const after = FIRST_TOKEN.exec(passage.slice({ start: offset, end: offset + LONGEST_TOKEN }));
  if (after) return { start: offset, end: offset + after[0].length };
  const before = LAST_TOKEN.exec(passage.slice({ start: offset - LONGEST_TOKEN, end: offset }));
  return { start: offset - (before?.[0].length ?? 0), end: offset };
}

function problemOf({ severity, location, message, notes }: Diagnostic, passage: Passage): Problem {
  const spanAt = (at: Location | undefined): Span | undefined =>
    at instanceof SourceLocation ? tokenAt(passage, passage.offsetOf(at.offset)) : undefined;
  const span = spanAt(location) ?? tokenAt(passage, passage.start);
  return {
    severity,
    span,
    message,
    notes: notes.map((note) => ({ span: spanAt(note.location) ?? span, message: note.message })),
  };
}

/** The verifier stops at its first fault, so each function is also verified alone. */
function verifierFaults(top: Operation): Diagnostic[] {
  const first = findProblem(top);
  if (!first) return [];
  const functions = top.regions[0]?.entry?.ops.filter(({ def }) => def.is.isolatedFromAbove) ?? [];
  const others = functions.flatMap((op) => findProblem(op) ?? []);
  return [first, ...others.filter(({ op, message }) => op !== first.op || message !== first.message)];
}

/** What an unknown op means is unknown, so only the functions without one can be verified. */
function faultsBeside(top: Operation, skipped: readonly Operation[]): Diagnostic[] {
  const tainted = new Set<Operation>();
  for (const unknown of skipped)
    for (let op: Operation | undefined = unknown; op && !tainted.has(op); op = op.parentOp) tainted.add(op);
  const functions = top.regions[0]?.entry?.ops.filter((op) => op.def.is.isolatedFromAbove && !tainted.has(op)) ?? [];
  return functions.flatMap((op) => findProblem(op) ?? []);
}

export class PassageParser extends OpParser {
  /** The ops whose syntax is unknown, if the parser goes on past such ops, and what it has to say about them. */
  readonly skipped: Operation[] = [];
  readonly setbacks: Diagnostic[] = [];

  constructor(
    context: Context,
    readonly passage: Passage,
  ) {
    super(context, passage.source);
  }

  /** Ignores `loc(...)`, so that errors point into the document. */
  protected override relocate(): void {}
}

export interface Checked {
  readonly problems: readonly Problem[];
  /** Whether the parser reached the end without an error. */
  readonly isParsed: boolean;
}

/** Parses and verifies the parser's passage. Never throws: an editor must outlive a bug in a plugin's op. */
export function check(parser: PassageParser, { verify = true } = {}): Checked {
  const { passage } = parser;
  let top: Operation | undefined;
  let faults: Diagnostic[] = [];
  try {
    top = parseFile(parser, { verify: false });
    if (verify) faults = parser.skipped.length > 0 ? faultsBeside(top, parser.skipped) : verifierFaults(top);
  } catch (error) {
    const location = parser.locationAt(top ? passage.source.start : parser.offset);
    faults = [error instanceof DiagnosticError ? error.diagnostic : errorAt(location, `internal error: ${error}`)];
  }
  return {
    problems: [...parser.setbacks, ...faults].map((fault) => problemOf(fault, passage)),
    isParsed: top !== undefined,
  };
}

/** The problems of `text` as one program, without the cost of indexing its names. */
export function findProblems(context: Context, text: string): readonly Problem[] {
  return check(new PassageParser(context, new Passage(text))).problems;
}
