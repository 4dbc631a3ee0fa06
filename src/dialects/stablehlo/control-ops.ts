import * as func from "../func/ops.ts";
import {
  anyAttr,
  anyType,
  arrayOf,
  type Data,
  DialectData,
  type Directive,
  defineOp,
  dictionaryAttr,
  exactly,
  flatSymbolRefAttr,
  i1,
  i32,
  i32Attr,
  optionalAttr,
  type ShapedData,
  stringAttr,
  symbolNameAttr,
  TensorType,
  TupleType,
  type Type,
  typesOf,
  variadic,
  writes,
} from "../kit.ts";
import { bodyOf, verifyCall } from "../shared/functions.ts";
import { optionalFlag } from "./attributes.ts";
import { checkRegion, checkResults } from "./checks.ts";
import type { Parsed } from "./syntax.ts";
import { FUNCTIONAL } from "./syntax.ts";
import { hloValue, tuple } from "./types.ts";

const PREDICATE = TensorType.get([], i1);
const someValues = { results: { results: variadic(hloValue) } };
const onlyElement = (data: Data): unknown => (data as ShapedData).elements[0];

export const Return = defineOp("stablehlo.return", {
  summary: "Gives the results of a region",
  operands: { values: variadic(hloValue) },
  traits: ["pure", "returnLike", "terminator"],
  format: "$values attr-dict (`:` type($values)^)?",
});

export const If = defineOp("stablehlo.if", {
  summary: "Runs one of two regions",
  operands: { pred: exactly(PREDICATE, "0D tensor of bool values") },
  ...someValues,
  regions: { true_branch: "oneBlock", false_branch: "oneBlock" },
  traits: ["recursiveEffects"],
  verifyRegions: ({ op, results }) =>
    op.regions.map((each) => checkRegion("a branch", each, [], typesOf(results))).find(Boolean),
  evaluate: ({ pred }, { true_branch, false_branch }, machine) =>
    machine.run(onlyElement(pred) ? true_branch : false_branch, []),
});

export const Case = defineOp("stablehlo.case", {
  summary: "Runs the region at an index, or the last if there is none there",
  operands: { index: exactly(TensorType.get([], i32), "0D tensor of 32-bit signless integer values") },
  ...someValues,
  regions: { branches: "oneBlock[]" },
  traits: ["recursiveEffects"],
  verify: ({ branches }) => branches.length === 0 && "needs at least one branch",
  verifyRegions: ({ branches, results }) =>
    branches.map((each) => checkRegion("a branch", each, [], typesOf(results))).find(Boolean),
  evaluate: ({ index }, { branches }, machine) =>
    machine.run(branches[Number(onlyElement(index))] ?? branches[branches.length - 1], []),
});

export const While = defineOp("stablehlo.while", {
  summary: "Takes some values through a body for as long as a condition holds",
  operands: { inits: variadic(hloValue) },
  ...someValues,
  regions: { cond: "oneBlock", body: "oneBlock" },
  traits: ["recursiveEffects"],
  speculatable: () => false,
  parse(p) {
    const assignments = p.assignments();
    const types = assignments.length > 0 ? p.colonTypes() : [];
    const inits = p.resolveAll(
      assignments.map(({ value }) => value),
      types,
    );
    const args = assignments.map(({ name }, i) => ({ ref: name, type: types[i] }));
    const discardable = p.attrDictWithKeyword();
    p.expect("cond");
    const cond = p.region(args);
    p.expect("do");
    return { inits, results: types, discardable, cond, body: p.region(args) };
  },
  print(p, { op, inits, cond, body }) {
    p.write("(");
    p.separated(inits, (init, i) => p.print`${body.body.arguments[i]} = ${init}`);
    p.write(")");
    if (inits.length > 0) p.print` : ${typesOf(inits)}`;
    p.attrDict(op, [], true);
    p.newline();
    p.write("cond ");
    p.region(cond, { entryArguments: false });
    p.write(" do ");
    p.region(body, { entryArguments: false });
  },
  argumentNames: (_, { body }) => body.arguments.map(() => "iterArg"),
  verify: ({ op, inits }) => checkResults(op, typesOf(inits)),
  verifyRegions: ({ inits, cond, body }) =>
    checkRegion("the condition", cond, typesOf(inits), [PREDICATE]) ||
    checkRegion("the body", body, typesOf(inits), typesOf(inits)),
  evaluate({ inits }, { cond, body }, machine) {
    let values: readonly Data[] = inits;
    while (onlyElement(machine.run(cond, values)[0])) values = machine.run(body, values);
    return values;
  },
});

