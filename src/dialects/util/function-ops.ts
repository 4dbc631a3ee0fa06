import { anyType, defineOp, FunctionType, flatSymbolRefAttr, SymbolRefAttr, TypeAttr, variadic } from "../kit.ts";
import {
  bodyOf,
  functionAttributes,
  functionBehavior,
  signatureAttributes,
  verifyCall,
  verifyReturn,
} from "../shared/functions.ts";

export const Func = defineOp("util.func", {
  summary: "A function",
  attributes: functionAttributes,
  regions: { body: "any" },
  ...functionBehavior,
});

export const Initializer = defineOp("util.initializer", {
  summary: "Runs once when the module is loaded",
  regions: { body: "any" },
  traits: ["affineScope", "allocationScope", "isolatedFromAbove", "noRegionArguments"],
  parents: ["builtin.module"],
  format: "attr-dict-with-keyword $body",
  verify: ({ body }) => body.isEmpty && "needs a body",
  initializerBody: ({ body }) => body,
});

export const Return = defineOp("util.return", {
  summary: "Returns from a function or an initializer",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["util.initializer", "util.func"],
  format: "attr-dict ($values^ `:` type($values))?",
  verify({ op, values }) {
    const fn = Func.match(op.parentOp);
    return fn ? verifyReturn(op, fn) : values.length > 0 && "cannot return values from an initializer";
  },
});

export const Call = defineOp("util.call", {
  summary: "Calls a function by name",
  operands: { args: variadic(anyType) },
  attributes: { callee: flatSymbolRefAttr, ...signatureAttributes },
  results: { results: variadic(anyType) },
  format: "$callee `(` $args `)` attr-dict `:` functional-type($args, $results)",
  verifySymbols({ op, callee }, lookup) {
    const type = lookup(callee)?.attribute("function_type");
    return type instanceof TypeAttr && type.value instanceof FunctionType
      ? verifyCall(op, type.value)
      : `'${callee}' does not reference a valid function`;
  },
  call: ({ callee, args }) => ({ callee: SymbolRefAttr.get(callee), args }),
  evaluate: ({ args }, { op, callee }, machine) => machine.call(bodyOf(op, callee), args),
});
