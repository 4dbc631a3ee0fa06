import { type Attribute, DenseArrayAttr, DictionaryAttr } from "../ir/attributes.ts";
import { DiagnosticError, errorAt } from "../ir/diagnostics.ts";
import type { Location } from "../ir/location.ts";
import type { AnyOpDef } from "../ir/op-definition.ts";
import { i32 } from "../ir/types.ts";

function conversionProblem(def: AnyOpDef, slot: number, value: Attribute): string | false {
  if (slot !== def.segmentSlot)
    return (
      def.attributeKinds[slot].isStorable?.(value) === false &&
      `Invalid attribute \`${def.attributeNames[slot]}\` in property conversion: ${value}`
    );
  if (!(value instanceof DenseArrayAttr) || value.element !== i32) return "expected DenseI32ArrayAttr for key `value`";
  const groups = def.operandGroups.list.length;
  return value.items.length !== groups && `size mismatch in attribute conversion: ${value.items.length} vs ${groups}`;
}

/** The properties of an op whose generic form has `given` between `<` and `>`. */
export function propertiesFrom(def: AnyOpDef, given: Attribute | undefined, at: Location): (Attribute | undefined)[] {
  if (!def.isRegistered) return given ? [given] : [];
  const fail = (problem: string): never => {
    throw new DiagnosticError(errorAt(at, `invalid properties ${given} for op ${def.name}: ${problem}`));
  };
  const dictionary = given ?? DictionaryAttr.empty;
  if (!(dictionary instanceof DictionaryAttr)) return fail("expected DictionaryAttr to set properties");
  const properties = def.attributeNames.map((name) => dictionary.get(name));
  for (const slot of def.sortedAttributeSlots) {
    const value = properties[slot];
    const problem = value && conversionProblem(def, slot, value);
    if (problem) fail(problem);
  }
  if (def.segmentSlot >= 0)
    properties[def.segmentSlot] ??= DenseArrayAttr.ofIntegers(
      i32,
      def.operandGroups.list.map(() => 0),
    );
  return properties;
}
