// What `iree-import-onnx` writes is an ONNX model in other words, so the ONNX importer compiles it.
import { Refusal } from "../../../builder/refusal.ts";
import { TYPE_ATTRIBUTE } from "../../../dialects/func/interface-attributes.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  type Builder,
  type Dialect,
  DictionaryAttr,
  FunctionType,
  type Operation,
  opsIn,
  type Rewriter,
  rankedTensor,
  required,
  symbolVisibility,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as ops from "../../../dialects/torch/ops.ts";
import { buildModel, checkedGraphs } from "../../onnx/import.ts";
import { cannotLower } from "../refusal.ts";
import { ModelReader, opsetOf } from "./model.ts";

/** A copy of the load that `weight` converts, as the signless tensor that the importer takes. */
function loadWeight(b: Builder, weight: Operation, type: Type): Value {
  const load = weight.operand(0).definingOp;
  if (!load?.ask("globalAccess")) return cannotLower(weight, "its tensor is not loaded from a global");
  const source = b.clone(load).result.as(rankedTensor);
  return source.type === type ? source : b.create(tensor.Bitcast, { source, dest: type });
}

/** The file has lost the model's names, so those that the reader made up are left out. */
const withoutNames = (lists: readonly DictionaryAttr[] = []): DictionaryAttr[] =>
  lists.map((list) => DictionaryAttr.empty.with(TYPE_ATTRIBUTE, list.get(TYPE_ATTRIBUTE)));

function importFunction(fn: Operation, b: Builder): void {
  const reader = new ModelReader(fn);
  const model = reader.read();
  checkedGraphs(model, {});
  const built = buildModel(model, new Map(), fn.location, {});
  const main = func.Func.view(
    required(
      built.ops.find((op) => func.Func.match(op)),
      "imported function",
    ),
  );
  const { sym_name, function_type } = func.Func.view(fn);
  const count = function_type.inputs.length;
  const { inputs, results } = main.function_type;
  const entry = main.body.body;
  for (const [i, weight] of reader.weights.entries())
    entry.arguments[count + i].replaceUsesWith(loadWeight(b.atStart(entry), weight, inputs[count + i]));
  entry.eraseArguments(({ index }) => index >= count);
  func.Func.update(main.op, {
    sym_name,
    function_type: FunctionType.get(inputs.slice(0, count), results),
    arg_attrs: withoutNames(main.arg_attrs).slice(0, count),
    res_attrs: withoutNames(main.res_attrs),
  });
  for (const op of built.ops) op.moveBefore(fn);
  fn.erase();
}

function importFunctions(module: Operation, rewriter: Rewriter): void {
  const functions = module.regions[0].body.ops.filter((op) => op.def === func.Func && opsetOf(op));
  for (const fn of functions.filter((op) => symbolVisibility(op) === "public"))
    try {
      rewriter.apply("import-onnx-operators", fn, (b) => importFunction(fn, b));
    } catch (error) {
      if (error instanceof Refusal) cannotLower(fn, error.message);
      throw error;
    }
  for (const fn of functions.filter(({ isErased }) => !isErased))
    rewriter.apply("erase-onnx-function", fn, () => fn.erase());
}

/** `torch` or `torch_c`. Their types are kept as they are written. */
export function torchDialect(name: string): { dialect: Dialect } {
  return {
    dialect: {
      name,
      ops: opsIn(ops).filter(({ dialect }) => dialect === name),
      isPartial: true,
      keepsUnknownSymbols: true,
      adviceOnUnknownOps:
        'of this dialect, Tessera reads only ONNX operators: export with output_type="linalg-on-tensors", or lower the file with iree-compile --compile-to=input',
      requires: ["arith", "cf", "func", "linalg", "math", "scf", "tensor", "torch"],
      lowering: name === "torch" ? { ops: importFunctions } : undefined,
    },
  };
}
