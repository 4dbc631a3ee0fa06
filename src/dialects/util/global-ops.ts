import { parsePropertiesAndAttributes, printProperties } from "../../syntax/property-list.ts";
import {
  anyAttr,
  anyType,
  defineOp,
  elementOf,
  flatSymbolRefAttr,
  haveCompatibleShapes,
  type Operation,
  optionalAttr,
  reads,
  type Type,
  typedAttr,
  unitAttr,
  type Verdict,
  writes,
} from "../kit.ts";
import { globalAttributes, loadGlobal, storeGlobal } from "../shared/globals.ts";

const areCompatible = (a: Type, b: Type): boolean =>
  a === b || (elementOf(a) === elementOf(b) && haveCompatibleShapes(a, b));

export const Global = defineOp("util.global", {
  summary: "A variable of the module",
  attributes: { ...globalAttributes, initial_value: optionalAttr(typedAttr), inlining_policy: optionalAttr(anyAttr) },
  traits: ["symbol"],
  parse(p) {
    const visibility = p.optionalKeyword(["public", "private", "nested"]);
    const head = {
      is_mutable: p.eat("mutable"),
      sym_name: p.symbolName(),
      discardable: parsePropertiesAndAttributes(p),
    };
    const declared = p.at("=") ? undefined : p.colonType();
    const initial_value = p.eat("=") ? p.attribute() : undefined;
    const type = declared ?? initial_value?.type ?? p.failOp("expected an initial value with a type");
    return { ...head, sym_visibility: visibility === "public" ? undefined : visibility, type, initial_value };
  },
  print(p, { op, sym_visibility = "public", is_mutable, sym_name, initial_value, type }) {
    p.print` ${sym_visibility} ${is_mutable ? "mutable " : ""}`;
    p.symbolName(sym_name);
    printProperties(p, op, ["inlining_policy"]);
    p.attrDict(op, op.def.attributeNames);
    if (initial_value?.type !== type) p.print` : ${type}`;
    if (initial_value) p.print` = ${initial_value}`;
  },
  verify: ({ type, initial_value }) =>
    initial_value?.type &&
    !areCompatible(type, initial_value.type) &&
    `initial value type mismatch; global is '${type}' but the initial value is '${initial_value.type}'`,
  globalVariable: ({ type, is_mutable, initial_value }) => ({
    type,
    isMutable: is_mutable,
    initialValue: initial_value,
  }),
});

function verifyAccess(name: string, target: Operation | undefined, access: string, type: Type): Verdict {
  const global = Global.match(target);
  if (!global) return `undefined global: @${name}`;
  return (
    !areCompatible(global.type, type) &&
    `global type mismatch; global @${name} is '${global.type}' but ${access} is '${type}'`
  );
}

export const GlobalLoad = defineOp("util.global.load", {
  summary: "The current value of a variable",
  attributes: { global: flatSymbolRefAttr, is_immutable: unitAttr },
  results: { result: anyType },
  format: "(`immutable` $is_immutable^)? $global attr-dict `:` type($result)",
  resultNames: ({ global }) => global,
  // Even an immutable variable changes while the initializers run.
  effects: () => [reads()],
  verifySymbols: ({ global, is_immutable, result }, lookup) =>
    verifyAccess(global, lookup(global), "load", result.type) ||
    (is_immutable && Global.match(lookup(global))?.is_mutable && "is marked immutable, but the global is mutable"),
  globalAccess: ({ global }) => ({ global }),
  evaluate: (_, { op, global }, machine) => loadGlobal(op, global, machine),
});

export const GlobalStore = defineOp("util.global.store", {
  summary: "Sets a variable",
  operands: { value: anyType },
  attributes: { global: flatSymbolRefAttr },
  format: "$value `,` $global attr-dict `:` type($value)",
  effects: () => [writes()],
  verifySymbols({ op, global, value }, lookup) {
    const mayStore =
      Global.match(lookup(global))?.is_mutable || op.findParent((outer) => !!outer.def.spec.initializerBody);
    return (
      verifyAccess(global, lookup(global), "store", value.type) ||
      (!mayStore && `global @${global} is not mutable, so only an initializer may store to it`)
    );
  },
  globalAccess: ({ global, value }) => ({ global, stored: value }),
  evaluate: ({ value }, { op, global }, machine) => storeGlobal(op, global, machine, value),
});
