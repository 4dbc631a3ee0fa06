import { publicType } from "../../builder/element-types.ts";
import { TensorProgram } from "../../builder/program.ts";
import { concerning, refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import { type TensorExpr, tensorType } from "../../builder/tensor.ts";
import { valueAs } from "../../builder/views.ts";
import * as cf from "../../dialects/cf/ops.ts";
import { NAME_ATTRIBUTES, TYPE_ATTRIBUTE } from "../../dialects/func/interface-attributes.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Block,
  Builder,
  DictionaryAttr,
  DYNAMIC,
  FunctionType,
  type Location,
  NameLocation,
  type Operation,
  Region,
  StringAttr,
  TensorType,
  TypeAttr,
  typesOf,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import { isScalarArithmetic } from "../../terms/lifter.ts";
import { elementTypeOf } from "./format/element-types.ts";
import type { GraphProto, ValueInfo } from "./format/model.ts";
import { type Frame, Scope } from "./graph.ts";
import { rounded } from "./precision.ts";

/** The size that each symbol of the inputs stands for. */
type Symbols = Map<string, ScalarExpr>;

function argumentType({ name, typeCode, shape }: ValueInfo): TensorType {
  return concerning(`the input '${name}'`, () => {
    const element = elementTypeOf(typeCode).mlir;
    const sizes = shape ?? refuse("its rank is not declared");
    return TensorType.get(
      sizes.map((size) => (typeof size === "number" ? size : DYNAMIC)),
      element,
    );
  });
}

/** An argument's or result's name, and for unsigned integers, which are signless in here, the type that callers see. */
function describe({ name }: ValueInfo, { type: element }: TensorExpr, value: Value): DictionaryAttr {
  const seen = withElementOf(value.type, publicType(element));
  const named = DictionaryAttr.get([[NAME_ATTRIBUTES[0], StringAttr.get(name)]]);
  return seen === value.type ? named : named.with(TYPE_ATTRIBUTE, TypeAttr.get(seen));
}

function adoptInput(
  program: TensorProgram,
  argument: Value,
  { name, typeCode, shape = [] }: ValueInfo,
  symbols: Symbols,
): TensorExpr {
  const type = elementTypeOf(typeCode);
  program.locate(new NameLocation(name));
  const input = program.adopt(argument, type);
  for (const [dim, symbol] of shape.entries()) {
    if (typeof symbol !== "string") continue;
    const size = symbols.get(symbol) ?? input.shape[dim];
    symbols.set(symbol, size);
    const message = `dimension ${dim} of '${name}' differs from an earlier one that is also named '${symbol}'`;
    program.requireEqual(input.shape[dim], size, message);
  }
  return input;
}

/**
 * Where broadcasting left it open which of several sizes an output has, its declared symbol decides. Other declared
 * sizes are ignored, since exporters often get them wrong.
 */
function settleBroadcasts(
  program: TensorProgram,
  output: TensorExpr,
  { name, shape = [] }: ValueInfo,
  symbols: Symbols,
): void {
  program.locate(new NameLocation(name));
  for (const [dim, size] of output.shape.entries()) {
    const symbol = shape[dim];
    const declared = typeof symbol === "string" && symbols.get(symbol);
    if (declared && program.broadcasts.absorbs(size, declared))
      program.requireEqual(size, declared, `the inputs' sizes do not give dimension ${dim} the size '${symbol}'`);
  }
}

/** Moves whatever depends only on the inputs' sizes to the front, so that the compiler knows it from the start. */
function hoistSizeChecks(entry: Block): void {
  const hoisted = new Set<Operation | undefined>([undefined]);
  let anchor: Operation | undefined;
  for (const op of entry.ops) {
    const isScalar = isScalarArithmetic(op) || op.def === cf.Assert || op.def === tensor.Dim;
    if (isScalar && op.operands.every(({ definingOp }) => hoisted.has(definingOp))) {
      hoisted.add(op);
      if (anchor) op.moveBefore(anchor);
    } else anchor ??= op;
  }
}

/** Adds the function `main` to `module`. An input that has an initializer is a constant, not an argument. */
export function buildMain(
  module: Block,
  location: Location,
  graph: GraphProto,
  model: Pick<Frame, "files" | "functions" | "opsets">,
): void {
  const initialized = new Set(graph.initializers.map(({ name }) => name));
  const inputs = graph.inputs.filter(({ name }) => !initialized.has(name));
  const entry = new Block(inputs.map(argumentType), location);
  const program = new TensorProgram(module, new Builder(entry));
  const symbols: Symbols = new Map();
  const given = inputs.map((info, i) => [info.name, adoptInput(program, entry.arguments[i], info, symbols)] as const);
  const outputs = new Scope({ ...model, program }, graph).run(new Map(given)).map(rounded);
  for (const [i, output] of outputs.entries()) settleBroadcasts(program, output, graph.outputs[i], symbols);

  program.locate(location);
  const values = outputs.map((output) => valueAs(output, tensorType(output.shape, output.type)));
  program.builder.create(func.Return, { values });
  eraseDeadOps(entry);
  hoistSizeChecks(entry);

  new Builder(module, undefined, location).create(func.Func, {
    sym_name: "main",
    function_type: FunctionType.get(typesOf(entry.arguments), typesOf(values)),
    arg_attrs: inputs.map((info, i) => describe(info, given[i][1], entry.arguments[i])),
    res_attrs: graph.outputs.map((info, i) => describe(info, outputs[i], values[i])),
    body: new Region(entry),
  });
}
