import { type Diagnostic, DiagnosticError } from "../ir/diagnostics.ts";

/** An error, and the text that explains it. */
export interface Explained {
  readonly diagnostic: Diagnostic;
  readonly details: string;
  /** The numbers of the rewrites or decisions that are to blame. */
  readonly guilty?: readonly (number | undefined)[];
}

export class ExplainedError extends DiagnosticError implements Explained {
  constructor(
    diagnostic: Diagnostic,
    readonly details: string,
    readonly guilty: Explained["guilty"],
  ) {
    super(diagnostic);
  }
}

export const explanationOf = (error: DiagnosticError): Explained =>
  error instanceof ExplainedError ? error : { diagnostic: error.diagnostic, details: "" };
