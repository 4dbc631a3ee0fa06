import { DiagnosticError, errorAt, type Note } from "../ir/diagnostics.ts";
import { HASH_MASK } from "../ir/interned.ts";
import { SourceLocation } from "../ir/location.ts";
import type { AnyOpDef } from "../ir/op-definition.ts";
import type { Source } from "../ir/source.ts";
import { bytesToString } from "../ir/spelling.ts";
import type { Value } from "../ir/value.ts";
import { ByteTable, Slice } from "./byte-table.ts";

/** Regions, types, attributes and expressions may nest this deep, so that recursion over the IR never overflows. */
export const MAX_NESTING = 256;

const MAX_STRING_LENGTH = 2 ** 28;

const LETTER = 1;
const DIGIT = 2;
export const IN_KEYWORD = 4;
const IN_NAME = 8;
const SPACE = 16;
const HEX_DIGIT = 32;
export const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) => {
  const char = String.fromCharCode(byte);
  if (/[A-Za-z_]/.test(char)) return LETTER | IN_KEYWORD | IN_NAME | (/[a-f]/i.test(char) ? HEX_DIGIT : 0);
  if (/\d/.test(char)) return DIGIT | HEX_DIGIT | IN_KEYWORD | IN_NAME;
  if (/[$.]/.test(char)) return IN_KEYWORD | IN_NAME;
  return char === "-" ? IN_NAME : /[ \t\r\n]/.test(char) ? SPACE : 0;
});
const [NEWLINE, QUOTE, SLASH, BACKSLASH, DOT, ZERO, PLUS, MINUS, LOWER_E, LOWER_X] = [...'\n"/\\.0+-ex'].map((char) =>
  char.charCodeAt(0),
);
const RETURN = 0x0d;
const LOWER_CASE_BIT = 0x20;
const ESCAPES: Record<string, number> = { '"': QUOTE, "\\": BACKSLASH, n: NEWLINE, t: 9 };
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}", "<": ">" };

export type Delimiter = "(" | "[" | "{" | "<";

/** A distinct keyword or prefixed name of the input, with what the parser has learnt about it. */
export class Word extends Slice {
  text: string | undefined = undefined;
  /** The op that it names without a default dialect. */
  op: AnyOpDef | undefined = undefined;
  /** The first value that a `%name` stands for, and how many there are. */
  value: Value | undefined = undefined;
  valueCount = 0;
}

/** Reads tokens straight from bytes. `offset` always rests on the next token. */
export class Scanner {
  readonly bytes: Uint8Array;
  offset: number;
  /** The end of the last token. */
  previousEnd: number;
  /** The end of the word that was looked at last. */
  wordEnd = 0;
  private readonly words: ByteTable<Word>;
  private depth = 0;

  constructor(
    readonly source: Source,
    start: number = source.start,
    end: number = source.bytes.length,
  ) {
    this.bytes = source.bytes.subarray(0, end);
    this.words = new ByteTable(this.bytes);
    this.offset = this.previousEnd = start;
    this.advanceTo(start);
  }

  /** Ends the current token at `end`, and skips spaces and comments. */
  advanceTo(end: number): void {
    this.previousEnd = end;
    this.offset = this.skipSpaces(end);
  }

  /** The offset of the first token from `from` on. */
  skipSpaces(from: number): number {
    const { bytes } = this;
    const { length } = bytes;
    let at = from;
    while (at < length) {
      if (CLASSES[bytes[at]] === SPACE) at++;
      else if (bytes[at] !== SLASH || bytes[at + 1] !== SLASH) break;
      else while (at < length && bytes[at] !== NEWLINE && bytes[at] !== RETURN) at++;
    }
    return at;
  }

  /** The byte at `at`, or 0 past the end. */
  byteAt(at: number): number {
    return at < this.bytes.length ? this.bytes[at] : 0;
  }

  get atEnd(): boolean {
    return this.offset >= this.bytes.length;
  }