/** One list of types, for the operands and the results alike. */
const Pairwise: Directive = {
  parse(p): Parsed {
    const types = p.types();
    return [types, types];
  },
  print: (p, types: readonly Type[]) => p.types(types),
};

export const OptimizationBarrier = defineOp("stablehlo.optimization_barrier", {
  summary: "Its operands",
  operands: { values: variadic(hloValue) },
  ...someValues,
  traits: ["pure"],
  format: "attr-dict ($values^ `:` custom<Pairwise>(type($values), type($results))):(`(` `)`)?",
  directives: { Pairwise },
  verify: ({ op, values }) => checkResults(op, typesOf(values)),
  evaluate: ({ values }) => values,
});

export const Tuple = defineOp("stablehlo.tuple", {
  summary: "Several values as one",
  operands: { val: variadic(hloValue) },
  results: { result: tuple },
  traits: ["pure"],
  derivedTypes: {
    val: {
      from: "result",
      summary: "the operands are the tuple's members",
      derive: (type) => (type instanceof TupleType ? type.members : undefined),
    },
  },
  format: "$val attr-dict `:` type($result)",
  evaluate: ({ val }) => new DialectData(val),
});

export const GetTupleElement = defineOp("stablehlo.get_tuple_element", {
  summary: "A member of a tuple",
  operands: { operand: tuple },
  attributes: { index: i32Attr },
  results: { result: hloValue },
  traits: ["pure"],
  format: `$operand \`[\` $index \`]\` ${FUNCTIONAL}`,
  verify: ({ op, operand: { type }, index }) =>
    type.members[index]
      ? checkResults(op, [type.members[index]])
      : `has the index ${index}, which is outside '${type}'`,
  evaluate: ({ operand }, { index }) => (operand as DialectData<readonly Data[]>).content[index],
});

export const Composite = defineOp("stablehlo.composite", {
  summary: "A named operation, which means what a function does",
  operands: { inputs: variadic(hloValue) },
  attributes: {
    name: stringAttr,
    composite_attributes: optionalAttr(dictionaryAttr),
    decomposition: flatSymbolRefAttr,
    version: optionalAttr(i32Attr),
  },
  ...someValues,
  format: `$name $inputs ${FUNCTIONAL}`,
  verifySymbols({ op, decomposition }, lookup) {
    const target = func.Func.match(lookup(decomposition));
    return target ? verifyCall(op, target.function_type) : `'${decomposition}' does not reference a valid function`;
  },
  evaluate: ({ inputs }, { op, decomposition }, machine) => machine.call(bodyOf(op, decomposition), inputs),
});

const anything = optionalAttr(anyAttr);

export const CustomCall = defineOp("stablehlo.custom_call", {
  summary: "An operation that is known by its name alone",
  operands: { inputs: variadic(anyType) },
  attributes: {
    call_target_name: symbolNameAttr,
    has_side_effect: optionalFlag,
    backend_config: anything,
    api_version: optionalAttr(i32Attr),
    called_computations: optionalAttr(arrayOf(flatSymbolRefAttr, "flat symbol ref array attribute")),
    operand_layouts: anything,
    result_layouts: anything,
    output_operand_aliases: anything,
  },
  results: { results: variadic(anyType) },
  format: `$call_target_name \`(\` $inputs \`)\` ${FUNCTIONAL}`,
  effects: ({ has_side_effect }) => (has_side_effect ? [writes()] : []),
});
