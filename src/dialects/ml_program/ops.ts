import {
  anyAttr,
  anyType,
  defineOp,
  type Operation,
  optionalAttr,
  reads,
  type SymbolRefAttr,
  symbolRefAttr,
  type Type,
  type Verdict,
  writes,
} from "../kit.ts";
import { globalAttributes, loadGlobal, storeGlobal } from "../shared/globals.ts";

export const Global = defineOp("ml_program.global", {
  summary: "A variable of the module",
  attributes: { ...globalAttributes, value: optionalAttr(anyAttr) },
  traits: ["symbol"],
  parse(p) {
    const sym_visibility =
      p.optionalKeyword(["public", "private", "nested"]) ?? p.failOp("expected 'public', 'private', or 'nested'");
    const is_mutable = p.eat("mutable");
    const sym_name = p.symbolName();
    const value = p.eat("(") ? p.attribute() : undefined;
    if (value) p.expect(")");
    return { sym_visibility, is_mutable, sym_name, value, type: p.colonType(), discardable: p.attrDict() };
  },
  print(p, { op, sym_visibility = "public", is_mutable, sym_name, value, type }) {
    p.print` ${sym_visibility} ${is_mutable ? "mutable " : ""}`;
    p.symbolName(sym_name);
    if (value) p.print`(${value})`;
    p.print` : ${type}`;
    p.attrDict(op, op.def.attributeNames);
  },
  verify: ({ is_mutable, value }) => !is_mutable && !value && "immutable global must have an initial value",
  globalVariable: ({ type, is_mutable, value }) => ({ type, isMutable: is_mutable, initialValue: value }),
});

function verifyLoad(name: SymbolRefAttr, target: Operation | undefined, type: Type): Verdict {
  const global = Global.match(target);
  if (!global) return `undefined global: ${name}`;
  return global.type !== type && `cannot load from global typed '${global.type}' as '${type}'`;
}

const loadParts = {
  attributes: { global: symbolRefAttr },
  results: { result: anyType },
  format: "$global `:` type($result) attr-dict",
  resultNames: ({ global }: { global: SymbolRefAttr }): string | undefined => global.path.at(-1),
};

export const GlobalLoad = defineOp("ml_program.global_load", {
  summary: "The current value of a variable",
  ...loadParts,
  effects: () => [reads()],
  verifySymbols: ({ global, result }, lookup) => verifyLoad(global, lookup(global), result.type),
  globalAccess: ({ global }) => ({ global }),
  evaluate: (_, { op, global }, machine) => loadGlobal(op, global, machine),
});

export const GlobalLoadConst = defineOp("ml_program.global_load_const", {
  summary: "The value of a variable that never changes",
  ...loadParts,
  traits: ["pure"],
  verifySymbols: ({ global, result }, lookup) =>
    Global.match(lookup(global))?.is_mutable
      ? `cannot load as const from mutable global ${global}`
      : verifyLoad(global, lookup(global), result.type),
  globalAccess: ({ global }) => ({ global }),
  evaluate: (_, { op, global }, machine) => loadGlobal(op, global, machine),
});

export const GlobalStore = defineOp("ml_program.global_store", {
  summary: "Sets a variable",
  operands: { value: anyType },
  attributes: { global: symbolRefAttr },
  format: "$global `=` $value `:` type($value) attr-dict",
  effects: () => [writes()],
  verifySymbols({ global, value }, lookup) {
    const target = Global.match(lookup(global));
    if (!target) return `undefined global: ${global}`;
    if (!target.is_mutable) return `cannot store to an immutable global ${global}`;
    return target.type !== value.type && `cannot store to a global typed '${target.type}' from '${value.type}'`;
  },
  globalAccess: ({ global, value }) => ({ global, stored: value }),
  evaluate: ({ value }, { op, global }, machine) => storeGlobal(op, global, machine, value),
});
