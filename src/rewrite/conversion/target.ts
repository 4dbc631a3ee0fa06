import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";

/** Which ops may be left when a conversion ends. An op is listed by its definition, or by the name of its dialect. */
export interface ConversionTarget {
  readonly legal?: readonly (AnyOpDef | string)[];
  readonly illegal?: readonly (AnyOpDef | string)[];
  /** Decides op by op, and comes before the lists. Giving nothing leaves it to them. */
  isLegal?(op: Operation): boolean | undefined;
}

/** Whether an op is legal, or nothing if `target` does not say. An op's own entry comes before its dialect's. */
export function legalityIn(target: ConversionTarget): (op: Operation) => boolean | undefined {
  const listed = new Map<AnyOpDef | string, boolean>();
  for (const entry of target.legal ?? []) listed.set(entry, true);
  for (const entry of target.illegal ?? []) listed.set(entry, false);
  return (op) => target.isLegal?.(op) ?? listed.get(op.def) ?? listed.get(op.def.dialect);
}
