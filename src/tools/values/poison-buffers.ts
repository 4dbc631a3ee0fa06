import { Return } from "../../dialects/func/ops.ts";
import { anyMemRef, type Evaluator, NoSemantics, poison } from "../../dialects/kit.ts";
import type { Probe } from "./observe.ts";

/** Several calling conventions copy a buffer that is returned, so a run that returns a poison one says nothing. */
export const refusePoisonBuffers: Probe = {
  op(op, evaluate): Evaluator {
    const buffers = op.def === Return ? op.operands.flatMap(({ type }, i) => (anyMemRef.test(type) ? i : [])) : [];
    if (buffers.length === 0) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      if (buffers.some((i) => operands[i] === poison)) throw new NoSemantics("returns a poison buffer");
      return evaluate(operands, machine);
    };
  },
};
