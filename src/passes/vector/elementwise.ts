import {
  type AnyOpDef,
  type Builder,
  elementOf,
  Operation,
  type Type,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";

export const isElementwise = (def: AnyOpDef): boolean => def.traits.has("elementwise");

export const hasOneResultOnly = (op: Operation): boolean => op.resultCount === 1 && op.regions.length === 0;

/** The elementwise `op` on other operands, with a result of the shape of `like`, which may be a scalar. */
export function reshapedCopy(b: Builder, op: Operation, operands: readonly Value[], like: Type): Value {
  const type = withElementOf(like, elementOf(op.result.type));
  return b.insert(new Operation(op.def, op.location, operands, [type], op.properties, op.attributes, [], [])).result;
}
