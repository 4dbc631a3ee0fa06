import {
  type Attribute,
  anyType,
  type Data,
  dataOfAttribute,
  lookupSymbol,
  type Machine,
  type Operation,
  optionalAttr,
  poison,
  type Region,
  required,
  type SymbolRefAttr,
  stringAttr,
  symbolNameAttr,
  type Type,
  typeKind,
  unitAttr,
  type Value,
} from "../kit.ts";

/** A variable that holds a value, not a buffer, for as long as the program is loaded. */
export interface GlobalVariable {
  readonly type: Type;
  readonly isMutable: boolean;
  readonly initialValue?: Attribute;
}

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    globalVariable: GlobalVariable;
    /** The variable that the op loads as its result, or else stores `stored` in. */
    globalAccess: { readonly global: string | SymbolRefAttr; readonly stored?: Value };
    /** Runs once, in the order of the module, before any function does. */
    initializerBody: Region;
  }
}

export const globalAttributes = {
  sym_name: symbolNameAttr,
  sym_visibility: optionalAttr(stringAttr),
  type: typeKind(anyType, "any type attribute"),
  is_mutable: unitAttr,
};

/** The op that defines the variable, once the initializers beside it have run. */
function initialized(user: Operation, symbol: string | SymbolRefAttr, machine: Machine): Operation {
  const global = required(lookupSymbol(user, symbol), `global ${symbol}`);
  const module = required(global.parentOp, "module");
  if (machine.state.has(module)) return global;
  machine.state.set(module, poison);
  for (const op of module.regions[0].body.ops) {
    const body = op.ask("initializerBody");
    if (body) machine.call(body, []);
  }
  return global;
}

/** A variable that has no value yet gives poison. */
export function loadGlobal(user: Operation, symbol: string | SymbolRefAttr, machine: Machine): Data {
  const global = initialized(user, symbol, machine);
  const initialValue = global.ask("globalVariable")?.initialValue;
  return machine.state.get(global) ?? (initialValue ? dataOfAttribute(initialValue) : poison);
}

export function storeGlobal(user: Operation, symbol: string | SymbolRefAttr, machine: Machine, data: Data): undefined {
  machine.state.set(initialized(user, symbol, machine), data);
}
