import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  attributeOfData,
  Block,
  Builder,
  Cloner,
  constantAttribute,
  constantInt,
  type Data,
  isEffectFree,
  type Operation,
  product,
  Region,
  rankedTensor,
  ShapedData,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { Interpreter, InterpreterError } from "../../interpreter/interpreter.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { functionsOf } from "../functions.ts";
import { viewedTensor } from "../plan/liveness.ts";

/** The interpreter runs a few million ops a second. What takes more is left to the compiled code. */
const MAX_STEPS = 200_000;

/** The ops that `value` is computed by, if it is a constant or a reshaping of one. */
function constantOps(value: Value): Operation[] | undefined {
  const op = value.definingOp;
  if (!op || constantAttribute(value)) return op && [op];
  const inner = viewedTensor(op) ? op.operands.map(constantOps) : [undefined];
  return inner.includes(undefined) ? undefined : [...inner.flatMap((ops) => ops ?? []), op];
}

function evaluate(ops: readonly Operation[], result: Value): Data | undefined {
  const [block, cloner] = [new Block(), new Cloner()];
  const b = new Builder(block);
  for (const op of ops) b.clone(op, cloner);
  b.create(func.Return, { values: [cloner.lookup(result)] });
  try {
    return new Interpreter({ maxSteps: MAX_STEPS }).call(new Region(block), [])[0];
  } catch (error) {
    if (error instanceof InterpreterError) return undefined;
    throw error;
  } finally {
    block.erase();
  }
}

function foldDispatch(op: Operation): void {
  const dispatch = tensor.Generate.match(op);
  if (
    !dispatch ||
    !isEffectFree(op) ||
    op.result.users.some((user) => user.def === tensor.InsertSlice && user.operand(0) === op.result)
  )
    return;
  const inputs = [...dispatch.dynamicExtents, ...dispatch.body.captures].map(constantOps);
  if (inputs.includes(undefined)) return;
  const ops = [...new Set(inputs.flatMap((each) => each ?? []))];
  const shape = dispatch.dynamicExtents.map((size) => Number(constantInt(size)));
  const read = ops.reduce(
    (total, { result }) =>
      total + (result.is(rankedTensor) && constantAttribute(result) ? result.type.elementCount : 0),
    0,
  );
  const steps = product(shape) * dispatch.body.body.ops.length;
  if (product(shape) > read || Math.max(steps, read) > MAX_STEPS) return;
  const data = evaluate([...ops, op], op.result);
  const value =
    data instanceof ShapedData && attributeOfData(data, TensorType.get(shape, dispatch.result.type.element));
  if (!value) return;
  const b = Builder.before(op);
  op.replaceWith([tensor.castTo(b, b.create(arith.Constant, { value }).as(rankedTensor), dispatch.result.type)]);
}

/** Computes the dispatches that read only constants and do not make them larger. Equal constants are one attribute already. */
export function evaluateConstantDispatches(module: Operation): void {
  for (const fn of functionsOf(module)) {
    fn.regions[0].walk(foldDispatch);
    eraseDeadOps(fn.regions[0].body);
  }
}
