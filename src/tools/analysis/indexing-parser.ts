import type { Block, Region } from "../../ir/block.ts";
import { required } from "../../ir/lists.ts";
import { LocationAttr } from "../../ir/location.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Type } from "../../ir/types.ts";
import type { Value } from "../../ir/value.ts";
import type { NameScopes, OperandRef } from "../../syntax/name-scopes.ts";
import type { ArgumentRef } from "../../syntax/op-parser.ts";
import type { Word } from "../../syntax/scanner.ts";
import type { Definition, Mention, OpText, SymbolText } from "./names.ts";
import type { Span } from "./passage.ts";
import { ForgivingScopes, RecoveringParser } from "./recovering-parser.ts";
import { resolveSymbols } from "./symbol-scopes.ts";

/** What identifies a definition: its first value, its block, or an alias's name with its sigil. */
type Target = Value | Block | string;

type ValueDefinition = Extract<Definition, { kind: "value" }>;

interface Sighting {
  readonly span: Span;
  readonly selector?: Mention["selector"];
  /** Missing while a value is used ahead of its definition. */
  target?: Target;
}

const BEFORE_SYMBOL_STRING = /(?<![\w$.])sym_name"?\s*=\s*$/;
const LOOK_BACK = 32;
const STRING_OR_NAME = /"(?:\\.|[^"\\])*"|@[A-Za-z_][\w$.]*|[#!][\w$.-]+<?/g;

/** Tells the parser what its names come to mean. */
class ReportingScopes extends ForgivingScopes {
  constructor(private readonly parser: IndexingParser) {
    super(parser);
  }

  override resolve(ref: OperandRef, type: Type): Value {
    this.parser.linkUse(ref);
    return super.resolve(ref, type);
  }

  override define(ref: OperandRef, first: Value, count = 1): void {
    super.define(ref, first, count);
    this.parser.valuesDefined(ref, first.definingOp?.results.slice(first.index, first.index + count) ?? [first]);
  }

  override useBlock(word: Word, offset: number): Block {
    const block = super.useBlock(word, offset);
    this.parser.sight(word, offset, block);
    return block;
  }

  override defineBlock(word: Word, offset: number): Block {
    const block = super.defineBlock(word, offset);
    this.parser.blockDefined(word, offset, block);
    return block;
  }
}

/** A parser that notes where names are defined and used. What it has noted stays good if it then fails. */
export class IndexingParser extends RecoveringParser {
  /** In the order in which they begin. */
  readonly ops: OpText[] = [];
  protected override readonly names: NameScopes = new ReportingScopes(this);
  /** Repeated lines must be read again, for the names in them. */
  protected override readonly knownOps = undefined;
  private current: OpText | undefined;
  /** Both are kept by their start, since a parser may go back and read a name twice. */
  private readonly sightings = new Map<number, Sighting>();
  private readonly symbols = new Map<number, SymbolText>();
  private readonly definitions = new Map<Target, Definition>();
  private readonly valueNames = new Set<Word>();
  private readonly usesAhead = new Map<Word, Sighting[]>();
  /** The name of the alias whose value comes next. */
  private newAlias: Span | undefined;

  /** The names read so far whose meaning is known, in order. */
  mentions(): Mention[] {
    const mentions = resolveSymbols([...this.symbols.values()], this.ops[0], this.passage);
    for (const { span, selector, target } of this.sightings.values()) {
      const definition = target && this.definitions.get(target);
      if (definition) mentions.push({ span, selector, definition });
    }
    return mentions.sort((a, b) => a.span.start - b.span.start);
  }

  /** The values that may be used where the parser has stopped, the latest first. */
  visibleValues(): ValueDefinition[] {
    const definitions = [...this.valueNames].map(({ value }) => value && this.definitions.get(value));
    return definitions
      .filter((each): each is ValueDefinition => each?.kind === "value")
      .sort((a, b) => b.span.start - a.span.start);
  }

  private spanFrom(start: number): Span {
    return this.passage.spanOf(start, this.previousEnd);
  }

  sight(word: Word, offset: number, target?: Target, selector?: Mention["selector"]): Span {
    const span = this.passage.spanOf(offset, offset + word.end - word.start);
    this.sightings.set(span.start, { span, target, selector });
    return span;
  }

