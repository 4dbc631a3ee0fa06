import { castMeanings } from "../builtin/ops.ts";
import {
  type Attribute,
  type Builder,
  type Dialect,
  opsIn,
  SymbolRefAttr,
  TupleType,
  type Type,
  type Value,
} from "../kit.ts";
import { attributeParsers, poisonAttr, undefAttr, zeroAttr } from "./attributes.ts";
import { lowerValue, raiseValue, valueOfFields } from "./lowered.ts";
import { Memory } from "./memory.ts";
import * as ops from "./ops.ts";
import { rules } from "./rules.ts";

castMeanings.push((data, from, to, machine) => {
  if (from instanceof TupleType)
    return from.members.every(ops.isCompatible) ? valueOfFields(data, from, to, Memory.of(machine)) : undefined;
  if (ops.isCompatible(from) === ops.isCompatible(to)) return undefined;
  return (ops.isCompatible(to) ? lowerValue : raiseValue)(data, from, to, Memory.of(machine));
});

function materializeConstant(b: Builder, value: Attribute, res: Type): Value | undefined {
  if (value === zeroAttr) return b.create(ops.Zero, { res });
  if (value === undefAttr) return b.create(ops.Undef, { res });
  if (value === poisonAttr) return b.create(ops.Poison, { res });
  if (value instanceof SymbolRefAttr) return b.create(ops.AddressOf, { global_name: value.path[0], res });
  return ops.verifyConstant(value, res) ? undefined : b.create(ops.Constant, { value, res });
}

export const dialect: Dialect = {
  name: "llvm",
  ops: opsIn(ops),
  types: ops.typeParsers,
  attributes: attributeParsers,
  isPartial: true,
  keepsUnknownSymbols: true,
  adviceOnUnknownOps: "Tessera has the part of the llvm dialect that lowering produces",
  materializeConstant,
  rules,
};
