import { Clone } from "../../dialects/bufferization/ops.ts";
import { type Data, type Evaluator, MemRefData, type Operation, type Storage } from "../../dialects/kit.ts";
import { wholeOf } from "../../dialects/memref/memory.ts";
import { Alloc } from "../../dialects/memref/ops.ts";
import { Interpreter, InterpreterError } from "../../interpreter/interpreter.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { valueHolding } from "../values/shapes.ts";

const MAX_STEPS = 200_000;

class HeapWatcher extends Interpreter {
  readonly allocations = new Map<Storage, Operation>();

  protected override evaluatorOf(op: Operation): Evaluator {
    const evaluate = super.evaluatorOf(op);
    if (op.def !== Alloc && op.def !== Clone) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      const results = evaluate(operands, machine);
      for (const result of [results].flat()) if (result instanceof MemRefData) this.allocations.set(result.storage, op);
      return results;
    };
  }
}

/** The ops whose buffers `fn` neither frees nor returns, if it runs to its end on the elements of `inputs`. */
export function leaksOf(fn: Operation, inputs: readonly Data[]): Operation[] | undefined {
  const [body] = fn.regions;
  const args = body.body.arguments.map(({ type }, i) => valueHolding(type, elementsOfData(inputs[i])));
  const watcher = new HeapWatcher({ maxSteps: MAX_STEPS });
  try {
    for (const result of watcher.call(body, args))
      if (result instanceof MemRefData) watcher.allocations.delete(wholeOf(result.storage));
  } catch (error) {
    if (error instanceof InterpreterError) return undefined;
    throw error;
  }
  return [...watcher.allocations].flatMap(([{ isFreed }, op]) => (isFreed ? [] : op));
}
