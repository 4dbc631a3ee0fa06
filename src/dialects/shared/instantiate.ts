import type { AnyOpDef, Operation, Type, Value } from "../kit.ts";

/** An op of `def` in no block, on `operands`, with `fields` for its attributes and the location of another op. */
export function instantiateOn(
  def: AnyOpDef,
  operands: readonly Value[],
  result: Type,
  fields: object,
  { location }: Operation,
): Operation {
  const parts = def.operandGroups.list.map(({ name }, i) => [name, operands[i]]);
  const results = { [def.resultGroups.list[0].name]: result };
  return def.instantiate({ ...fields, ...Object.fromEntries(parts), ...results }, location);
}
