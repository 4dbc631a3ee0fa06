import { DiagnosticError, type Operation, opError } from "../../dialects/kit.ts";

export function cannotLower(op: Operation, reason: string): never {
  throw new DiagnosticError(opError(op, `cannot be compiled: ${reason}`));
}
