import { Reduction } from "../../dialects/vector/ops.ts";
import { NoSemantics } from "../../ir/data.ts";
import type { Evaluator } from "../../ir/evaluation.ts";
import type { Probe } from "./observe.ts";

/**
 * MLIR leaves open whether a `vector.reduction <add>` with no accumulator starts from its first lane, as its folds do,
 * or from +0, as its lowering does. They differ only on lanes that are all -0, so such a run says nothing.
 */
export const refuseNegativeZeroSums: Probe = {
  op(op, evaluate): Evaluator {
    const reduction = Reduction.match(op);
    if (reduction?.kind !== "add" || reduction.acc) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      const results = evaluate(operands, machine);
      if (Array.isArray(results) && Object.is(results[0], -0))
        throw new NoSemantics("adds up negative zeros with no accumulator, which leaves the sign open");
      return results;
    };
  },
};
