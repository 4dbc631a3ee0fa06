import { Attribute, compareNames, DictionaryAttr, type NamedAttribute, UnitAttr } from "../ir/attributes.ts";
import { Block, type Region } from "../ir/block.ts";
import { DenseElementsAttr, hexDigitsOf } from "../ir/elements.ts";
import { type Location, LocationAttr } from "../ir/location.ts";
import type { Operation } from "../ir/operation.ts";
import { keywordOrString, quote } from "../ir/spelling.ts";
import { i1, spellResultTypes, Type } from "../ir/types.ts";
import { typesOf, Value } from "../ir/value.ts";
import { Aliases, type AliasPlan } from "./aliases.ts";
import { ByteWriter } from "./byte-writer.ts";
import { printWithFormat } from "./format-printer.ts";
import { isForIree } from "./llvm-24.ts";
import { syntaxOf } from "./op-syntax.ts";
import { numberInGroup } from "./value-names.ts";

export interface PrintOptions {
  /** Print every op in the generic form. */
  readonly generic?: boolean;
  /** Print locations. */
  readonly debugInfo?: boolean;
  /** Use no aliases, and leave out resources. */
  readonly localScope?: boolean;
  /** Leave out the data of constants with more elements than this. */
  readonly elideElementsAbove?: number;
  /** Print constants with more elements than this in hex. It is 100 unless set. */
  readonly hexElementsAbove?: number;
  /** Leave out resources whose text is longer than this. */
  readonly elideResourcesAbove?: number;
  /** Print each region as `{...}`. */
  readonly skipRegions?: boolean;
  /** Write as LLVM 24 does, for IREE's tools. Unless set, that is done for a file with ops of IREE. */
  readonly forIree?: boolean;
}

export interface RegionStyle {
  /** False if the op's own syntax has named the entry block's arguments. */
  readonly entryArguments?: boolean;
  /** False to leave out the entry block's terminator. */
  readonly terminators?: boolean;
  /** True to label an entry block that is empty. */
  readonly emptyBlock?: boolean;
}

/** What a `print` template takes. A list is separated by commas. */
export type Printable = string | number | bigint | Value | Type | Attribute | Block | readonly Printable[];

/** A line break and the indentation of each depth. */
const LINE_STARTS: string[] = [];
const HEX_RUN = 1 << 16;

/** The discardable attributes that the generic form shows. */
function genericAttributes(op: Operation): readonly NamedAttribute[] {
  const derived = op.def.spec.derivedAttributes?.(op.def.view(op));
  return derived ? DictionaryAttr.get([...derived, ...op.attributes.entries]).entries : op.attributes.entries;
}

function isImplied({ def, properties }: Operation, slot: number): boolean {
  return !properties[slot] || slot === def.segmentSlot || properties[slot] === def.attributeKinds[slot].defaultValue;
}

function shownAttributes(op: Operation, elided: readonly string[]): NamedAttribute[] {
  return op.allAttributes.filter(([name]) => {
    const slot = op.def.attributeSlots.get(name);
    return !elided.includes(name) && (slot === undefined || !isImplied(op, slot));
  });
}

/** Prints ops. An op's `print` method gets one, just after the op's name. */
export class OpPrinter extends ByteWriter {
  readonly aliases: Aliases;
  private depth = 0;
  private defaultDialect = "builtin";
  /** Whether the aliases of the op being printed have been given out already. */
  private aliasesNoted: boolean;
  private firstOp: Operation | undefined;
  private hasIreeOps: boolean | undefined;

  constructor(
    readonly options: PrintOptions,
    plan?: AliasPlan,
  ) {
    super();
    this.aliases = new Aliases(options, plan);
    this.aliasesNoted = plan !== undefined;
  }

  /** Whether to write as LLVM 24 does, where that differs. Finding out walks the file, so few ops ask. */
  get isForIree(): boolean {
    this.hasIreeOps ??= this.options.forIree ?? (this.firstOp !== undefined && isForIree(this.firstOp));
    return this.hasIreeOps;
  }

  /** As in p.print` ${lhs}, ${rhs} : ${type}`. */
  print(texts: TemplateStringsArray, ...items: Printable[]): void {
    for (let i = 0; i < items.length; i++) {
      this.write(texts[i]);
      this.item(items[i]);
    }
    this.write(texts[items.length]);
  }

  private item(item: Printable): void {
    if (typeof item !== "object") this.write(String(item));
    else if (item instanceof Value) this.operand(item);
    else if (item instanceof Type) this.type(item);
    else if (item instanceof Attribute) this.attribute(item);
    else if (item instanceof Block) this.successor(item);
    else this.separated(item, (each) => this.item(each));
  }

  separated<T>(items: readonly T[], printItem: (item: T, position: number) => void): void {
    for (let i = 0; i < items.length; i++) {
      if (i > 0) this.write(", ");
      printItem(items[i], i);
    }
  }

