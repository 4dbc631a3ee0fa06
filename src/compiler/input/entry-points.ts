import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  FunctionType,
  isNumberType,
  type Operation,
  rankedTensor,
  SymbolRefAttr,
  symbolReferences,
  TensorType,
  type Type,
  unknownLocation,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { functionsOf, isExported } from "../functions.ts";
import { Globals } from "../plan/globals.ts";
import { recordSignature } from "../signature.ts";
import { cannotCompile } from "../unsupported.ts";
import { MAX_WIDTH } from "./widths.ts";

/** The runtime passes nothing but tensors. */
function passedAs(type: Type, fn: Operation): TensorType {
  const passed = type instanceof TensorType ? type : TensorType.get([], type);
  if (!isNumberType(passed.element) || passed.element.width > MAX_WIDTH)
    cannotCompile(fn, `an exported function cannot take or return '${type}'`);
  return passed;
}

const fromCaller = (b: Builder, passed: Value, type: Type): Value =>
  passed.type === type ? passed : b.create(tensor.Extract, { tensor: passed.as(rankedTensor) });

const toCaller = (b: Builder, value: Value, result: TensorType): Value =>
  value.type === result ? value : b.create(tensor.FromElements, { elements: [value], result });

/** Hides each exported function behind one that the runtime can call, and that records the signature which users see. */
export function addEntryPoints(module: Operation): void {
  const globals = new Globals(module);
  const renamed = new Map<string, string>();
  for (const fn of functionsOf(module).filter(isExported)) {
    const {
      sym_name,
      function_type: { inputs, results },
      arg_attrs,
      res_attrs,
    } = func.Func.view(fn);
    const function_type = FunctionType.get(
      inputs.map((type) => passedAs(type, fn)),
      results.map((type) => passedAs(type, fn)),
    );
    const b = Builder.before(fn);
    const body = b.region(function_type.inputs, (inner, args) => {
      // With no location, the call leaves no trace in the messages of what is inlined.
      const values = inner.located(unknownLocation).create(func.Call, {
        callee: sym_name,
        args: args.map((arg, i) => fromCaller(inner, arg, inputs[i])),
        results,
      });
      inner.create(func.Return, { values: values.map((value) => toCaller(inner, value, passedAs(value.type, fn))) });
    });
    const entry = b.createOp(func.Func, { sym_name, function_type, arg_attrs, res_attrs, body }).op;
    recordSignature(entry, fn);
    renamed.set(sym_name, globals.freshName(sym_name));
    func.Func.update(fn, { sym_name: renamed.get(sym_name), sym_visibility: "private" });
  }
  module.walk((op) => {
    for (const [name, value] of symbolReferences(op).length > 0 ? op.allAttributes : []) {
      const target = value instanceof SymbolRefAttr && value.path.length === 1 ? renamed.get(value.path[0]) : undefined;
      if (target) op.setAttribute(name, SymbolRefAttr.get(target));
    }
  });
}
