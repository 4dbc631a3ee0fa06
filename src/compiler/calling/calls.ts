import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  FunctionType,
  indexType,
  lookupSymbol,
  type Operation,
  type Region,
  type Rewriter,
  type Rule,
  rule,
  type Type,
  typesOf,
} from "../../dialects/kit.ts";
import { opOfMathFunction } from "../../dialects/math/libm.ts";
import { instantiateOn } from "../../dialects/shared/instantiate.ts";
import * as util from "../../dialects/util/ops.ts";
import { lower } from "../../rewrite/lower.ts";
import { retype, viewedAs } from "../retyping/retype.ts";
import { choose } from "../single-ops.ts";
import { cannotCompile } from "../unsupported.ts";

/** Makes the body of a `util.func` or `util.initializer` fit for a `func.func`. */
export function asFunctionBody(body: Region): Region {
  for (const { terminator } of body.blocks)
    if (terminator.def === util.Return) {
      Builder.before(terminator).create(func.Return, { values: terminator.operands });
      terminator.erase();
    }
  return body;
}

/** util.func -> func.func */
const lowerFunction = rule("lower-util-func", util.Func, {
  match: () => true,
  build: (_, b, { sym_name, sym_visibility, function_type, arg_attrs, res_attrs, body }) =>
    b.create(func.Func, { sym_name, sym_visibility, function_type, arg_attrs, res_attrs, body: asFunctionBody(body) }),
});

/** util.call -> func.call */
const lowerCall = rule("lower-util-call", util.Call, {
  match: () => true,
  build: (_, b, { callee, args, results }) => b.create(func.Call, { callee, args, results: typesOf(results) }),
});

/** call @sinf(x) -> math.sin(x), and so on for C's other math functions */
const lowerMathCall = rule("lower-math-call", func.Call, {
  match: ({ op, callee, args, results }) =>
    func.Func.match(lookupSymbol(op, callee))?.body.isEmpty &&
    opOfMathFunction(callee, typesOf(args), typesOf(results)),
  build: (def, b, { op, args }) => b.insert(instantiateOn(def, args, op.result.type, {}, op)).results,
});

export const callRules: readonly Rule[] = [lowerFunction, lowerCall, lowerMathCall];

/** Functions as values become their positions among those of the same type, and an indirect call chooses by that. */
export function lowerIndirectCalls(module: Operation, rewriter: Rewriter): void {
  const candidates = new Map<Type, string[]>();
  const namesOf = (type: Type): string[] => candidates.get(type) ?? [];
  module.walk((op) => {
    const constant = func.Constant.match(op);
    if (constant) candidates.set(op.result.type, [...new Set([...namesOf(op.result.type), constant.value])]);
  });
  if (candidates.size === 0) return;

  /** func.constant @f -> the position of f */
  const numberFunction = rule("number-function", func.Constant, {
    match: () => true,
    build: (_, b, { value, result: { type } }) =>
      viewedAs(b, [arith.indexValue(b, namesOf(type).indexOf(value))], [type])[0],
  });
  /** call_indirect f(x) -> if f == 0 { call @a(x) } else { call @b(x) } */
  const chooseCallee = rule("choose-callee", func.CallIndirect, {
    match: ({ callee }) => candidates.get(callee.type),
    build: (names, b, { callee: chosen, args, results }) =>
      choose(
        b,
        viewedAs(b, [chosen], [indexType])[0],
        names.map((callee) => (inner) => inner.create(func.Call, { callee, args, results: typesOf(results) })),
      ),
  });
  lower(module, rewriter, [numberFunction, chooseCallee]);
  retype(module, rewriter, {
    name: "functions-to-indices",
    convert: (type) => [type instanceof FunctionType ? indexType : type],
  });
}

export function refuseExternalCalls(module: Operation): void {
  module.walk((op) => {
    const callee = func.Call.match(op)?.callee;
    if (callee !== undefined && func.Func.match(lookupSymbol(op, callee))?.body.isEmpty)
      cannotCompile(op, `the function @${callee} has no body, and a module cannot call outside itself`);
  });
}
