import { producer, type Rule, rule } from "../kit.ts";
import { DivF, MulF, NegF } from "./ops.ts";

/** -x * -y -> x * y, and -x / -y -> x / y */
const cancelNegations = rule("cancel-negations", [MulF, DivF], {
  match(op) {
    const [lhs, rhs] = [producer(op.lhs, NegF)?.operand, producer(op.rhs, NegF)?.operand];
    return lhs && rhs?.type === lhs.type && { lhs, rhs };
  },
  build: (operands, b, { op, fastmath, result }) =>
    b.create(MulF.match(op) ? MulF : DivF, { ...operands, fastmath, result: result.type }),
});

export const floatRules: readonly Rule[] = [cancelNegations];