  get atKeyword(): boolean {
    return (CLASSES[this.byteAt(this.offset)] & LETTER) !== 0;
  }

  get atDigit(): boolean {
    return (CLASSES[this.byteAt(this.offset)] & DIGIT) !== 0;
  }

  locationAt(offset: number = this.offset): SourceLocation {
    return new SourceLocation(this.source, offset);
  }

  /** Stops with an error at a token. */
  fail(message: string, at: number = this.offset, ...notes: Note[]): never {
    throw new DiagnosticError(errorAt(this.locationAt(at), message, ...notes));
  }

  /** Stops with an error just after the last token, where something else should have come. */
  failExpected(what: string): never {
    const byte = this.byteAt(this.offset);
    if (!this.atEnd && (byte < 0x20 || byte > 0x7e || "$&';\\`~".includes(String.fromCharCode(byte))))
      this.fail(this.describeStrayByte());
    return this.fail(`expected ${what}`, this.previousEnd);
  }

  private describeStrayByte(): string {
    const isUtf16 = this.byteAt(this.offset) === 0 || (this.offset === 0 && this.bytes[0] >= 0xfe);
    return isUtf16
      ? "unexpected character: the input must be UTF-8 text, not UTF-16 or binary"
      : "unexpected character";
  }

  /** An error about the op being parsed. The op parser puts the op's name in front. */
  failOp(message: string, at: number = this.offset): never {
    return this.fail(message, at);
  }

  /** Runs `parse` one level deeper. */
  nested<T>(parse: () => T): T {
    if (++this.depth > MAX_NESTING) this.fail(`nested more than ${MAX_NESTING} levels deep`);
    const result = parse();
    this.depth--;
    return result;
  }

  /** Whether punctuation or a whole keyword comes next, or at `offset`. */
  at(token: string, offset: number = this.offset): boolean {
    const { bytes } = this;
    const end = offset + token.length;
    if (end > bytes.length) return false;
    for (let i = 0; i < token.length; i++) if (bytes[offset + i] !== token.charCodeAt(i)) return false;
    return !(CLASSES[bytes[offset]] & LETTER && end < bytes.length && CLASSES[bytes[end]] & IN_KEYWORD);
  }

  eat(token: string): boolean {
    if (!this.at(token)) return false;
    this.advanceTo(this.offset + token.length);
    return true;
  }

  /** `context` continues the message, as in " in affine map". */
  expect(token: string, context = ""): void {
    if (this.eat(token)) return;
    if (CLASSES[token.charCodeAt(0)] & LETTER) this.failOp(`expected '${token}'${context}`);
    this.failExpected(`'${token}'${context}`);
  }

  /** The word from `offset` through the bytes of class `continuing`, without consuming it. */
  private wordAt(offset: number, continuing: number): Word {
    const { bytes } = this;
    let hash = bytes[offset];
    let end = offset + 1;
    for (; end < bytes.length && CLASSES[bytes[end]] & continuing; end++)
      hash = ((hash << 5) + hash + bytes[end]) & HASH_MASK;
    this.wordEnd = end;
    return this.words.find(offset, end, hash) ?? this.words.add(new Word(offset, end, hash));
  }

  textOf(word: Word): string {
    word.text ??= this.slice(word.start, word.end);
    return word.text;
  }

  slice(start: number, end: number): string {
    if (end - start > MAX_STRING_LENGTH) this.fail("a string may hold at most 256 MiB", start);
    if (end - start > 24) return bytesToString(this.bytes.subarray(start, end));
    let text = "";
    for (let at = start; at < end; at++) {
      if (this.bytes[at] > 0x7f) return bytesToString(this.bytes.subarray(start, end));
      text += String.fromCharCode(this.bytes[at]);
    }
    return text;
  }

