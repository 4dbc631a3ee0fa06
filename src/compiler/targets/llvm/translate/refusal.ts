import { DiagnosticError, type Operation, opError } from "../../../../dialects/kit.ts";

export function cannotTranslate(op: Operation, reason: string): never {
  throw new DiagnosticError(opError(op, `cannot be converted to LLVM IR: ${reason}`));
}

export function refuseUnlowered(op: Operation): never {
  if (op.def.dialect === "llvm") cannotTranslate(op, "Tessera lacks this op");
  const pass = op.name === "builtin.unrealized_conversion_cast" ? "--reconcile-unrealized-casts" : "--convert-to-llvm";
  return cannotTranslate(op, `it is not in the llvm dialect: lower it first, as with 'tessera opt ${pass}'`);
}
