import {
  type Data,
  type ElementEvaluator,
  type Evaluator,
  elementOf,
  FloatType,
  f32,
  mapElements,
  poison,
  type Scalar,
  type Value,
} from "../../dialects/kit.ts";
import type { Probe } from "../values/observe.ts";

/** The ops that a shader does on the bits of a float. */
const KEEPS_SUBNORMALS = /^(arith\.(select|bitcast|cmpf|negf|maximumf|minimumf)|math\.(absf|copysign))$/;
const SMALLEST_NORMAL = 2 ** (1 - f32.format.bias);

function isSubnormal(value: Scalar, { type }: Value): boolean {
  const element = elementOf(type);
  const size = typeof value === "number" && element instanceof FloatType && element.width <= 32 ? Math.abs(value) : 0;
  return size > 0 && size < SMALLEST_NORMAL;
}

/** A GPU may take a subnormal `f32` for zero, so nothing can be said of arithmetic that meets one. */
export const subnormalsUnknown: Probe = {
  // A softmax is evaluated whole, and its small weights may be subnormal.
  op(op, evaluate): Evaluator {
    if (op.name !== "linalg.softmax" || op.resultCount === 0) return evaluate;
    const known = (weight: Scalar): Scalar => (isSubnormal(weight, op.result) ? poison : weight);
    return (operands, machine): ReturnType<Evaluator> => {
      const [weights] = evaluate(operands, machine) as Data[];
      return mapElements([weights], 1, ([weight]) => [known(weight)]);
    };
  },
  element(op, evaluate): ElementEvaluator {
    if (KEEPS_SUBNORMALS.test(op.name)) return evaluate;
    return (operands): ReturnType<ElementEvaluator> => {
      const isMet = operands.some((value, i) => isSubnormal(value, op.operand(i)));
      return evaluate(operands).map((value, i) => (isMet || isSubnormal(value, op.resultAt(i)) ? poison : value));
    };
  },
};
