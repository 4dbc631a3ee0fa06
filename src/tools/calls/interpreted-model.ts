import { parameterOfType } from "../../compiler/calling/signature.ts";
import {
  byLane,
  ComplexType,
  type Context,
  type Data,
  DiagnosticError,
  elementOf,
  FunctionType,
  isNumberType,
  lookupSymbol,
  NoSemantics,
  type Operation,
  opError,
  RankedType,
  required,
  ShapedType,
  SymbolRefAttr,
  symbolName,
  symbolVisibility,
  TensorType,
  type Type,
  UndefinedBehavior,
} from "../../dialects/kit.ts";
import { opOfMathFunction } from "../../dialects/math/libm.ts";
import { parametersOf } from "../../dialects/shared/functions.ts";
import { Interpreter } from "../../interpreter/interpreter.ts";
import { libraryFunction } from "../../interpreter/library/library.ts";
import { dataOfTensor, elementsOfData, tensorOfData } from "../../interpreter/tensors.ts";
import { spellTensorType, type TensorData } from "../../runtime/elements.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { checkInputs } from "../../runtime/inputs.ts";
import { functionNamed } from "../../runtime/model.ts";
import type { Parameter, Signature } from "../../runtime/module-format.ts";
import { parseTypeText } from "../../syntax/parse.ts";
import { valueHolding } from "../values/shapes.ts";
import { signatureOf } from "../values/signatures.ts";

type Entry = typeof import("../../dialects/llvm/entry.ts");

interface Result {
  readonly data: Data;
  readonly type: Type;
}

/** Math functions become ops again. The others print, or read a clock. */
function callsRunner(op: Operation): boolean {
  const callee = op.ask("call")?.callee;
  const fn = callee instanceof SymbolRefAttr ? lookupSymbol(op, callee) : undefined;
  if (!fn?.ask("callableBody")?.isEmpty || !libraryFunction(fn)) return false;
  const { inputs, results } = required(parametersOf(fn), "function type");
  return !opOfMathFunction(symbolName(fn) ?? "", inputs, results);
}

/** The first op that the interpreter runs and the compiler does not: one that prints, or that has addresses. */
export function opOnlyInterpreted(module: Operation): Operation | undefined {
  let found: Operation | undefined;
  module.walk((op) => {
    if (!found && (op.def.dialect === "llvm" || op.name === "vector.print" || callsRunner(op))) found = op;
  });
  return found;
}

function passable(type: Type, fn: Operation): Parameter {
  const element = elementOf(type);
  const isRanked = type instanceof RankedType || !(type instanceof ShapedType);
  if (isRanked && (isNumberType(element) || element instanceof ComplexType)) return parameterOfType(type);
  throw new DiagnosticError(opError(fn, `cannot be run from outside, since it takes or returns '${type}'`));
}

function argumentOf(tensor: TensorData, type: Type): Data {
  const contents = dataOfTensor(tensor, TensorType.get(tensor.shape, elementOf(type)));
  return valueHolding(type, elementsOfData(contents));
}

/** Runs the functions of a module in the interpreter, and is called as a `Model` is. It may hold the llvm dialect. */
export class InterpretedModel {
  private readonly functions = new Map<string, Operation>();
  private readonly interpreter: Interpreter;

  private constructor(
    private readonly context: Context,
    module: Operation,
    private readonly entry: Entry,
    print: (text: string) => void,
  ) {
    for (const op of module.regions[0].body.ops)
      if (op.ask("callableBody")?.isEmpty === false && op.has("symbol") && symbolVisibility(op) === "public")
        this.functions.set(required(symbolName(op), "name"), op);
    this.interpreter = new Interpreter({ print });
  }

  /** Running adds functions to `module`. `print` gets what the program prints. */
  static async open(context: Context, module: Operation, print: (text: string) => void): Promise<InterpretedModel> {
    return new InterpretedModel(context, module, await import("../../dialects/llvm/entry.ts"), print);
  }

  /** The function of this name, or else `main` or the only one. */
  private find(name: string | undefined): Operation {
    const named = [...this.functions].map(([name, fn]) => ({ name, fn }));
    return functionNamed(named, name ?? (this.functions.has("main") ? "main" : undefined)).fn;
  }

  /** Of a lowered function that takes buffers, no input is known until some are given. */
  signature(name?: string): Signature {
    const fn = this.find(name);
    const { inputs, results } = required(signatureOf(fn), "function type");
    const isLowered = fn.def.dialect === "llvm";
    const known = isLowered && !inputs.every((type) => isNumberType(elementOf(type))) ? [] : inputs;
    const outputs = isLowered ? results.flatMap((type) => this.entry.likelyResultTypes(fn, type)) : results;
    return {
      name: required(symbolName(fn), "name"),
      inputs: known.map((type) => passable(type, fn)),
      outputs: outputs.map((type) => passable(type, fn)),
    };
  }

  private call(fn: Operation, tensors: readonly TensorData[]): Result[] {
    const { inputs, results } = required(signatureOf(fn), "function type");
    const args = tensors.map((tensor, i) => argumentOf(tensor, inputs[i]));
    return this.interpreter.call(fn.regions[0], args).map((data, i) => ({ data, type: results[i] }));
  }

  private callLowered(fn: Operation, tensors: readonly TensorData[]): Result[] {
    const { inputs, results } = required(signatureOf(fn), "function type");
    const given = tensors.map(({ shape, type }) => TensorType.get(shape, parseTypeText(this.context, type)));
    const caller = fn.ask("unlowered")?.(FunctionType.get(this.entry.inputTypesFor(inputs, given), results));
    if (!caller)
      throw new RuntimeError(
        `'${symbolName(fn)}' takes (${inputs.join(", ")}), which is no lowered form of (${tensors.map(spellTensorType).join(", ")})`,
      );
    return this.call(caller, tensors).flatMap(({ data, type }) =>
      this.entry.resultsIn(fn, data, type, this.interpreter),
    );
  }

  /** Throws an `InterpreterError` at undefined behaviour. Poison in a result becomes 0. */
  run(inputs: readonly TensorData[], name?: string): TensorData[] {
    const fn = this.find(name);
    const signature = this.signature(name);
    const isLowered = fn.def.dialect === "llvm";
    const checked =
      isLowered && signature.inputs.length === 0 ? inputs : (checkInputs(signature, inputs) as TensorData[]);
    try {
      const results = isLowered ? this.callLowered(fn, checked) : this.call(fn, checked);
      return results.map(({ data, type }) => tensorOfData(byLane(data, type), type));
    } catch (error) {
      if (!(error instanceof UndefinedBehavior || error instanceof NoSemantics)) throw error;
      throw new DiagnosticError(opError(fn, `takes or returns what cannot be passed: ${error.message}`));
    }
  }
}
