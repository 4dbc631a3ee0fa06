import type { Operation } from "../dialects/kit.ts";
import { StructuredOpDef } from "../dialects/linalg/structured-def.ts";

/** The body of a named linalg op follows from its name, and its verifier may insist on that. */
export function isInImpliedBody({ parentOp }: Operation): boolean {
  return parentOp?.def instanceof StructuredOpDef && parentOp.def.own.impliedBody !== undefined;
}