  newline(): void {
    LINE_STARTS[this.depth] ??= "\n".padEnd(1 + 2 * this.depth);
    this.write(LINE_STARTS[this.depth]);
  }

  /** Runs `printInner` with one more level of indentation. */
  indented(printInner: () => void): void {
    this.depth++;
    printInner();
    this.depth--;
  }

  /** The text of a use of `value`. */
  nameOf(value: Value): string {
    const results = value.definingOp?.results;
    if (!results || results.length === 1) return value.label === -1 ? "<<UNKNOWN SSA VALUE>>" : `%${value.label}`;
    const number = numberInGroup(value);
    const first = value.index - number;
    const isGrouped = first + 1 < results.length && numberInGroup(results[first + 1]) > 0;
    return `%${results[first].label}${isGrouped ? `#${number}` : ""}`;
  }

  operand(value: Value): void {
    if (value.label === -1 || (value.definingOp?.resultCount ?? 1) > 1) this.write(this.nameOf(value));
    else this.label(value);
  }

  private label({ label }: Value): void {
    this.write("%");
    if (typeof label === "string") this.write(label);
    else this.writeDigits(label);
  }

  operands(values: readonly Value[]): void {
    for (let i = 0; i < values.length; i++) {
      if (i > 0) this.write(", ");
      this.operand(values[i]);
    }
  }

  successor(block: Block): void {
    this.write(`^bb${block.label}`);
  }

  symbolName(name: string): void {
    this.write(`@${keywordOrString(name)}`);
  }

  type(type: Type): void {
    this.write(this.aliases.spell(type));
  }

  types(types: readonly Type[]): void {
    for (let i = 0; i < types.length; i++) {
      if (i > 0) this.write(", ");
      this.type(types[i]);
    }
  }

  /** ` -> type` or ` -> (types)` */
  arrowTypes(types: readonly Type[]): void {
    this.write(" -> ");
    this.write(spellResultTypes(types, this.aliases.spell));
  }

  optionalArrowTypes(types: readonly Type[]): void {
    if (types.length > 0) this.arrowTypes(types);
  }

  functionType(inputs: readonly Type[], results: readonly Type[]): void {
    this.write("(");
    this.types(inputs);
    this.write(")");
    this.arrowTypes(results);
  }

  /** Hex digits are made while they are written out, a piece at a time. */
  hex(bytes: Uint8Array): void {
    this.writeChunk(function* (): Generator<Uint8Array> {
      for (let at = 0; at < bytes.length; at += HEX_RUN) yield hexDigitsOf(bytes.subarray(at, at + HEX_RUN));
    });
  }

  attribute(attribute: Attribute): void {
    const { aliases, options } = this;
    if (
      attribute instanceof DenseElementsAttr &&
      attribute.isSpelledInHex(options.hexElementsAbove) &&
      !aliases.isElided(attribute)
    ) {
      this.write('dense<"0x');
      if (!this.isMuted)
        this.hex(attribute.type.element === i1 && this.isForIree ? attribute.bytes : attribute.serialized);
      this.print`"> : ${attribute.type}`;
    } else this.write(aliases.spell(attribute));
  }

  attributeWithoutType(attribute: Attribute): void {
    const text = this.aliases.spell(attribute);
    const suffix = attribute.type ? ` : ${this.aliases.spell(attribute.type)}` : "";
    this.write(text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text);
  }

  /** `{a = 1, b}` */
  dictionary(entries: readonly NamedAttribute[]): void {
    this.write("{");
    this.separated(entries, ([name, value]) => {
      this.write(keywordOrString(name));
      if (value !== UnitAttr.instance) this.print` = ${value}`;
    });
    this.write("}");
  }

  /** ` {a = 1, b}`, or nothing if there are no entries. */
  optionalDictionary(entries: readonly NamedAttribute[], withKeyword = false): void {
    if (entries.length === 0) return;
    this.write(withKeyword ? " attributes " : " ");
    this.dictionary(entries);
  }

  /** The attributes of `op`, but for those named, those at their defaults and `operandSegmentSizes`. */
  attrDict(op: Operation, elided: readonly string[] = [], withKeyword = false): void {
    const { def, properties, attributes } = op;
    let isAnyShown = attributes !== DictionaryAttr.empty;
    for (let slot = 0; slot < properties.length && !isAnyShown; slot++)
      isAnyShown = !isImplied(op, slot) && !elided.includes(def.attributeNames[slot]);
    if (isAnyShown) this.optionalDictionary(shownAttributes(op, elided), withKeyword);
  }

  /** `%name: type {attributes} loc(...)` */
  argument(value: Value, attributes: readonly NamedAttribute[] = []): void {
    this.print`${value}: ${value.type}`;
    if (attributes.length > 0) this.write(` ${this.aliases.spellAside(DictionaryAttr.get(attributes))}`);
    this.trailingLocation(value.location);
  }

  /** The location of a block's argument, which is never just an alias. */
  trailingLocation(location: Location): void {
    if (!this.options.debugInfo) return;
    const attribute = LocationAttr.get(location);
    this.aliases.spell(attribute);
    this.write(` ${this.aliases.spellOut(attribute)}`);
  }

