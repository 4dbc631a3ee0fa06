import type { Operation } from "../ir/operation.ts";
import type { Value } from "../ir/value.ts";
import type { Change } from "./rule.ts";

const isConstant = (value: Value): boolean => value.definingOp?.has("constant") === true;

/** Moves the constant operands of a commutative op last, so that no rule needs a commuted copy. */
export function commuteChange(op: Operation): Change | undefined {
  if (!op.has("commutative")) return undefined;
  if (!op.uses.some(({ value }, i) => i > 0 && !isConstant(value) && isConstant(op.operand(i - 1)))) return undefined;
  const sorted = op.operands.sort((a, b) => Number(isConstant(a)) - Number(isConstant(b)));
  return () => {
    for (const use of op.uses) use.set(sorted[use.index]);
  };
}
