import type { AnyOpDef, Groups } from "../../ir/op-definition.ts";

const ARITY = { single: "", optional: "?", variadic: "..." };

/** `(operands) <attributes> ^successors {regions} -> results`, where `?` is optional and `...` is a list. */
export function opSignature({ operandGroups, resultGroups, regionSlots, successorSlots, spec }: AnyOpDef): string {
  const values = ({ list }: Groups): string => list.map(({ name, arity }) => name + ARITY[arity]).join(", ");
  const attributes = Object.entries(spec.attributes ?? {}).map(([name, { presence }]) =>
    presence === "required" ? name : `${name}?`,
  );
  const listed = ([name, kind]: readonly [string, string]): string => (kind.endsWith("[]") ? `${name}...` : name);
  return [
    `(${values(operandGroups)})`,
    ...(attributes.length > 0 ? [`<${attributes.join(", ")}>`] : []),
    ...successorSlots.map((slot) => `^${listed(slot)}`),
    ...regionSlots.map((slot) => `{${listed(slot)}}`),
    ...(resultGroups.list.length > 0 ? [`-> ${values(resultGroups)}`] : []),
  ].join(" ");
}

/** Outside code spans, Markdown would take these characters for markup. */
export function markdownProse(text: string): string {
  return text.replace(/`[^`]*`|[<*[]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}
