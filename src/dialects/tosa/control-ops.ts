import {
  anyAttr,
  anyType,
  asScalar,
  type Data,
  DenseElementsAttr,
  DYNAMIC,
  defineOp,
  elementOf,
  haveCompatibleShapes,
  i1,
  indexType,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  optionalAttr,
  poison,
  type Region,
  reads,
  ShapedData,
  stringAttr,
  symbolNameAttr,
  TensorType,
  type Type,
  typeKind,
  typesOf,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { loadGlobal, storeGlobal } from "../shared/globals.ts";
import { shapeOf } from "./checks.ts";
import { indexList } from "./shape-ops.ts";
import { plain } from "./syntax.ts";
import { booleans, tensor } from "./types.ts";

export const Yield = defineOp("tosa.yield", {
  summary: "Ends a region of `tosa.cond_if` or `tosa.while_loop`",
  operands: { inputs: variadic(tensor) },
  traits: ["pure", "returnLike", "terminator"],
  format: "$inputs attr-dict `:` type($inputs)",
});

const agree = (a: Type, b: Type): boolean => elementOf(a) === elementOf(b) && haveCompatibleShapes(a, b);

function verifyLists(name: string, values: readonly Value[], otherName: string, others: readonly Value[]): Verdict {
  if (values.length !== others.length)
    return `require same number of values in ${name} (${values.length}) and ${otherName} (${others.length})`;
  return (
    !values.every(({ type }, i) => agree(type, others[i].type)) && `require same types for ${name} and ${otherName}`
  );
}

function verifyGraph(name: string, { body }: Region, inputs: readonly Value[], outputs?: readonly Value[]): Verdict {
  if (body.last?.def !== Yield) return `expects '${name}' to end with 'tosa.yield'`;
  return (
    verifyLists(`'${name}' arguments`, body.arguments, "'input_list'", inputs) ||
    (outputs && verifyLists(`'${name}' results`, body.terminator.operands, "'output_list'", outputs))
  );
}

const isCondition = (value: Value): boolean =>
  elementOf(value.type) === i1 && (shapeOf(value) ?? []).every((size) => size === 1 || size === DYNAMIC);

function holds(condition: Data): boolean {
  const truth = asScalar(
    condition instanceof ShapedData && condition.elements.length === 1 ? condition.elements[0] : poison,
  );
  if (truth === poison) throw new UndefinedBehavior("the condition is poison, or is not one element");
  return truth !== 0n;
}

const parseAssignments = (p: OpParser): { name: OperandRef; value: OperandRef }[] => (p.at("(") ? p.assignments() : []);

function printAssignments(p: OpPrinter, { body }: Region, inputs: readonly Value[]): void {
  if (inputs.length === 0) return;
  p.write(" (");
  p.separated(inputs, (input, i) => p.print`${body.arguments[i]} = ${input}`);
  p.write(")");
}

export const If = defineOp("tosa.cond_if", {
  summary: "Runs one of two regions on its inputs",
  operands: { condition: booleans, input_list: variadic(tensor) },
  results: { output_list: variadic(tensor) },
  regions: { then_graph: "oneBlock", else_graph: "oneBlock" },
  traits: ["recursiveEffects"],
  parse(p) {
    const start = p.offset;
    const tested = p.operand();
    const refs = parseAssignments(p).map(({ value }) => value);
    const condition = p.resolve(tested, p.colonType());
    const { inputs, results } = refs.length > 0 ? p.functionType() : { inputs: [], results: p.optionalArrowTypes() };
    const input_list = p.resolveAll(refs, inputs, start);
    const then_graph = p.region();
    p.expect("else");
    return {
      condition,
      input_list,
      output_list: results,
      then_graph,
      else_graph: p.region(),
      discardable: p.attrDict(),
    };
  },
  print(p, { op, condition, input_list, output_list, then_graph, else_graph }) {
    p.print` ${condition}`;
    printAssignments(p, then_graph, input_list);
    p.print` : ${condition.type}`;
    if (input_list.length > 0) p.print` (${typesOf(input_list)})`;
    p.arrowTypes(typesOf(output_list));
    p.write(" ");
    p.region(then_graph);
    p.write(" else ");
    p.region(else_graph);
    p.attrDict(op);
  },
  verifyRegions: ({ condition, input_list, output_list, then_graph, else_graph }) =>
    verifyGraph("then_graph", then_graph, input_list, output_list) ||
    verifyGraph("else_graph", else_graph, input_list, output_list) ||
    (!isCondition(condition) && `'condition' must be a size 1 tensor, got '${condition.type}'`),
  evaluate: ({ condition, input_list }, { then_graph, else_graph }, machine) =>
    machine.run(holds(condition) ? then_graph : else_graph, input_list),
});

export const While = defineOp("tosa.while_loop", {
  summary: "Takes tensors through its second region for as long as its first gives true",
  operands: { input_list: variadic(tensor) },
  results: { output_list: variadic(tensor) },
  regions: { cond_graph: "oneBlock", body_graph: "oneBlock" },
  traits: ["recursiveEffects"],
  parse(p) {
    const start = p.offset;
    const assignments = parseAssignments(p);
    p.expect(":");
    const { inputs, results } = p.functionType();
    const input_list = p.resolveAll(
      assignments.map(({ value }) => value),
      inputs,
      start,
    );
    const cond_graph = p.region(assignments.map(({ name }, i) => ({ ref: name, type: inputs[i] })));
    p.expect("do");
    return {
      input_list,
      output_list: results,
      cond_graph,
      body_graph: p.region(),
      discardable: p.attrDictWithKeyword(),
    };
  },
  print(p, { op, input_list, output_list, cond_graph, body_graph }) {
    printAssignments(p, cond_graph, input_list);
    p.write(" : ");
    p.functionType(typesOf(input_list), typesOf(output_list));
    p.write(" ");
    p.region(cond_graph, { entryArguments: false });
    p.write(" do ");
    p.region(body_graph);
    p.attrDict(op, [], true);
  },
  verifyRegions({ input_list, output_list, cond_graph, body_graph }) {
    const problem =
      verifyLists("'input_list'", input_list, "'output_list'", output_list) ||
      verifyGraph("cond_graph", cond_graph, input_list) ||
      verifyGraph("body_graph", body_graph, input_list, output_list);
    if (problem) return problem;
    const { operands } = cond_graph.body.terminator;
    return (
      !(operands.length === 1 && isCondition(operands[0])) && "'cond_graph' result must be one size 1 tensor of i1"
    );
  },
  evaluate({ input_list }, { cond_graph, body_graph }, machine) {
    let carried: readonly Data[] = input_list;
    while (holds(machine.run(cond_graph, carried)[0])) carried = machine.run(body_graph, carried);
    return carried;
  },
});

export const Custom = defineOp("tosa.custom", {
  summary: "An operator from outside TOSA, which cannot be run or compiled",
  operands: { input_list: variadic(tensor) },
  attributes: { operator_name: stringAttr, domain_name: stringAttr, implementation_attrs: stringAttr },
  results: { output_list: variadic(tensor) },
  format: plain.format,
});

/** In `var_shape`, this is a dynamic size. */
const UNKNOWN = -1;

function variableType({ var_shape, type }: { readonly var_shape: DenseElementsAttr; readonly type: Type }): TensorType {
  const sizes = Array.from({ length: var_shape.type.elementCount }, (_, i) => Number(var_shape.at(i)?.value));
  return TensorType.get(
    sizes.map((size) => (size < 0 ? DYNAMIC : size)),
    type,
  );
}

export const Variable = defineOp("tosa.variable", {
  summary: "A tensor of the module that keeps its value between calls",
  attributes: {
    sym_name: symbolNameAttr,
    var_shape: indexList,
    type: typeKind(anyType, "any type attribute"),
    initial_value: optionalAttr(anyAttr),
  },
  traits: ["symbol"],
  parse(p) {
    const sym_name = p.symbolName();
    const discardable = p.attrDict();
    const initial_value = p.eat("=") ? p.attribute() : undefined;
    const type = initial_value ? initial_value.type : p.colonType();
    if (!(type instanceof TensorType)) return p.failOp("expected ranked tensor type");
    const sizes = type.shape.map((size) => (size === DYNAMIC ? UNKNOWN : size));
    const var_shape = DenseElementsAttr.get(TensorType.get([sizes.length], indexType), sizes);
    return { sym_name, var_shape, type: type.element, initial_value, discardable };
  },
  print(p, view) {
    const { op, sym_name, initial_value } = view;
    p.write(" ");
    p.symbolName(sym_name);
    p.attrDict(op, op.def.attributeNames);
    if (initial_value) p.print` = ${initial_value}`;
    else p.print` : ${variableType(view)}`;
  },
  globalVariable: (view) => ({ type: variableType(view), isMutable: true, initialValue: view.initial_value }),
});

function verifyAccess(name: string, target: Operation | undefined, { type }: Value): Verdict {
  const variable = Variable.match(target);
  if (!variable) return `'${name}' has not been declared by 'tosa.variable'`;
  return (
    !agree(type, variableType(variable)) &&
    `require the type '${variableType(variable)}' of the variable, got '${type}'`
  );
}

export const VariableRead = defineOp("tosa.variable_read", {
  summary: "The current value of a variable",
  attributes: { name: symbolNameAttr },
  results: { output1: tensor },
  format: "$name attr-dict `:` type($output1)",
  effects: () => [reads()],
  verifySymbols: ({ name, output1 }, lookup) => verifyAccess(name, lookup(name), output1),
  globalAccess: ({ name }) => ({ global: name }),
  evaluate: (_, { op, name }, machine) => loadGlobal(op, name, machine),
});

export const VariableWrite = defineOp("tosa.variable_write", {
  summary: "Sets a variable",
  operands: { input1: tensor },
  attributes: { name: symbolNameAttr },
  format: "$name attr-dict `,` $input1 `:` type($input1)",
  effects: () => [writes()],
  verifySymbols: ({ name, input1 }, lookup) => verifyAccess(name, lookup(name), input1),
  globalAccess: ({ name, input1 }) => ({ global: name, stored: input1 }),
  evaluate: ({ input1 }, { op, name }, machine) => storeGlobal(op, name, machine, input1),
});
