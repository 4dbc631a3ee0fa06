import { parsePropertiesAndAttributes, printProperties } from "../../syntax/property-list.ts";
import {
  anyAttr,
  anyType,
  defineOp,
  FunctionType,
  flatSymbolRefAttr,
  optionalAttr,
  SymbolRefAttr,
  stringAttr,
  TypeAttr,
  variadic,
} from "../kit.ts";
import {
  bodyOf,
  functionAttributes,
  functionBehavior,
  parseFunction,
  printFunction,
  signatureAttributes,
  verifyCall,
  verifyReturn,
} from "../shared/functions.ts";
import { parseSignature, parseTiedType, printSignature, tiedOperands, verifyTies } from "./tied-results.ts";

export const Func = defineOp("util.func", {
  summary: "A function",
  attributes: { ...functionAttributes, inlining_policy: optionalAttr(anyAttr), tied_operands: tiedOperands },
  regions: { body: "any" },
  ...functionBehavior,
  parse(p) {
    const ties: number[] = [];
    const fields = parseFunction(p, (named) => {
      const { type, tie } = parseTiedType(p, named);
      ties.push(tie);
      return type;
    });
    return { ...fields, tied_operands: ties.length > 0 ? ties : undefined };
  },
  // IREE reads ties among the attributes too, where a declaration needs no names for its arguments.
  print: (p, view) => printFunction(p, view, view.tied_operands?.some((tie) => tie >= 0) ? [] : ["tied_operands"]),
});

export const Initializer = defineOp("util.initializer", {
  summary: "Runs once when the module is loaded",
  attributes: { ...functionAttributes, sym_name: optionalAttr(stringAttr) },
  regions: { body: "any" },
  traits: ["affineScope", "allocationScope", "isolatedFromAbove", "noRegionArguments"],
  parents: ["builtin.module"],
  parse: (p) => ({ function_type: FunctionType.get([], []), discardable: p.attrDictWithKeyword(), body: p.region() }),
  print(p, { op, body }) {
    p.attrDict(op, ["function_type"], true);
    p.write(" ");
    p.region(body);
  },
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
  attributes: { callee: flatSymbolRefAttr, ...signatureAttributes, tied_operands: tiedOperands },
  results: { results: variadic(anyType) },
  parse(p) {
    const callee = p.symbolName();
    const refs = p.operands("(");
    const discardable = parsePropertiesAndAttributes(p);
    p.expect(":");
    return { callee, discardable, ...parseSignature(p, refs, () => []) };
  },
  print(p, { op, callee, args, tied_operands, results }) {
    p.print` ${SymbolRefAttr.get(callee)}(${args})`;
    printProperties(p, op, Object.keys(signatureAttributes));
    p.attrDict(op, op.def.attributeNames);
    p.write(" : ");
    printSignature(p, { args, tied_operands, argument_dims: [], result_dims: [] }, results);
  },
  verify: ({ args, results, tied_operands }) => verifyTies(tied_operands, args.length, results.length),
  verifySymbols({ op, callee }, lookup) {
    const type = lookup(callee)?.attribute("function_type");
    return type instanceof TypeAttr && type.value instanceof FunctionType
      ? verifyCall(op, type.value)
      : `'${callee}' does not reference a valid function`;
  },
  call: ({ callee, args }) => ({ callee: SymbolRefAttr.get(callee), args }),
  evaluate: ({ args }, { op, callee }, machine) => machine.call(bodyOf(op, callee), args),
});
