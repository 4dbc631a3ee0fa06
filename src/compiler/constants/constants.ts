import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  allDefined,
  attributeOfData,
  Block,
  Builder,
  Cloner,
  constantInt,
  type Data,
  DenseElementsAttr,
  isEffectFree,
  type Operation,
  producer,
  product,
  Region,
  range,
  ShapedData,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { Interpreter, InterpreterError } from "../../interpreter/interpreter.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { functionsOf } from "../functions.ts";

/** The interpreter runs a few million ops a second. What takes more is left to the compiled code. */
const MAX_STEPS = 200_000;

const FOLD_CONSTANTS = defineDecision("fold-constants", {
  summary: "Computes, while compiling, a small dispatch that reads only constants",
  otherwise: "It runs in each call",
});

/** The result of `dispatch`, with each of `constants` as it is in `layer`. */
function evaluate(dispatch: Operation, constants: readonly Operation[], layer: number): Data | undefined {
  const block = new Block();
  const cloner = new Cloner();
  const b = new Builder(block);
  for (const op of constants) {
    const view = tessera.Constant.match(op);
    if (!view?.layer) b.clone(op, cloner);
    else
      cloner.map(op.results, [
        b.create(tessera.Constant, { value: tessera.layersOf(view)[layer], result: view.result.type }),
      ]);
  }
  b.create(func.Return, { values: b.clone(dispatch, cloner).results });
  try {
    return new Interpreter({ maxSteps: MAX_STEPS }).call(new Region(block), [])[0];
  } catch (error) {
    if (error instanceof InterpreterError) return undefined;
    throw error;
  } finally {
    block.erase();
  }
}

/** The ops that give `values`, if they are all constants. */
function constantOps(values: readonly Value[]): Operation[] | undefined {
  const ops = allDefined([...new Set(values)].map(({ definingOp }) => definingOp));
  return ops?.every(({ def }) => def === arith.Constant || def === tessera.Constant) ? ops : undefined;
}

function foldDispatch(op: Operation, decisions: Decisions): void {
  const dispatch = tessera.Dispatch.match(op);
  const empty = producer(dispatch?.dest, tensor.Empty);
  const count = product(dispatch?.extents.map((size) => Number(constantInt(size))) ?? []);
  if (!dispatch?.result || count !== Number(constantInt(empty?.dynamicSizes[0])) || !empty || !isEffectFree(op)) return;
  const ops = constantOps([...empty.dynamicSizes, ...dispatch.extents, ...dispatch.factors, ...dispatch.body.captures]);
  const tensors = ops?.flatMap((each) => tessera.Constant.match(each) ?? []) ?? [];
  const layered = tensors.find(({ layer }) => layer);
  const layerCount = layered?.value.type.shape[0] ?? 1;
  const read = tensors.reduce((total, { value }) => total + value.type.elementCount, 0);
  const steps = layerCount * count * dispatch.body.body.ops.length;
  if (!ops || layerCount * count > read || Math.max(steps, read) > MAX_STEPS) return;
  const type = TensorType.get([count], dispatch.result.type.element);
  const values = allDefined(
    range(layerCount).map((layer) => {
      const data = evaluate(op, [...ops, empty.op], layer);
      const value = data instanceof ShapedData && attributeOfData(data, type);
      return value instanceof DenseElementsAttr ? value : undefined;
    }),
  );
  if (!values || !decisions.take(FOLD_CONSTANTS, op.location, `it has ${count} elements`)) return;
  const fields = {
    value: layered ? tessera.stacked(values) : values[0],
    layer: layered?.layer,
    result: dispatch.result.type,
  };
  op.replaceWith([Builder.before(op).create(tessera.Constant, fields)]);
}

/** Computes the dispatches that read only constants and do not make them larger. */
export function evaluateConstantDispatches(module: Operation, decisions: Decisions): void {
  for (const fn of functionsOf(module)) {
    fn.regions[0].walk((op) => op.def === tessera.Dispatch && foldDispatch(op, decisions));
    eraseDeadOps(fn.regions[0].body);
  }
}
