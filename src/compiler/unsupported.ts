import { DiagnosticError, type Operation, opError } from "../dialects/kit.ts";

/** Stops compiling with an error at `op`. */
export function cannotCompile(op: Operation, reason?: string): never {
  throw new DiagnosticError(opError(op, `cannot be compiled${reason ? `: ${reason}` : ""}`));
}
