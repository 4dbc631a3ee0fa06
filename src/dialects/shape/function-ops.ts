import {
  ArrayAttr,
  type Attribute,
  anyType,
  defineDiscardableAttribute,
  defineOp,
  dictionaryAttr,
  indexType,
  type Operation,
  optionalAttr,
  plainError,
  required,
  type ShapedData,
  SymbolRefAttr,
  sameItems,
  stringAttr,
  symbolIn,
  typesOf,
  variadic,
} from "../kit.ts";
import { functionAttributes, functionBehavior } from "../shared/functions.ts";
import { HAND_OVER_FORMAT } from "./constraint-ops.ts";
import { shapeOrExtents, shapeType, sizeType } from "./types.ts";

export const Reduce = defineOp("shape.reduce", {
  summary: "Runs a region on each position and extent of a shape, carrying values along",
  operands: { shape: shapeOrExtents, initVals: variadic(anyType) },
  results: { result: variadic(anyType) },
  regions: { region: "oneBlock" },
  implicitTerminator: "shape.yield",
  parse(p) {
    const [shape = p.failOp("expected a shape operand"), ...inits] = p.operands("(");
    const shapeValue = p.resolve(shape, p.colonType());
    const result = p.optionalArrowTypes();
    return {
      shape: shapeValue,
      initVals: p.resolveAll(inits, result),
      result,
      region: p.region(),
      discardable: p.attrDict(),
    };
  },
  print(p, { op, shape, result, region }) {
    p.print`(${op.operands}) : ${shape.type}`;
    p.optionalArrowTypes(typesOf(result));
    p.write(" ");
    p.region(region);
    p.attrDict(op);
  },
  verify({ shape, initVals, region }) {
    const types = typesOf(region.body.arguments);
    if (types.length !== initVals.length + 2)
      return `ReduceOp body is expected to have ${initVals.length + 2} arguments`;
    if (types[0] !== indexType) return "argument 0 of ReduceOp body is expected to be of IndexType";
    const [extent, name, container] =
      shape.type === shapeType ? [sizeType, "SizeType", "a ShapeType"] : [indexType, "IndexType", "an extent tensor"];
    if (types[1] !== extent)
      return `argument 1 of ReduceOp body is expected to be of ${name} if the ReduceOp operates on ${container}`;
    const wrong = initVals.findIndex(({ type }, i) => type !== types[i + 2]);
    return wrong >= 0 && `type mismatch between argument ${wrong + 2} of ReduceOp body and initial value ${wrong}`;
  },
  evaluate({ shape, initVals }, { region }, machine) {
    let carried = initVals;
    for (const [position, extent] of Array.from((shape as ShapedData).elements).entries())
      carried = machine.run(region, [BigInt(position), extent, ...carried]);
    return carried;
  },
});

export const Yield = defineOp("shape.yield", {
  summary: "Gives the carried values of `shape.reduce`",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["shape.reduce", "shape.function_library"],
  format: HAND_OVER_FORMAT,
  verify({ op, values }) {
    const { results } = required(op.parentOp, "parent");
    if (results.length !== values.length) return "number of operands does not match number of results of its parent";
    return !sameItems(typesOf(results), typesOf(values)) && "types mismatch between yield op and its parent";
  },
});

export const FunctionLibrary = defineOp("shape.function_library", {
  summary: "Shape functions, and the ops that each describes",
  attributes: { sym_name: stringAttr, sym_visibility: optionalAttr(stringAttr), mapping: dictionaryAttr },
  regions: { body: "any" },
  traits: [
    "affineScope",
    "isolatedFromAbove",
    "noRegionArguments",
    "noTerminator",
    "singleBlock",
    "symbol",
    "symbolTable",
  ],
  defaultDialect: "shape",
  parse(p) {
    const header = { sym_name: p.symbolName(), discardable: p.attrDictWithKeyword(), body: p.region() };
    p.expect("mapping");
    return { ...header, mapping: p.dictionary() };
  },
  print(p, { op, sym_name, body, mapping }) {
    p.write(" ");
    p.symbolName(sym_name);
    p.attrDict(op, ["sym_name", "mapping"], true);
    p.write(" ");
    p.region(body, { entryArguments: false, terminators: false });
    p.print` mapping ${mapping}`;
  },
});

export const Func = defineOp("shape.func", {
  summary: "A function that computes shapes",
  attributes: functionAttributes,
  regions: { body: "any" },
  defaultDialect: "shape",
  ...functionBehavior,
});

export const Return = defineOp("shape.return", {
  summary: "Returns from a shape function",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["shape.func"],
  format: HAND_OVER_FORMAT,
});

function verifyLibraryList(op: Operation, items: readonly Attribute[]): string | undefined {
  const described = new Set<string>();
  for (const item of items) {
    if (!(item instanceof SymbolRefAttr)) return "only SymbolRefAttr allowed in shape.lib attribute array";
    const library = FunctionLibrary.match(symbolIn(op, item.path[0]));
    if (!library) return `${item} does not refer to FunctionLibraryOp`;
    for (const [name] of library.mapping.entries) {
      if (described.has(name)) return `only one op to shape mapping allowed, found multiple for \`"${name}"\``;
      described.add(name);
    }
  }
  return undefined;
}

/** What is wrong with `shape.lib`, which names the libraries that apply inside `op`. */
function faultOfLibraries(op: Operation, value: Attribute): string | false | undefined {
  if (!op.has("symbolTable")) return "shape.lib attribute may only be on op implementing SymbolTable";
  if (value instanceof ArrayAttr) return verifyLibraryList(op, value.items);
  if (!(value instanceof SymbolRefAttr))
    return "only SymbolRefAttr or array of SymbolRefAttrs allowed as shape.lib attribute";
  const target = symbolIn(op, value.path[0]);
  if (!target) return `shape function library ${value} not found`;
  return !FunctionLibrary.match(target) && `${value} required to be shape function library`;
}

defineDiscardableAttribute("shape.lib", (op, value) => {
  const fault = faultOfLibraries(op, value);
  return fault && plainError(op, fault);
});
