import { publicType } from "../../builder/element-types.ts";
import { concerning, refuse } from "../../builder/refusal.ts";
import { tensorType } from "../../builder/shapes.ts";
import { type TensorExpr, TensorProgram } from "../../builder/tensor.ts";
import { grouped, reshape, valueAs } from "../../builder/views.ts";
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
import { type GraphValue, Sequence } from "./sequence.ts";
import { ADVICE, argumentsOf, type Specialization } from "./specialize.ts";
import { Symbols } from "./symbols.ts";

function argumentType({ name, typeCode, shape }: ValueInfo): TensorType {
  return concerning(`the input '${name}'`, () => {
    const element = elementTypeOf(typeCode).mlir;
    const sizes = shape ?? refuse(`its rank is not declared${ADVICE.shapes}`);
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

/** An argument, checked to be as `options` say. One whose values are given becomes a constant. */
function adoptInput(
  program: TensorProgram,
  argument: Value,
  { name, typeCode }: ValueInfo,
  { leastSize, inputValues = {} }: Specialization,
): TensorExpr {
  program.locate(new NameLocation(name));
  const input = program.adopt(argument, elementTypeOf(typeCode));
  for (const [dim, size] of input.shape.entries())
    if (leastSize && size.known === undefined)
      program.require(size.ge(leastSize), `dimension ${dim} of '${name}' must be at least ${leastSize}`);
  if (!Object.hasOwn(inputValues, name)) return input;
  return concerning(`the input '${name}'`, () => {
    const values = inputValues[name].map((value) => program.number(value, input.type));
    program.requireEqual(input.count, values.length, `it was compiled for ${values.length} values`);
    const message = `'${name}' must be ${inputValues[name].join(", ")}, which it was compiled for`;
    for (const [i, element] of grouped(input).list().entries()) program.require(element.eq(values[i]), message);
    return reshape(program.listed(values, input.type), input.shape);
  });
}

/** An optional output is taken to be there. */
function asOutput(value: GraphValue, { name }: ValueInfo): TensorExpr {
  if (value instanceof Sequence && !value.isOptional) refuse(`the output '${name}' is a sequence, not a tensor`);
  return rounded(value instanceof Sequence ? value.at(value.program.int(0)) : value);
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

/** Adds the function `main` to `module`. */
export function buildMain(
  module: Block,
  location: Location,
  graph: GraphProto,
  model: Pick<Frame, "files" | "functions" | "opsets" | "isForGpu">,
  options: Specialization,
  sharesLayers: boolean,
): void {
  const inputs = argumentsOf(graph.inputs, options);
  const entry = new Block(inputs.map(argumentType), location);
  const program = new TensorProgram(module, new Builder(entry));
  const given = inputs.map((info, i) => ({ ...info, tensor: adoptInput(program, entry.arguments[i], info, options) }));
  const trustsHints = options.sizeHints !== false;
  const scope = new Scope(
    { ...model, program, trustsHints, quantizesActivations: options.quantizeActivations === true },
    graph,
    trustsHints ? new Symbols(program, given) : undefined,
  );
  const results = scope.run(new Map(given.map(({ name, tensor }) => [name, tensor])), sharesLayers);
  const outputs = results.map((result, i) => asOutput(result, graph.outputs[i]));
  for (const [i, output] of outputs.entries()) scope.symbols?.settleBroadcasts(output, graph.outputs[i]);

  program.locate(location);
  const values = outputs.map((output) => valueAs(output, tensorType(output.shape, output.type)));
  program.builder.create(func.Return, { values });
  eraseDeadOps(entry);
  hoistSizeChecks(entry);

  new Builder(module, undefined, location).create(func.Func, {
    sym_name: "main",
    function_type: FunctionType.get(typesOf(entry.arguments), typesOf(values)),
    arg_attrs: given.map((info, i) => describe(info, info.tensor, entry.arguments[i])),
    res_attrs: graph.outputs.map((info, i) => describe(info, outputs[i], values[i])),
    body: new Region(entry),
  });
}
