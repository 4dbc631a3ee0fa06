import {
  anyType,
  DialectData,
  defineOp,
  FunctionType,
  flatSymbolRefAttr,
  instanceOf,
  type Region,
  required,
  SymbolRefAttr,
  unitAttr,
  variadic,
} from "../kit.ts";
import {
  bodyOf,
  functionAttributes,
  functionBehavior,
  signatureAttributes,
  verifyCall,
  verifyReturn,
} from "../shared/functions.ts";

export const Func = defineOp("func.func", {
  summary: "A function",
  attributes: { ...functionAttributes, no_inline: unitAttr },
  regions: { body: "any" },
  defaultDialect: "func",
  ...functionBehavior,
});

export const Return = defineOp("func.return", {
  summary: "Returns from a function",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["func.func"],
  format: "attr-dict ($values^ `:` type($values))?",
  verify: ({ op }) => verifyReturn(op, Func.view(required(op.parentOp, "function"))),
});

export const Call = defineOp("func.call", {
  summary: "Calls a function by name",
  operands: { args: variadic(anyType) },
  attributes: { callee: flatSymbolRefAttr, ...signatureAttributes, no_inline: unitAttr },
  results: { results: variadic(anyType) },
  format: "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)",
  verifySymbols({ op, callee }, lookup) {
    const target = Func.match(lookup(callee));
    return target ? verifyCall(op, target.function_type) : `'${callee}' does not reference a valid function`;
  },
  call: ({ callee, args }) => ({ callee: SymbolRefAttr.get(callee), args }),
  evaluate: ({ args }, { op, callee }, machine) => machine.call(bodyOf(op, callee), args),
});

export const CallIndirect = defineOp("func.call_indirect", {
  summary: "Calls a function value",
  operands: { callee: instanceOf(FunctionType, "function type"), args: variadic(anyType) },
  attributes: signatureAttributes,
  results: { results: variadic(anyType) },
  derivedTypes: {
    args: {
      from: "callee",
      summary: "callee input types match argument types",
      derive: (type) => (type instanceof FunctionType ? type.inputs : undefined),
    },
    results: {
      from: "callee",
      summary: "callee result types match result types",
      derive: (type) => (type instanceof FunctionType ? type.results : undefined),
    },
  },
  format: "$callee `(` $args `)` attr-dict `:` type($callee)",
  call: ({ callee, args }) => ({ callee, args }),
  evaluate: ({ callee, args }, _, machine) => machine.call((callee as DialectData<Region>).content, args),
});

export const Constant = defineOp("func.constant", {
  summary: "A function as a value",
  attributes: { value: flatSymbolRefAttr },
  results: { result: anyType },
  traits: ["constant", "pure"],
  format: "attr-dict $value `:` type($result)",
  resultNames: "f",
  verifySymbols({ value, result }, lookup) {
    const type = Func.match(lookup(value))?.function_type;
    if (!type) return `reference to undefined function '${value}'`;
    return type !== result.type && "reference to function with mismatched type";
  },
  constantValue: ({ value }) => SymbolRefAttr.get(value),
  evaluate: (_, { op, value }) => new DialectData(bodyOf(op, value)),
});
