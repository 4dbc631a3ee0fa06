import type { Context } from "../ir/context.ts";
import { type AnyOpDef, unregisteredOp } from "../ir/op-definition.ts";

/** The definition of an op that is not in its custom form, or else why there can be no such op. */
export function genericDefinition(context: Context, name: string): AnyOpDef | string {
  const def = context.op(name);
  if (def) return def;
  if (name === "") return "empty operation name is invalid";
  if (name.includes("\0")) return "null character not allowed in operation name";
  const dialect = name.split(".")[0];
  if (name === `${dialect}.`) return `expected an operation name after '${name}'`;
  const known = context.dialect(dialect);
  if (known?.allowsUnknownOps || (known?.isPartial && context.allowUnregistered)) return unregisteredOp(name);
  if (name.includes(".") && known)
    return `unregistered operation '${name}' found in dialect ('${dialect}') that does not allow unknown operations`;
  if (context.allowUnregistered) return unregisteredOp(name);
  return `operation being parsed with an unregistered dialect: pass --allow-unregistered-dialect to keep '${name}' as it is`;
}
