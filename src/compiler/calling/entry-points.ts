import { built } from "../../builder/lowering.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  elementOf,
  FunctionType,
  f64,
  isNumberType,
  MemRefType,
  type Operation,
  RankedType,
  rankedMemRef,
  rankedTensor,
  ShapedType,
  SymbolRefAttr,
  symbolReferences,
  TensorType,
  type Type,
  unknownLocation,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { functionsOf, isExported } from "../functions.ts";
import { bufferHolding, readBuffer } from "../lowering/buffers/buffers.ts";
import { viewedAs } from "../retyping/retype.ts";
import { MAX_WIDTH } from "../retyping/widths.ts";
import { extract } from "../single-ops.ts";
import { cannotCompile } from "../unsupported.ts";
import { moveSignature, signatureOf } from "./signature.ts";

/** The tensor that the runtime passes for a value of `type`, where users were promised elements of the type `promised`. */
function passedAs(type: Type, { type: promised }: Parameter, fn: Operation): TensorType {
  const element = promised === "f64" || promised === "complex<f64>" ? f64 : elementOf(type);
  if (
    !isNumberType(element) ||
    element.width > MAX_WIDTH ||
    (type instanceof ShapedType && !(type instanceof RankedType))
  )
    cannotCompile(fn, `an exported function cannot take or return '${type}'`);
  return TensorType.get(type instanceof RankedType ? type.shape : [], element);
}

/** The scalar, vector, buffer or tensor of `type` that has the elements of `source`. */
export function fromTensor(b: Builder, source: Value, type: Type): Value {
  if (source.type === type) return source;
  const passed = source.as(rankedTensor);
  if (type instanceof MemRefType) return bufferHolding(b, passed, type);
  if (type instanceof TensorType) return tensor.castTo(b, passed, type);
  return type instanceof VectorType ? viewedAs(b, [passed], [type])[0] : extract(b, passed, []);
}

/** The elements of a scalar, vector, buffer or tensor. */
export function toTensor(b: Builder, value: Value): Ranked {
  const { type } = value;
  if (value.is(rankedTensor)) return value;
  if (type instanceof MemRefType) return readBuffer(b, value.as(rankedMemRef));
  if (type instanceof VectorType)
    return viewedAs(b, [value], [TensorType.get(type.shape, type.element)])[0].as(rankedTensor);
  return b.create(tensor.FromElements, { elements: [value], result: TensorType.get([], type) });
}

function withElements(b: Builder, source: Ranked, element: Type): Ranked {
  return source.type.element === element
    ? source
    : built(b, source.type.withElement(element), (site) => site.tensor(source));
}

/** Hides each exported function, unless it would do as it is, behind one that only the runtime calls. */
export function addEntryPoints(module: Operation): void {
  const symbols = new Symbols(module);
  const renamed = new Map<string, string>();
  const referrers: Operation[] = [];
  module.walk((op) => symbolReferences(op).length > 0 && referrers.push(op));
  const referenced = new Set(referrers.flatMap(symbolReferences).map(({ path }) => path[0]));
  for (const fn of functionsOf(module).filter(isExported)) {
    const {
      sym_name,
      function_type: { inputs, results },
      arg_attrs,
      res_attrs,
    } = func.Func.view(fn);
    const signature = signatureOf(fn);
    const function_type = FunctionType.get(
      inputs.map((type, i) => passedAs(type, signature.inputs[i], fn)),
      results.map((type, i) => passedAs(type, signature.outputs[i], fn)),
    );
    if (function_type === func.Func.view(fn).function_type && !referenced.has(sym_name)) continue;
    const [b, hidden] = [Builder.before(fn), symbols.freshName(sym_name)];
    const body = b.region(function_type.inputs, (inner, args) => {
      // With no location, the call leaves no trace in the messages of what is inlined.
      const values = inner.located(unknownLocation).create(func.Call, {
        callee: hidden,
        args: args.map((arg, i) =>
          fromTensor(inner, withElements(inner, arg.as(rankedTensor), elementOf(inputs[i])), inputs[i]),
        ),
        results,
      });
      inner.create(func.Return, {
        values: values.map((value, i) =>
          withElements(inner, toTensor(inner, value), elementOf(function_type.results[i])),
        ),
      });
    });
    const entry = b.createOp(func.Func, { sym_name, function_type, arg_attrs, res_attrs, body }).op;
    moveSignature(fn, entry);
    renamed.set(sym_name, hidden);
    func.Func.update(fn, { sym_name: hidden, sym_visibility: "private" });
  }
  for (const op of referrers) {
    for (const [name, value] of op.allAttributes) {
      const target = value instanceof SymbolRefAttr && value.path.length === 1 ? renamed.get(value.path[0]) : undefined;
      if (target) op.setAttribute(name, SymbolRefAttr.get(target));
    }
  }
}