  linkUse({ word, offset }: OperandRef): void {
    const sighting = this.sightings.get(this.passage.offsetOf(offset));
    if (!sighting) return;
    sighting.target = word.value;
    if (word.value) return;
    const waiting = this.usesAhead.get(word) ?? [];
    this.usesAhead.set(word, waiting);
    waiting.push(sighting);
  }

  valuesDefined({ word, offset }: OperandRef, values: readonly Value[]): void {
    const [first] = values;
    this.valueNames.add(word);
    const span = this.sight(word, offset, first);
    this.definitions.set(first, { kind: "value", span, values, owner: required(this.current, "op") });
    for (const sighting of this.usesAhead.get(word) ?? []) sighting.target = first;
    this.usesAhead.delete(word);
  }

  blockDefined(word: Word, offset: number, block: Block): void {
    const span = this.sight(word, offset, block);
    this.definitions.set(block, { kind: "block", span, block, owner: required(this.current, "op") });
  }

  /** Links the use at once, since its op may not get as far as resolving it. */
  override operand(): OperandRef {
    const ref = super.operand();
    const hasSelector = this.previousEnd > ref.offset + ref.word.end - ref.word.start;
    const selector = hasSelector ? { number: ref.number, end: this.passage.offsetOf(this.previousEnd) } : undefined;
    this.sight(ref.word, ref.offset, undefined, selector);
    this.linkUse(ref);
    return ref;
  }

  override prefixedName(what: string): Word {
    const start = this.offset;
    const mayBeAlias = this.at("#") || this.at("!");
    const word = super.prefixedName(what);
    const hasBody = this.offset === this.previousEnd && this.at("<");
    if (!mayBeAlias || hasBody) return word;
    const span = this.sight(word, start, this.textOf(word));
    if (!this.current && this.at("=")) this.newAlias = span;
    return word;
  }

  /** Reads every type and attribute afresh, for the names in it. */
  protected override remembered<T>(_cache: unknown, parse: (p: this) => T | undefined): T | undefined {
    const span = this.newAlias;
    this.newAlias = undefined;
    const value = this.nested(() => parse(this));
    if (span) {
      const extent = { start: span.start, end: this.passage.offsetOf(this.previousEnd) };
      const isLocation = value instanceof LocationAttr;
      this.definitions.set(this.passage.slice(span), { kind: "alias", span, extent, isLocation });
    }
    return value;
  }

  private sightSymbol(span: Span, name: string, isString = false): void {
    this.symbols.set(span.start, { span, name, isString, owner: this.current });
  }

  override optionalSymbolName(): string | undefined {
    const start = this.offset;
    const name = super.optionalSymbolName();
    if (name !== undefined) this.sightSymbol(this.spanFrom(start), name);
    return name;
  }

  override optionalString(): string | undefined {
    const start = this.offset;
    const text = super.optionalString();
    if (text === undefined) return text;
    const span = this.spanFrom(start);
    if (BEFORE_SYMBOL_STRING.test(this.passage.slice({ start: span.start - LOOK_BACK, end: span.start })))
      this.sightSymbol(span, text, true);
    return text;
  }

  /** The body of an unregistered type or attribute is not parsed, but its own dialect would see these names in it. */
  override balancedText(): string {
    const base = this.passage.offsetOf(this.offset);
    const text = super.balancedText();
    for (const { 0: name, index } of text.matchAll(STRING_OR_NAME)) {
      const span = { start: base + index, end: base + index + name.length };
      if (name.startsWith("@")) this.sightSymbol(span, name.slice(1));
      else this.sightings.set(span.start, { span, target: name });
    }
    return text;
  }

  private head(read: () => AnyOpDef): AnyOpDef {
    const start = this.offset;
    const def = read();
    required(this.current, "op").head = { span: this.spanFrom(start), def };
    return def;
  }

  protected override customDef(): AnyOpDef {
    return this.head(() => super.customDef());
  }

  protected override genericDef(): AnyOpDef {
    return this.head(() => super.genericDef());
  }

  override region(args?: readonly ArgumentRef[]): Region {
    required(this.current, "op").bodyStart ??= this.passage.offsetOf(this.offset);
    return super.region(args);
  }

  override operation(): Operation {
    const start = this.passage.offsetOf(this.offset);
    const text: OpText = { start, end: start, parent: this.current };
    this.ops.push(text);
    this.current = text;
    try {
      text.op = super.operation();
      return text.op;
    } finally {
      text.end = Math.max(start, this.passage.offsetOf(this.previousEnd));
      this.current = text.parent;
    }
  }
}
