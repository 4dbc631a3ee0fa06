import {
  anyAttr,
  anyType,
  defaulted,
  defineOp,
  flatSymbolRefAttr,
  i32Attr,
  i64Attr,
  lookupSymbol,
  type Machine,
  NoSemantics,
  type Operation,
  optionalAttr,
  poison,
  Region,
  required,
  StringAttr,
  SymbolRefAttr,
  stringAttr,
  symbolNameAttr,
  typeKind,
  unitAttr,
} from "../kit.ts";
import { LINKAGES, linkageAttr, UNNAMED_ADDRESSES, unnamedAddress, VISIBILITIES, visibility } from "./attributes.ts";
import { stringType, verifyConstant } from "./constant-ops.ts";
import { Func, parseKeyword } from "./function-ops.ts";
import { layoutOf } from "./layout.ts";
import { Memory } from "./memory.ts";
import { FuncType, isCompatible, pointer, voidType } from "./types.ts";
import { dataOfConstant } from "./values.ts";

// biome-ignore format: a table
const SPELLED = [
  "linkage", "visibility_", "unnamed_addr", "thread_local_", "constant", "sym_name", "value", "global_type",
];

export const Global = defineOp("llvm.mlir.global", {
  summary: "Memory that lasts as long as the program",
  attributes: {
    sym_name: symbolNameAttr,
    global_type: typeKind(anyType, "any type attribute"),
    value: optionalAttr(anyAttr),
    constant: unitAttr,
    linkage: linkageAttr,
    visibility_: visibility,
    unnamed_addr: unnamedAddress,
    thread_local_: unitAttr,
    dso_local: unitAttr,
    alignment: optionalAttr(i64Attr),
    addr_space: defaulted(i32Attr, 0),
    section: optionalAttr(stringAttr),
  },
  regions: { initializer: "optionalBlock" },
  traits: ["isolatedFromAbove", "symbol", "linked"],
  parse(p) {
    const linkage = parseKeyword(p, LINKAGES);
    const visibility_ = parseKeyword(p, VISIBILITIES);
    const thread_local_ = p.eat("thread_local");
    const unnamed_addr = parseKeyword(p, UNNAMED_ADDRESSES);
    const constant = p.eat("constant");
    const sym_name = p.symbolName();
    const [value] = p.list("(", () => p.attribute());
    const discardable = p.attrDict();
    const [written] = p.optionalColonTypes();
    const global_type =
      written ??
      (value instanceof StringAttr ? stringType(value.value) : p.failOp("type can only be omitted for string globals"));
    const initializer = written && p.at("{") && !p.at("{-#") ? p.region() : new Region();
    const keywords = { linkage, visibility_, thread_local_, unnamed_addr, constant };
    return { ...keywords, sym_name, value, global_type, initializer, discardable };
  },
  print(
    p,
    { op, linkage, visibility_, thread_local_, unnamed_addr, constant, sym_name, value, global_type, initializer },
  ) {
    for (const keyword of [linkage, visibility_, thread_local_ && "thread_local", unnamed_addr, constant && "constant"])
      if (keyword) p.write(` ${keyword}`);
    p.print` ${SymbolRefAttr.get(sym_name)}(`;
    if (value) p.attribute(value);
    p.write(")");
    p.optionalDictionary(op.allAttributes.filter(([name]) => !SPELLED.includes(name)));
    if (value instanceof StringAttr) return;
    p.print` : ${global_type}`;
    if (initializer.isEmpty) return;
    p.write(" ");
    p.region(initializer, { entryArguments: false });
  },
  verify({ global_type: type, value, initializer, alignment }) {
    if (!isCompatible(type) || type === voidType || type instanceof FuncType)
      return "expects type to be a valid element type for an LLVM global";
    if (value && !initializer.isEmpty) return "cannot have both initializer value and region";
    if (alignment !== undefined && !Number.isInteger(Math.log2(alignment)))
      return "alignment attribute is not a power of 2";
    return value && verifyConstant(value, type);
  },
  verifyRegions({ global_type, initializer }) {
    const returned = initializer.entry?.terminator.operands;
    if (!returned) return undefined;
    if (returned.length === 0) return "initializer region cannot return void";
    const { type } = returned[0];
    return type !== global_type && `initializer region type '${type}' does not match global type '${global_type}'`;
  },
});

function addressOfSymbol(symbol: Operation, machine: Machine): bigint {
  const memory = Memory.of(machine);
  const known = memory.symbols.get(symbol);
  if (known !== undefined) return known;
  const global = Global.match(symbol);
  const address = memory.allocate(global ? layoutOf(global.global_type).size : 0, "static");
  // Before it is initialized, since its value may hold its own address.
  memory.symbols.set(symbol, address);
  if (!global) return address;
  const { value, initializer, global_type, linkage, sym_name } = global;
  if (!value && initializer.isEmpty && linkage === "external")
    throw new NoSemantics(`@${sym_name} is defined in another module`);
  const data = value
    ? dataOfConstant(value, global_type)
    : initializer.entry
      ? machine.call(initializer, [])[0]
      : poison;
  memory.store(address, global_type, data);
  return address;
}

export const AddressOf = defineOp("llvm.mlir.addressof", {
  summary: "A pointer to a global or a function",
  attributes: { global_name: flatSymbolRefAttr },
  results: { res: pointer },
  traits: ["constant", "pure"],
  format: "$global_name attr-dict `:` type($res)",
  verifySymbols({ global_name, res }, lookup) {
    const target = lookup(global_name);
    const global = Global.match(target);
    if (!global && !Func.match(target)) return "must reference a global defined by 'llvm.mlir.global' or 'llvm.func'";
    return (
      global &&
      global.addr_space !== res.type.addressSpace &&
      "pointer address space must match address space of the referenced global"
    );
  },
  constantValue: ({ global_name }) => SymbolRefAttr.get(global_name),
  evaluate: (_, { op, global_name }, machine) =>
    addressOfSymbol(required(lookupSymbol(op, global_name), `symbol @${global_name}`), machine),
});
