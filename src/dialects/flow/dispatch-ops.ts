import { binding } from "../iree_tensor_ext/binding-type.ts";
import {
  anyType,
  arrayOf,
  defineOp,
  index,
  indexType,
  NoSemantics,
  type OpParser,
  type OpPrinter,
  rankedTensor,
  SymbolRefAttr,
  sameItems,
  symbolRefAttr,
  type Type,
  typesOf,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import {
  dimsOfEach,
  parseDims,
  parseSignature,
  printDims,
  printSignature,
  tiedOperands,
  verifyDims,
  verifyTies,
} from "../util/tied-results.ts";
import { parseCount, printArguments, printCount, verifyCount } from "./count-region.ts";
import { kernelOf } from "./executable-ops.ts";
import { withDims } from "./sizes.ts";
import { type Dispatch as DispatchParts, evaluateDispatch, verifyBindings } from "./workgroups.ts";

export const Return = defineOp("flow.return", {
  summary: "Ends the body of a dispatch, or gives its number of workgroups",
  operands: { operands: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  format: "attr-dict ($operands^ `:` type($operands))?",
});

export const TieShape = defineOp("flow.dispatch.tie_shape", {
  summary: "A tensor that a dispatch was given, with the values that its dynamic sizes have",
  operands: { operand: binding, dynamic_dims: variadic(index) },
  results: { result: binding },
  traits: ["pure"],
  sameTypes: [["operand", "result"]],
  format: `$operand attr-dict \`:\` ${withDims("result", "dynamic_dims")}`,
  verify: ({ operand, dynamic_dims }) => verifyDims([{ type: operand.type.tensor }], dynamic_dims),
  evaluate: ({ operand }) => operand,
});

const parseWorkload = (p: OpParser): Value[] => (p.at("[") ? p.resolveAll(p.operands("["), indexType) : []);

function printWorkload(p: OpPrinter, workload: readonly Value[]): void {
  if (workload.length > 0) p.print`[${workload}]`;
}

const dispatchSlots = {
  operands: {
    workload: variadic(index),
    args: variadic(anyType),
    argument_dims: variadic(index),
    result_dims: variadic(index),
  },
  results: { results: variadic(rankedTensor) },
};

function verifyDispatch({ args, argument_dims, results, result_dims, tied_operands }: DispatchParts): Verdict {
  return (
    verifyDims(args, argument_dims) ||
    verifyDims(results, result_dims) ||
    verifyTies(tied_operands, args.length, results.length)
  );
}

export const Workgroups = defineOp("flow.dispatch.workgroups", {
  summary: "Runs a body, which loads from its arguments and stores to its results, for each place in a grid",
  ...dispatchSlots,
  attributes: { tied_operands: tiedOperands },
  regions: { body: "any", count: "optionalBlock" },
  traits: ["isolatedFromAbove", "noMemoryEffect"],
  parse(p) {
    const workload = parseWorkload(p);
    const refs = p.operands("(");
    p.expect(":");
    const signature = parseSignature(p, refs, parseDims);
    const discardable = p.attrDictWithKeyword();
    p.expect("=");
    const body = p.region(p.list("(", () => p.argument()));
    return { workload, ...signature, discardable, body, count: parseCount(p, "count") };
  },
  print(p, view) {
    printWorkload(p, view.workload);
    p.print`(${view.args}) : `;
    printSignature(p, view, view.results);
    p.attrDict(view.op, ["tied_operands"], true);
    p.write(" =");
    p.indented(() => p.indented(() => p.newline()));
    printArguments(p, view.body);
    p.write(" ");
    p.region(view.body, { entryArguments: false });
    printCount(p, "count", view.count);
  },
  verify: (view) =>
    verifyDispatch(view) ||
    (view.body.isEmpty && "needs a body") ||
    verifyBindings(view, typesOf(view.body.body.arguments)),
  verifyRegions: ({ count }) => verifyCount(count),
  evaluate: (args, view, machine) => evaluateDispatch(args, view, view, machine),
});

export const DispatchRegion = defineOp("flow.dispatch.region", {
  summary: "Ops that IREE has chosen to fuse into one dispatch",
  operands: { result_dims: variadic(index), workload: variadic(index) },
  results: { results: variadic(anyType) },
  regions: { body: "any", count: "optionalBlock" },
  traits: ["recursiveEffects"],
  parse(p) {
    const workload = parseWorkload(p);
    const sized = (): { type: Type; dims: Value[] } => {
      const type = p.type();
      return { type, dims: parseDims(p, type) };
    };
    const results = p.eat("->") ? p.list("(", sized) : [];
    return {
      workload,
      results: results.map(({ type }) => type),
      result_dims: results.flatMap(({ dims }) => dims),
      discardable: p.attrDictWithKeyword(),
      body: p.region(),
      count: parseCount(p, "count"),
    };
  },
  print(p, { op, workload, results, result_dims, body, count }) {
    const dims = dimsOfEach(results, result_dims);
    printWorkload(p, workload);
    p.write(" -> (");
    p.separated(results, ({ type }, i) => {
      p.type(type);
      printDims(p, dims[i]);
    });
    p.write(")");
    p.attrDict(op, [], true);
    p.write(" ");
    p.region(body);
    printCount(p, "count", count);
  },
  verify: ({ results, result_dims, body }) =>
    verifyDims(results, result_dims) || (body.entry?.arguments.length !== 0 && "needs a body without arguments"),
  verifyRegions: ({ results, body, count }) =>
    verifyCount(count) ||
    (body.blocks.some(
      ({ terminator }) => terminator.def === Return && !sameItems(typesOf(terminator.operands), typesOf(results)),
    ) &&
      "needs a body that returns values of its result types"),
  evaluate: (_, { body }, machine) => machine.run(body, []),
});

export const Dispatch = defineOp("flow.dispatch", {
  summary: "Runs a function of an executable for each place in a grid",
  ...dispatchSlots,
  attributes: { entry_points: arrayOf(symbolRefAttr, "symbol ref array attribute"), tied_operands: tiedOperands },
  traits: ["noMemoryEffect"],
  parse(p) {
    const entryPoint = (): SymbolRefAttr => {
      const symbol = p.attribute();
      return symbol instanceof SymbolRefAttr ? symbol : p.failOp("expected the name of an export");
    };
    const entry_points = p.at("{") ? p.list("{", entryPoint) : [entryPoint()];
    const workload = parseWorkload(p);
    const refs = p.operands("(");
    const discardable = p.attrDict();
    p.expect(":");
    return { entry_points, workload, discardable, ...parseSignature(p, refs, parseDims) };
  },
  print(p, view) {
    const { op, entry_points } = view;
    if (entry_points.length === 1) p.print` ${entry_points}`;
    else p.print` {${entry_points}}`;
    printWorkload(p, view.workload);
    p.print`(${view.args})`;
    p.attrDict(op, op.def.attributeNames);
    p.write(" : ");
    printSignature(p, view, view.results);
  },
  verify: (view) => verifyDispatch(view) || (view.entry_points.length === 0 && "needs an entry point"),
  verifySymbols(view, lookup) {
    const missing = view.entry_points.find((symbol) => !lookup(symbol));
    if (missing) return `undefined entry point: ${missing}`;
    const kernel = kernelOf(view);
    return kernel && verifyBindings(view, typesOf(kernel.body.body.arguments));
  },
  evaluate(args, view, machine) {
    const kernel = kernelOf(view);
    if (!kernel) throw new NoSemantics("dispatches to an executable whose code is not in the file");
    return evaluateDispatch(args, view, kernel, machine);
  },
});
