import type { Operation } from "../ir/operation.ts";
import type { Value } from "../ir/value.ts";
import type { Change } from "./rule.ts";

const isConstant = (value: Value): boolean => value.definingOp?.has("constant") === true;

function hasConstantBeforeVariable({ uses }: Operation): boolean {
  for (let i = 1; i < uses.length; i++) if (isConstant(uses[i - 1].value) && !isConstant(uses[i].value)) return true;
  return false;
}

/** Moves the constant operands of a commutative op last, so that no rule needs a commuted copy. */
export function commuteChange(op: Operation): Change | undefined {
  if (!hasConstantBeforeVariable(op) || !op.has("commutative")) return undefined;
  const sorted = op.operands.sort((a, b) => Number(isConstant(a)) - Number(isConstant(b)));
  return () => {
    for (const use of op.uses) use.set(sorted[use.index]);
  };
}
