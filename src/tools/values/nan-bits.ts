import { type Data, NoSemantics, ShapedData } from "../../ir/data.ts";
import type { Evaluator } from "../../ir/evaluation.ts";
import type { Probe } from "./observe.ts";

/** The operand of each op that shows the sign or payload of a NaN. */
export const READS_NAN_BITS: ReadonlyMap<string, number> = new Map([
  ["arith.bitcast", 0],
  ["vector.bitcast", 0],
  ["tensor.bitcast", 0],
  ["math.copysign", 1],
]);

const holdsNaN = (data: Data): boolean =>
  data instanceof ShapedData ? Array.from(data.elements).includes(Number.NaN) : Number.isNaN(data);

/** The interpreter has only one NaN, so a run that looks inside one says nothing about what is right. */
export const refuseNaNBits: Probe = {
  op(op, evaluate): Evaluator {
    const position = READS_NAN_BITS.get(op.name);
    if (position === undefined) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      if (holdsNaN(operands[position]))
        throw new NoSemantics("reads the bits of a NaN, which the interpreter does not keep");
      return evaluate(operands, machine);
    };
  },
};
