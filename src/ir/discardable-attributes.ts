import type { Attribute } from "./attributes.ts";
import { type Diagnostic, toDiagnostic, type Verdict } from "./diagnostics.ts";
import type { Operation } from "./operation.ts";

type AttributeCheck = (op: Operation, value: Attribute) => Verdict;

const checks = new Map<string, AttributeCheck>();

/** Gives a dialect's attribute, such as `shape.lib`, a check that a full verification runs on any op that carries it. */
export function defineDiscardableAttribute(name: string, verify: AttributeCheck): void {
  checks.set(name, verify);
}

export function verifyDiscardableAttributes(op: Operation): Diagnostic | undefined {
  const { entries } = op.attributes;
  for (let i = 0; i < entries.length; i++) {
    const [name, value] = entries[i];
    const problem = toDiagnostic(op, checks.get(name)?.(op, value));
    if (problem) return problem;
  }
  return undefined;
}
