import type { Attribute } from "./attributes.ts";
import type { AnyOpDef } from "./op-definition.ts";
import { perDefinition } from "./per-definition.ts";
import type { Type } from "./types.ts";

/** The types of each operand group and result group, as far as they are known. */
export interface KnownTypes {
  operands: (readonly Type[] | undefined)[];
  results: (readonly Type[] | undefined)[];
  readonly properties: readonly (Attribute | undefined)[];
}

/** An operand group, a result group or a typed attribute. */
export interface TypeSlot {
  readonly part: keyof KnownTypes;
  readonly index: number;
}

/** A way to get the types of `target`. */
export interface TypeLink {
  readonly target: TypeSlot;
  readonly source?: TypeSlot;
  derive(source: Type): Type | readonly Type[] | undefined;
}

export function typeSlotNamed(def: AnyOpDef, name: string): TypeSlot {
  const operand = def.operandGroups.list.findIndex((group) => group.name === name);
  if (operand >= 0) return { part: "operands", index: operand };
  const result = def.resultGroups.list.findIndex((group) => group.name === name);
  return result >= 0
    ? { part: "results", index: result }
    : { part: "properties", index: def.attributeNames.indexOf(name) };
}

function collectLinks(def: AnyOpDef): TypeLink[] {
  const slot = (name: string): TypeSlot => typeSlotNamed(def, name);
  const [operands, results] = [def.operandGroups.list, def.resultGroups.list];
  const links: TypeLink[] = [];
  for (const { name, constraint, arity } of [...operands, ...results])
    if (constraint.only && (arity === "single" || slot(name).part === "operands"))
      links.push({ target: slot(name), derive: () => constraint.only });
  const equalNames = [...(def.spec.sameTypes ?? [])];
  if (def.traits.has("sameOperandsAndResultType")) equalNames.push([...operands, ...results].map(({ name }) => name));
  if (def.traits.has("sameTypeOperands")) equalNames.push(operands.map(({ name }) => name));
  for (const names of equalNames)
    for (const target of names)
      for (const source of names)
        if (source !== target) links.push({ target: slot(target), source: slot(source), derive: (type) => type });
  for (const [name, derived] of Object.entries(def.spec.derivedTypes ?? {}))
    if (derived) links.push({ target: slot(name), source: slot(derived.from), derive: derived.derive });
  return links.filter(({ target }) => target.part !== "properties");
}

const typeLinksOf: (def: AnyOpDef) => readonly TypeLink[] = perDefinition(collectLinks);

/** Whether inferred `types` hold the one type of a whole group, as opposed to a type for each member. */
export function standsForAll(types: readonly Type[]): boolean {
  return types.length === 1 && types[0].alone === types;
}

function firstTypeAt(known: KnownTypes, { part, index }: TypeSlot): Type | undefined {
  if (part === "properties") return known.properties[index]?.type;
  return (part === "operands" ? known.operands : known.results)[index]?.[0];
}

/** Fills in what follows from the definition's constraints. One type stands for a whole operand group. */
export function inferTypes(def: AnyOpDef, known: KnownTypes): void {
  const links = typeLinksOf(def);
  for (let progress = true, isWaiting = true; progress && isWaiting; ) {
    progress = isWaiting = false;
    for (let i = 0; i < links.length; i++) {
      const { target, source, derive } = links[i];
      const types = target.part === "operands" ? known.operands : known.results;
      if (types[target.index]) continue;
      const from = source && firstTypeAt(known, source);
      const derived = source && !from ? undefined : derive(from as Type);
      isWaiting ||= !derived;
      if (!derived) continue;
      types[target.index] = Array.isArray(derived) ? derived : (derived as Type).alone;
      progress = true;
    }
  }
}
