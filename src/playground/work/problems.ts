import { DiagnosticError, type Note } from "../../ir/diagnostics.ts";
import { SourceLocation } from "../../ir/location.ts";
import { parseProgram } from "./program.ts";

export interface Problem {
  readonly severity: "error" | "info";
  /** In the text, as JavaScript counts. */
  readonly offset: number;
  readonly message: string;
}

/** What is wrong with `text`, followed by the notes that explain it. */
export async function findProblems(text: string): Promise<Problem[]> {
  const failure = await parseProgram({ name: "", content: text }).catch((error: unknown) => error);
  if (!(failure instanceof DiagnosticError)) return [];
  const { diagnostic } = failure;
  const problem = (severity: Problem["severity"], { message, location = diagnostic.location }: Note): Problem => {
    const before = location instanceof SourceLocation ? location.source.bytes.subarray(0, location.offset) : undefined;
    return { severity, message, offset: new TextDecoder().decode(before).length };
  };
  return [problem("error", diagnostic), ...diagnostic.notes.map((note) => problem("info", note))];
}