  /** As `slice`, with any long strings that the source has left out. */
  private wholeText(start: number, end: number): string {
    const text = this.slice(start, end);
    if (this.source.omitted.size === 0 || !text.includes("0x")) return text;
    let [whole, from] = ["", start];
    for (const [at, omitted] of this.source.omitted) {
      if (at <= start || at > end) continue;
      if (whole.length + omitted.length > MAX_STRING_LENGTH) this.fail("a string may hold at most 256 MiB", start);
      whole += this.slice(from, at) + bytesToString(omitted.read(0, omitted.length));
      from = at;
    }
    return whole + this.slice(from, end);
  }

  /** The next keyword, without consuming it. */
  peekKeyword(): string | undefined {
    return this.atKeyword ? this.textOf(this.wordAt(this.offset, IN_KEYWORD)) : undefined;
  }

  keywordWord(): Word {
    const word = this.wordAt(this.offset, IN_KEYWORD);
    this.advanceTo(this.wordEnd);
    return word;
  }

  /** Consumes the next keyword, or only one of `choices`. */
  optionalKeyword(choices?: readonly string[]): string | undefined {
    const text = this.peekKeyword();
    if (text === undefined || (choices && !choices.includes(text))) return undefined;
    this.advanceTo(this.wordEnd);
    return text;
  }

  keyword(): string {
    return this.optionalKeyword() ?? this.failOp("expected valid keyword");
  }

  /** A name that begins with `%`, `^`, `#` or `!`, prefix included. */
  prefixedName(what: string): Word {
    const word = this.prefixedNameAt(this.offset) ?? this.fail(`invalid ${what} name`);
    this.advanceTo(this.wordEnd);
    return word;
  }

  prefixedNameAt(offset: number): Word | undefined {
    const first = CLASSES[this.byteAt(offset + 1)];
    return first & IN_NAME ? this.wordAt(offset, first & DIGIT ? DIGIT : IN_NAME) : undefined;
  }

  /** `@name` or `@"name"`, without the `@`. */
  optionalSymbolName(): string | undefined {
    if (!this.at("@")) return undefined;
    this.offset++;
    return (
      this.optionalString() ?? this.optionalKeyword() ?? this.fail("@ identifier expected to start with letter or '_'")
    );
  }

  symbolName(): string {
    return this.optionalSymbolName() ?? this.failOp("expected valid '@'-identifier for symbol name");
  }

  /** The offset just past the string literal that begins at `start`. */
  stringEnd(start: number): number {
    for (let at = start + 1; ; at++) {
      const byte = this.byteAt(at);
      if (byte === QUOTE) return at + 1;
      if (byte === NEWLINE || at >= this.bytes.length)
        this.fail("expected '\"' in string literal", Math.min(at, this.bytes.length));
      if (byte === BACKSLASH) at++;
    }
  }

  optionalString(): string | undefined {
    if (this.byteAt(this.offset) !== QUOTE) return undefined;
    const [start, end] = [this.offset + 1, this.stringEnd(this.offset) - 1];
    const text = this.wholeText(start, end);
    const value = text.includes("\\") ? this.unescape(start, end) : text;
    this.advanceTo(end + 1);
    return value;
  }

  private unescape(start: number, end: number): string {
    const bytes: number[] = [];
    for (let at = start; at < end; at++) {
      if (this.bytes[at] !== BACKSLASH) {
        bytes.push(this.bytes[at]);
        continue;
      }
      const [simple, digits] = [ESCAPES[this.slice(at + 1, at + 2)], this.slice(at + 1, at + 3)];
      if (simple === undefined && !/^[\da-f]{2}$/i.test(digits)) this.fail("unknown escape in string literal", at);
      bytes.push(simple ?? Number.parseInt(digits, 16));
      at += simple === undefined ? 2 : 1;
    }
    return bytesToString(Uint8Array.from(bytes));
  }

  string(): string {
    return this.optionalString() ?? this.failOp("expected string");
  }

  private skipDigits(from: number, digits = DIGIT): number {
    let at = from;
    while (CLASSES[this.byteAt(at)] & digits) at++;
    return at;
  }

