import type { Location } from "./location.ts";
import type { Operation } from "./operation.ts";

export interface Note {
  readonly message: string;
  /** The diagnostic's own, if left out. */
  readonly location?: Location;
}

export interface Diagnostic {
  readonly severity: "error" | "warning" | "remark";
  readonly location: Location;
  readonly message: string;
  /** Shown as "see current operation". */
  readonly op?: Operation;
  readonly notes: readonly Note[];
}

export function errorAt(location: Location, message: string, ...notes: Note[]): Diagnostic {
  return { severity: "error", location, message, notes };
}

/** An error at `op`, in exactly these words. */
export function plainError(op: Operation, message: string, ...notes: Note[]): Diagnostic {
  return { severity: "error", location: op.location, message, op, notes };
}

/** An error at `op` that begins with "'name' op". */
export function opError(op: Operation, message: string, ...notes: Note[]): Diagnostic {
  return plainError(op, `'${op.name}' op ${message}`, ...notes);
}

/** A fault in the user's input, as opposed to a bug in Tessera. `formatDiagnostic` gives the full text. */
export class DiagnosticError extends Error {
  override readonly name: string = "DiagnosticError";

  constructor(readonly diagnostic: Diagnostic) {
    const at = diagnostic.location.position;
    super(at ? `${at.file}:${at.line}:${at.column}: ${diagnostic.message}` : diagnostic.message);
  }
}

/** What a verifier returns. A string is short for `opError(op, string)`; anything falsy means that the op is valid. */
export type Verdict = Diagnostic | string | undefined | false;

export function toDiagnostic(op: Operation, verdict: Verdict): Diagnostic | undefined {
  if (!verdict) return undefined;
  return typeof verdict === "string" ? opError(op, verdict) : verdict;
}
