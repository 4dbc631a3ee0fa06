import { AffineMap, IntegerSet } from "../ir/affine-map.ts";
import { DistinctAttr, UnitAttr } from "../ir/attributes.ts";
import { DenseElementsAttr, DenseResourceAttr, ElementsAttr, type Resource } from "../ir/elements.ts";
import type { Interned, Speller } from "../ir/interned.ts";
import { type Location, LocationAttr } from "../ir/location.ts";
import { keywordOrString } from "../ir/spelling.ts";
import { TupleType } from "../ir/types.ts";
import type { PrintOptions } from "./op-printer.ts";

const LONGEST_INLINE_TUPLE = 16;

function aliasPrefix(item: Interned): string | undefined {
  if (item instanceof AffineMap) return "#map";
  if (item instanceof IntegerSet) return "#set";
  if (item instanceof LocationAttr) return "#loc";
  if (item instanceof DistinctAttr) return item.referenced === UnitAttr.instance ? undefined : "#distinct";
  return item instanceof TupleType && item.members.length > LONGEST_INLINE_TUPLE ? "!tuple" : undefined;
}

/** A type or attribute that has been spelled. */
interface Entry {
  readonly item: Interned;
  readonly prefix: string | undefined;
  text: string;
  /** How many levels of aliases it rests on. Definitions are sorted by this, so that each follows its parts. */
  depth: number;
  readonly parts: Entry[];
  /** Whether it must be defined before the ops. Only an op's own location may be defined after them. */
  isEarly: boolean;
}

function markEarly(entry: Entry): void {
  entry.isEarly = true;
  for (const part of entry.parts) if (!part.isEarly) markEarly(part);
}

function nextName(counts: Map<string | undefined, number>, prefix: string | undefined): string {
  const count = counts.get(prefix) ?? 0;
  counts.set(prefix, count + 1);
  return `${prefix}${count || ""}`;
}

/** The aliases of a file, in the order of their definitions. */
export type AliasPlan = ReadonlyMap<Interned, { readonly name: string; readonly isEarly: boolean }>;

/**
 * Spells types and attributes for one file. Without a plan, it gives out aliases in the order of first use. That is
 * mostly final; where it is not, the file is printed again with the `plan` that the first attempt led to.
 */
export class Aliases {
  private readonly entries = new Map<Interned, Entry>();
  private readonly aliased: Entry[] = [];
  private readonly counts = new Map<string | undefined, number>();
  private readonly distinctNumbers = new Map<DistinctAttr, number>();
  private enclosing: Entry | undefined = undefined;
  /** Spells what gets no alias of its own. */
  private bystanders: Aliases | undefined = undefined;
  /** The resources in use, by the names that they are printed under. */
  readonly resources: Map<string, Resource> = new Map();

  constructor(
    private readonly options: PrintOptions,
    readonly given?: AliasPlan,
  ) {}

  readonly spell: Speller = (item) => {
    const entry = this.entries.get(item) ?? this.addEntry(item);
    if (this.enclosing) this.enclosing.parts.push(entry);
    else if (!entry.isEarly) markEarly(entry);
    return entry.text;
  };

  /** An op's own location. */
  spellLate(location: Location): string {
    const item = LocationAttr.get(location);
    const { text } = this.entries.get(item) ?? this.addEntry(item);
    return text.startsWith("#") ? `loc(${text})` : text;
  }

  /** For the places where MLIR uses the aliases that exist, but gives out none. */
  spellAside(item: Interned): string {
    if (this.given) return this.spell(item);
    this.bystanders ??= new Aliases(this.options);
    return this.bystanders.spell(item);
  }

  private addEntry(item: Interned): Entry {
    const prefix = this.given ? undefined : aliasPrefix(item);
    const entry: Entry = { item, prefix, text: "", depth: prefix ? 1 : 0, parts: [], isEarly: false };
    this.entries.set(item, entry);
    const name = prefix ? nextName(this.counts, prefix) : this.given?.get(item)?.name;
    if (prefix) this.aliased.push(entry);
    const { enclosing } = this;
    this.enclosing = entry;
    const text = this.given && name ? name : this.spellOut(item);
    this.enclosing = enclosing;
    entry.text = name ?? text;
    for (const { depth } of entry.parts) if (depth > 0) entry.depth = Math.max(entry.depth, depth + 1);
    return entry;
  }

  isElided(item: Interned): boolean {
    const limit = this.options.elideElementsAbove;
    if (limit === undefined || !(item instanceof ElementsAttr) || item instanceof DenseResourceAttr) return false;
    return item.type.elementCount > limit && !("isSplat" in item && item.isSplat);
  }

  /** The text of `item` itself, with aliases only for its parts. */
  spellOut(item: Interned): string {
    if (item instanceof ElementsAttr) return `${this.spellElements(item)} : ${this.spell(item.type)}`;
    if (item instanceof LocationAttr) {
      const nested = (location: Location): string =>
        this.spell(LocationAttr.get(location)).replace(/^loc\((.*)\)$/, "$1");
      return `loc(${item.location.spell(nested, this.spell)})`;
    }
    if (!(item instanceof DistinctAttr)) return item.spell(this.spell);
    const number = this.distinctNumbers.get(item) ?? this.distinctNumbers.size;
    this.distinctNumbers.set(item, number);
    return item.spellNumbered(number, this.spell);
  }

  private spellElements(item: ElementsAttr): string {
    if (item instanceof DenseResourceAttr) return `dense_resource<${keywordOrString(this.nameOf(item.resource))}>`;
    if (this.isElided(item)) return "dense_resource<__elided__>";
    if (item instanceof DenseElementsAttr) return `dense<${item.spellElements(this.options.hexElementsAbove)}>`;
    return item.spellValue(this.spell);
  }

  /** The name that `resource` has in this file. */
  nameOf(resource: Resource): string {
    let name = resource.name;
    for (let copy = 1; (this.resources.get(name) ?? resource) !== resource; copy++) name = `${resource.name}_${copy}`;
    this.resources.set(name, resource);
    return name;
  }

  /** The final names of the aliases that have been given out. */
  plan(): AliasPlan {
    const byPrefix = ({ prefix: a = "" }: Entry, { prefix: b = "" }: Entry): number => Number(a > b) - Number(a < b);
    const counts = new Map<string | undefined, number>();
    const sorted = this.aliased.toSorted((a, b) => a.depth - b.depth || byPrefix(a, b));
    return new Map(sorted.map(({ item, prefix, isEarly }) => [item, { name: nextName(counts, prefix), isEarly }]));
  }

  /** Whether the text that has been spelled so far agrees with `plan`. */
  follows(plan: AliasPlan): boolean {
    const { bystanders } = this;
    if (bystanders && bystanders.aliased.length + bystanders.resources.size + bystanders.distinctNumbers.size > 0)
      return false;
    return this.distinctNumbers.size === 0 && this.aliased.every(({ item, text }) => plan.get(item)?.name === text);
  }

  /** The lines that define the aliases that come before the ops, or those that come after. */
  definitions(plan: AliasPlan, early: boolean): string {
    let lines = "";
    for (const [item, { name, isEarly }] of plan) if (isEarly === early) lines += `${name} = ${this.spellOut(item)}\n`;
    return lines;
  }
}