  /** Decimal digits alone, as in a shape, where `0x4` is two sizes. */
  digits(): string {
    const text = this.slice(this.offset, this.skipDigits(this.offset));
    this.advanceTo(this.offset + text.length);
    return text;
  }

  /** The text of the unsigned number here: decimal, hexadecimal or floating-point. */
  numberText(): string {
    const start = this.offset;
    let end = this.skipDigits(start);
    if (end === start + 1 && this.bytes[start] === ZERO && this.byteAt(end) === LOWER_X) {
      if (CLASSES[this.byteAt(end + 1)] & HEX_DIGIT) end = this.skipDigits(end + 1, HEX_DIGIT);
    } else if (this.byteAt(end) === DOT) {
      end = this.skipDigits(end + 1);
      const sign = this.byteAt(end + 1);
      const exponent = end + (sign === PLUS || sign === MINUS ? 2 : 1);
      if ((this.byteAt(end) | LOWER_CASE_BIT) === LOWER_E && this.skipDigits(exponent) > exponent)
        end = this.skipDigits(exponent);
    }
    this.advanceTo(end);
    return this.slice(start, end);
  }

  /** An integer, with or without a minus sign. */
  optionalBigInteger(): bigint | undefined {
    const [start, before] = [this.offset, this.previousEnd];
    const negative = this.eat("-");
    const text = this.atDigit ? this.numberText() : ".";
    if (!text.includes(".")) return negative ? -BigInt(text) : BigInt(text);
    [this.offset, this.previousEnd] = [start, before];
    return undefined;
  }

  /** An integer that a number holds exactly, or the lowest 64-bit one, which marks what is dynamic. */
  optionalInteger(): number | undefined {
    const start = this.offset;
    const value = this.optionalBigInteger();
    if (value === undefined) return undefined;
    if (value !== BigInt.asIntN(64, value)) this.failOp("integer value too large", start);
    if (!Number.isSafeInteger(Number(value)) && value !== -(2n ** 63n))
      this.failOp("integer value too large: sizes, offsets and strides stop at 2^53 - 1", start);
    return Number(value);
  }

  integer(): number {
    return this.optionalInteger() ?? this.failOp("expected integer value");
  }

  /** One or more items, separated by commas. */
  separated<T>(item: () => T): T[] {
    const items = [item()];
    while (this.eat(",")) items.push(item());
    return items;
  }

  /** Any number of items, separated by commas, between `open` and its partner. */
  list<T>(open: Delimiter, item: () => T, context = ""): T[] {
    this.expect(open, context);
    if (this.eat(CLOSERS[open])) return [];
    const items = this.separated(item);
    this.expect(CLOSERS[open], context);
    return items;
  }

  /** The rest of a list whose opening bracket has been read, with the other wording that upstream has for its end. */
  listUntil<T>(closer: string, item: () => T): T[] {
    const items = this.at(closer) ? [] : this.separated(item);
    if (!this.eat(closer)) this.failExpected(`',' or '${closer}'`);
    return items;
  }

  /** As `list`, but empty if `open` does not come next. */
  optionalList<T>(open: Delimiter, item: () => T, context = ""): T[] {
    return this.at(open) ? this.list(open, item, context) : [];
  }

  /** Skips the bracketed text that begins here, and gives it, brackets included. */
  balancedText(): string {
    const start = this.offset;
    const open: string[] = [];
    let at = start;
    do {
      const char = String.fromCharCode(this.byteAt(at));
      const isArrow = char === "-" && this.slice(at, at + 2) === "->";
      const innermost = open.at(-1) ?? "";
      if (at >= this.bytes.length || (">])}".includes(char) && CLOSERS[innermost] !== char))
        this.fail(`unbalanced '${innermost}' character in pretty dialect name`, start);
      if (char in CLOSERS) open.push(char);
      else if (char === CLOSERS[innermost]) open.pop();
      at = char === '"' ? this.stringEnd(at) : at + (isArrow ? 2 : 1);
    } while (open.length > 0);
    this.advanceTo(at);
    return this.wholeText(start, at);
  }
}
