import { AffineMap, IntegerSet } from "../ir/affine-map.ts";
import { DenseResourceAttr, ElementsAttr, type Resource } from "../ir/elements.ts";
import type { Interned, Speller } from "../ir/interned.ts";
import { keywordOrString } from "../ir/spelling.ts";

function aliasPrefix(item: Interned): string | undefined {
  return item instanceof AffineMap ? "#map" : item instanceof IntegerSet ? "#set" : undefined;
}

/** Spells types and attributes for one file, giving out aliases and resource names in the order of first use. */
export class Aliases {
  private readonly texts = new Map<Interned, string>();
  private readonly aliased = new Map<string, Interned[]>();
  /** The resources in use, by the names that they are printed under. */
  readonly resources: Map<string, Resource> = new Map();

  constructor(
    private readonly useAliases: boolean,
    private readonly elideElementsAbove: number,
  ) {}

  isElided(item: Interned): boolean {
    return (
      item instanceof ElementsAttr &&
      item.type.elementCount > this.elideElementsAbove &&
      "isSplat" in item &&
      !item.isSplat
    );
  }

  readonly spell: Speller = (item) => {
    let text = this.texts.get(item);
    if (text === undefined) {
      text = this.spellAnew(item);
      this.texts.set(item, text);
    }
    return text;
  };

  private spellAnew(item: Interned): string {
    if (item instanceof DenseResourceAttr)
      return `dense_resource<${this.nameOf(item.resource)}> : ${this.spell(item.type)}`;
    if (item instanceof ElementsAttr && this.isElided(item))
      return `dense_resource<__elided__> : ${this.spell(item.type)}`;
    const prefix = this.useAliases ? aliasPrefix(item) : undefined;
    if (!prefix) return item.spell(this.spell);
    const group = this.aliased.get(prefix) ?? [];
    this.aliased.set(prefix, group);
    return prefix + (group.push(item) - 1 || "");
  }

  private nameOf(resource: Resource): string {
    let name = resource.name;
    for (let copy = 1; (this.resources.get(name) ?? resource) !== resource; copy++) name = `${resource.name}_${copy}`;
    this.resources.set(name, resource);
    return keywordOrString(name);
  }

  /** The lines that define the aliases given out so far. */
  definitions(): string {
    const items = [...this.aliased].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, group]) => group);
    return items.map((item) => `${this.spell(item)} = ${item.spell(this.spell)}\n`).join("");
  }
}