  private blockHeader(block: Block): void {
    this.newline();
    this.successor(block);
    if (block.arguments.length > 0) {
      this.write("(");
      this.separated(block.arguments, (argument) => this.argument(argument));
      this.write(")");
    }
    const labels = block.predecessors.map((branch) => branch.block?.label ?? -1).sort((a, b) => a - b);
    const list = labels.map((label) => `^bb${label}`).join(", ");
    if (labels.length === 0) this.write(block.isEntry ? ":" : ":  // no predecessors");
    else this.write(labels.length === 1 ? `:  // pred: ${list}` : `:  // ${labels.length} preds: ${list}`);
  }

  region(region: Region, { entryArguments = true, terminators = true, emptyBlock = false }: RegionStyle = {}): void {
    if (this.options.skipRegions) {
      this.write("{...}");
      return;
    }
    const outerDialect = this.defaultDialect;
    this.defaultDialect = region.parentOp?.def.spec.defaultDialect ?? "";
    this.write("{");
    for (let block = region.entry; block; block = block.next) {
      const isEntry = block === region.entry;
      if (!isEntry || (entryArguments && block.arguments.length > 0) || (emptyBlock && !block.first))
        this.blockHeader(block);
      const omitted = isEntry && !terminators && block.last?.has("terminator") ? block.last : undefined;
      this.depth++;
      for (let op = block.first; op && op !== omitted; op = op.next) {
        this.newline();
        this.operation(op);
      }
      this.depth--;
    }
    this.newline();
    this.write("}");
    this.defaultDialect = outerDialect;
  }

  private resultNames(op: Operation): void {
    const count = op.resultCount;
    for (let first = 0, end = 1; first < count; first = end++) {
      while (end < count && numberInGroup(op.resultAt(end)) > 0) end++;
      if (first > 0) this.write(", ");
      this.label(op.resultAt(first));
      if (end - first > 1) this.write(`:${end - first}`);
    }
    if (count > 0) this.write(" = ");
  }

  private isGeneric({ def }: Operation): boolean {
    if (this.options.generic) return true;
    const { hasFormat, print } = syntaxOf(def);
    return !hasFormat && !print;
  }

  operation(op: Operation): void {
    this.firstOp ??= op;
    const location = this.options.debugInfo && this.aliases.spellLate(op.location);
    this.resultNames(op);
    this.bareOperation(op);
    if (location) this.write(` ${location}`);
  }

  /** Without result names and location. */
  bareOperation(op: Operation): void {
    if (this.isGeneric(op)) this.genericOperation(op);
    else {
      const { def } = op;
      const { print, shortName } = syntaxOf(def);
      this.write(def.dialect === this.defaultDialect ? shortName : def.name);
      if (print) print(this, def.view(op));
      else printWithFormat(this, op);
    }
  }

  /** MLIR numbers a generic op's aliases in another order than it prints them: regions, types, then attributes. */
  private noteAliases(op: Operation): void {
    if (!this.isGeneric(op)) {
      this.operation(op);
      return;
    }
    if (this.options.debugInfo) this.aliases.spellLate(op.location);
    for (const region of this.options.skipRegions ? [] : op.regions)
      for (let block = region.entry; block; block = block.next) {
        for (const argument of block.arguments) this.argument(argument);
        for (let inner = block.first; inner; inner = inner.next) this.noteAliases(inner);
      }
    for (let i = 0; i < op.operandCount; i++) this.type(op.operand(i).type);
    for (let i = 0; i < op.resultCount; i++) this.type(op.resultAt(i).type);
    for (const [, value] of [...op.namedProperties, ...genericAttributes(op)].sort(compareNames)) this.attribute(value);
  }

  private genericOperation(op: Operation): void {
    const { aliasesNoted, isMuted } = this;
    this.aliasesNoted = this.isMuted = true;
    if (!aliasesNoted || isMuted) this.noteAliases(op);
    this.isMuted = isMuted;
    if (!isMuted) this.genericParts(op);
    this.aliasesNoted = aliasesNoted;
  }

  private genericParts(op: Operation): void {
    const { operands } = op;
    this.print`${quote(op.name)}(${operands})`;
    if (op.successors.length > 0) this.print`[${op.successors}]`;
    const properties = op.namedProperties;
    if (properties.length > 0) {
      this.write(" <");
      this.dictionary(properties);
      this.write(">");
    } else if (!op.def.isRegistered && op.properties[0]) this.write(` <${this.aliases.spellAside(op.properties[0])}>`);
    if (op.regions.length > 0) {
      this.write(" (");
      this.separated(op.regions, (region) => this.region(region, { emptyBlock: true }));
      this.write(")");
    }
    this.optionalDictionary(genericAttributes(op));
    this.write(" : ");
    this.functionType(typesOf(operands), typesOf(op.results));
  }
}
