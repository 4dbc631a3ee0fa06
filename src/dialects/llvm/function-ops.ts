import {
  anyType,
  defaulted,
  defineOp,
  FunctionType,
  flatSymbolRefAttr,
  i32ArrayAttr,
  i64Attr,
  instanceOf,
  lookupSymbol,
  type Operation,
  type OpParser,
  type OpPrinter,
  opError,
  optional,
  optionalAttr,
  required,
  SymbolRefAttr,
  type Type,
  typeKind,
  typesOf,
  UndefinedBehavior,
  unitAttr,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import {
  functionAttributes,
  parseFunctionBody,
  parseSignature,
  printFunctionBody,
  printSignature,
  signatureAttributes,
  verifyFunction,
} from "../shared/functions.ts";
import {
  CONVENTIONS,
  conventionAttr,
  fastmathFlags,
  hint,
  LINKAGES,
  linkageAttr,
  TAIL_CALLS,
  tailCallAttr,
  UNNAMED_ADDRESSES,
  unnamedAddress,
  VISIBILITIES,
  visibility,
} from "./attributes.ts";
import { addUnlowered } from "./calling.ts";
import { callFunction } from "./library.ts";
import { Memory } from "./memory.ts";
import { compatible, FuncType, funcType, isCompatible, pointer, voidType } from "./types.ts";

/** One of `choices`, or else the first, which goes without saying. */
export function parseKeyword<Choice extends string>(p: OpParser, choices: readonly Choice[]): Choice {
  return (p.optionalKeyword(choices.filter(Boolean)) as Choice | undefined) ?? choices[0];
}

export function printKeyword(p: OpPrinter, keyword: string | undefined, choices: readonly string[]): void {
  if (keyword && keyword !== choices[0]) p.write(` ${keyword}`);
}

const funcTypeAttr = typeKind(instanceOf(FuncType, ""), "type attribute of LLVM function type");
const CConv = defaulted(conventionAttr, "ccc");
const promises = { convergent: unitAttr, no_unwind: unitAttr, will_return: unitAttr, memory_effects: hint };
const inlining = { no_inline: unitAttr, always_inline: unitAttr, inline_hint: unitAttr };

function funcTypeOf(p: OpParser, { inputs, results }: FunctionType, isVariadic = false): FuncType {
  if (results.length > 1)
    p.failOp("failed to construct function type: expected zero or one function result", p.opStart);
  if (!inputs.every(isCompatible))
    p.failOp("failed to construct function type: expected LLVM type for function arguments", p.opStart);
  if (!results.every(isCompatible))
    p.failOp("failed to construct function type: expected LLVM type for function results", p.opStart);
  return funcType(results[0] ?? voidType, inputs, isVariadic);
}

export const Func = defineOp("llvm.func", {
  summary: "A function",
  attributes: {
    ...functionAttributes,
    function_type: funcTypeAttr,
    linkage: defaulted(linkageAttr, "external"),
    CConv,
    visibility_: visibility,
    unnamed_addr: unnamedAddress,
    dso_local: unitAttr,
    alignment: optionalAttr(i64Attr),
    passthrough: hint,
    ...promises,
    ...inlining,
  },
  regions: { body: "any" },
  traits: ["affineScope", "allocationScope", "isolatedFromAbove", "symbol", "linked"],
  parse(p) {
    const linkage = parseKeyword(p, LINKAGES);
    const visibility_ = parseKeyword(p, VISIBILITIES);
    const unnamed_addr = parseKeyword(p, UNNAMED_ADDRESSES);
    const CConv = parseKeyword(p, CONVENTIONS);
    const sym_name = p.symbolName();
    const { named, arg_attrs, res_attrs, ...signature } = parseSignature(p, { mayBeVariadic: true });
    const function_type = funcTypeOf(p, signature.function_type, signature.isVariadic);
    const discardable = p.attrDictWithKeyword();
    const body = parseFunctionBody(p, named);
    return {
      linkage,
      visibility_,
      unnamed_addr,
      CConv,
      sym_name,
      function_type,
      arg_attrs,
      res_attrs,
      body,
      discardable,
    };
  },
  print(p, { op, linkage, visibility_, unnamed_addr, CConv, sym_name, function_type, arg_attrs, res_attrs, body }) {
    const { inputs, results, isVariadic } = function_type;
    printKeyword(p, linkage, LINKAGES);
    printKeyword(p, visibility_, VISIBILITIES);
    printKeyword(p, unnamed_addr, UNNAMED_ADDRESSES);
    printKeyword(p, CConv, CONVENTIONS);
    p.write(" ");
    p.symbolName(sym_name);
    printSignature(p, { function_type: FunctionType.get(inputs, results), arg_attrs, res_attrs, isVariadic }, body);
    const spelled = ["linkage", "visibility_", "unnamed_addr", "CConv", "sym_name", "function_type"];
    p.attrDict(op, [...spelled, ...Object.keys(signatureAttributes)], true);
    printFunctionBody(p, body);
  },
  verify(view) {
    const { linkage, body } = view;
    if (linkage === "common") return "functions cannot have 'common' linkage";
    if (body.isEmpty && linkage !== "external" && linkage !== "extern_weak")
      return "external functions must have 'external' or 'extern_weak' linkage";
    return verifyFunction(view);
  },
  callableBody: ({ body }) => body,
  parameters: ({ function_type }) => function_type,
  unlowered:
    ({ op, sym_name: callee, function_type: type, CConv }) =>
    (original): Operation | undefined =>
      addUnlowered(op, type, original, (b, callee_operands) =>
        b.create(Call, { callee, callee_operands, CConv, result: type.results[0] }),
      ),
});

export const Return = defineOp("llvm.return", {
  summary: "Returns from a function, or gives a global its value",
  operands: { arg: optional(compatible) },
  traits: ["pure", "returnLike", "terminator"],
  format: "attr-dict ($arg^ `:` type($arg))?",
  verify({ op, arg }) {
    const fn = Func.match(op.parentOp);
    const expected = fn?.function_type.results[0];
    if (!fn || expected === arg?.type) return undefined;
    const problem = !expected ? "expected no operands" : !arg ? "expected 1 operand" : "mismatching result types";
    return opError(op, problem, { message: "when returning from function", location: fn.op.location });
  },
});

interface CallParts {
  readonly callee: string | undefined;
  readonly callee_operands: readonly Value[];
}

/** The operands of a call, less the pointer that it calls. */
export const argumentsOf = ({ callee, callee_operands }: CallParts): readonly Value[] =>
  callee === undefined ? callee_operands.slice(1) : callee_operands;

function verifyArguments(
  args: readonly Value[],
  result: Type | undefined,
  { inputs, results, isVariadic }: FuncType,
): Verdict {
  if (isVariadic ? args.length < inputs.length : args.length !== inputs.length)
    return `incorrect number of operands (${args.length}) for ${isVariadic ? "varargs callee (expecting at least" : "callee (expecting"}: ${inputs.length})`;
  const i = inputs.findIndex((type, at) => type !== args[at].type);
  if (i >= 0) return `operand type mismatch for operand ${i}: '${args[i].type}' != '${inputs[i]}'`;
  if (result === results[0]) return undefined;
  if (!result) return "expected function call to produce a value";
  if (!results[0]) return "calling function with void result must not produce values";
  return `result type mismatch: '${result}' != '${results[0]}'`;
}

function functionAt(address: bigint, call: Operation, memory: Memory): Operation {
  const fn = Func.match(memory.symbolAt(address));
  if (!fn) throw new UndefinedBehavior("calls a pointer that is no function's");
  const mismatch = verifyArguments(call.operands.slice(1), call.results[0]?.type, fn.function_type);
  if (mismatch) throw new UndefinedBehavior(`calls @${fn.sym_name} as a function of another type`);
  return fn.op;
}

export const Call = defineOp("llvm.call", {
  summary: "Calls a function by name, or the pointer that is its first operand",
  operands: { callee_operands: variadic(anyType), op_bundle_operands: variadic(compatible) },
  attributes: {
    callee: optionalAttr(flatSymbolRefAttr),
    var_callee_type: optionalAttr(funcTypeAttr),
    fastmathFlags,
    CConv,
    TailCallKind: defaulted(tailCallAttr, "none"),
    op_bundle_sizes: defaulted(i32ArrayAttr, []),
    ...signatureAttributes,
    ...promises,
    ...inlining,
  },
  results: { result: optional(compatible) },
  parse(p) {
    const CConv = parseKeyword(p, CONVENTIONS);
    const TailCallKind = parseKeyword(p, TAIL_CALLS);
    const target = p.optionalOperand();
    const callee = target ? undefined : p.symbolName();
    const args = p.operands("(");
    const [var_callee_type] = p.eat("vararg") ? p.list("(", () => p.typeOfKind(instanceOf(FuncType, ""))) : [];
    const discardable = p.attrDict();
    p.expect(":");
    const called = target ? [p.resolve(target, p.type())] : [];
    if (target) p.expect(",");
    const { function_type, arg_attrs, res_attrs } = parseSignature(p);
    if (function_type.results.length > 1) p.failOp("expected function with 0 or 1 result");
    const callee_operands = [...called, ...p.resolveAll(args, function_type.inputs)];
    const [result] = function_type.results;
    return { CConv, TailCallKind, callee, var_callee_type, callee_operands, arg_attrs, res_attrs, result, discardable };
  },
  print(p, view) {
    const { op, callee, callee_operands, var_callee_type, arg_attrs, res_attrs } = view;
    const args = argumentsOf(view);
    printKeyword(p, view.CConv, CONVENTIONS);
    printKeyword(p, view.TailCallKind, TAIL_CALLS);
    p.print` ${callee === undefined ? callee_operands[0] : SymbolRefAttr.get(callee)}(${args})`;
    if (var_callee_type) p.print` vararg(${var_callee_type})`;
    const spelled = ["callee", "var_callee_type", "CConv", "TailCallKind", "op_bundle_sizes", "operandSegmentSizes"];
    p.attrDict(op, [
      ...spelled,
      ...Object.keys(signatureAttributes),
      ...(view.fastmathFlags.length ? [] : ["fastmathFlags"]),
    ]);
    p.write(" : ");
    if (callee === undefined) p.print`${callee_operands[0].type}, `;
    printSignature(p, { function_type: FunctionType.get(typesOf(args), typesOf(op.results)), arg_attrs, res_attrs });
    if (op.resultCount === 0) p.write(" -> ()");
  },
  verify(view) {
    const { callee, callee_operands, op_bundle_operands, var_callee_type, result } = view;
    if (op_bundle_operands.length > 0) return "has operand bundles, which Tessera lacks";
    if (callee === undefined && !(callee_operands[0] && pointer.test(callee_operands[0].type)))
      return "must have either a `callee` attribute or a pointer as its first operand";
    if (var_callee_type && !var_callee_type.isVariadic)
      return "expected var_callee_type to be a variadic function type";
    return var_callee_type && verifyArguments(argumentsOf(view), result?.type, var_callee_type);
  },
  verifySymbols({ callee, callee_operands, var_callee_type, result }, lookup) {
    if (callee === undefined) return undefined;
    const target = lookup(callee);
    if (!target) return `'${callee}' does not reference a symbol in the current scope`;
    const type = Func.match(target)?.function_type;
    if (!type) return `'${callee}' does not reference a valid LLVM function`;
    if (type.isVariadic && !var_callee_type) return "missing var_callee_type attribute for vararg call";
    return verifyArguments(callee_operands, result?.type, type);
  },
  call: (view) => ({
    callee: view.callee === undefined ? view.callee_operands[0] : SymbolRefAttr.get(view.callee),
    args: argumentsOf(view),
  }),
  evaluate({ callee_operands: operands }, { op, callee }, machine) {
    if (callee !== undefined)
      return callFunction(required(lookupSymbol(op, callee), `function @${callee}`), operands, machine);
    return callFunction(functionAt(operands[0] as bigint, op, Memory.of(machine)), operands.slice(1), machine);
  },
});
