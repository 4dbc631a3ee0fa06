import { Reduction } from "../../dialects/vector/ops.ts";
import { type Data, NoSemantics, type Scalar, ShapedData } from "../../ir/data.ts";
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

const GIVE_EITHER_ZERO = ["arith.maxnumf", "arith.minnumf"];

const lanesOf = (data: Data): (Data | Scalar)[] => (data instanceof ShapedData ? Array.from(data.elements) : [data]);

/** A structured op's sum may be split into parts that start from +0, which shows where it adds nothing to -0. */
export const refuseEmptySumsOfNegativeZero: Probe = {
  op(op, evaluate): Evaluator {
    if (!op.ask("structured")?.iteratorTypes.includes("reduction")) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      const results = evaluate(operands, machine);
      const isEmpty = operands.some((operand) => operand instanceof ShapedData && operand.shape.includes(0));
      if (isEmpty && Array.isArray(results) && results.flatMap(lanesOf).some((lane) => Object.is(lane, -0)))
        throw new NoSemantics("adds no terms to a negative zero, which leaves the sign open");
      return results;
    };
  },
};

/** Of -0 and +0, `maxnumf` and `minnumf` may give either, so such a run says nothing. */
export const refuseTiedZeros: Probe = {
  op(op, evaluate): Evaluator {
    if (!GIVE_EITHER_ZERO.includes(op.name)) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      const [lhs, rhs] = operands.map(lanesOf);
      if (lhs.some((lane, i) => lane === 0 && rhs[i] === 0 && !Object.is(lane, rhs[i])))
        throw new NoSemantics("chooses between -0 and +0, which leaves the sign open");
      return evaluate(operands, machine);
    };
  },
};
