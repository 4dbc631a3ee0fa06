import type { Operation } from "../ir/operation.ts";
import type { Value } from "../ir/value.ts";
import type { Change } from "./rule.ts";

const isConstant = (value: Value): boolean => value.definingOp?.def.is.constant === true;

function hasConstantBeforeVariable(op: Operation): boolean {
  for (let i = 1; i < op.operandCount; i++)
    if (isConstant(op.operand(i - 1)) && !isConstant(op.operand(i))) return true;
  return false;
}

function movingConstantsLast(op: Operation): Change {
  const { operands } = op;
  const sorted = [...operands.filter((value) => !isConstant(value)), ...operands.filter(isConstant)];
  return () => {
    for (const use of op.uses) use.set(sorted[use.index]);
  };
}

/** Moves the constant operands of a commutative op last, so that no rule needs a commuted copy. */
export function commuteChange(op: Operation): Change | undefined {
  return op.def.is.commutative && hasConstantBeforeVariable(op) ? movingConstantsLast(op) : undefined;
}
