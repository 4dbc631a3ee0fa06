import { HASH_MASK } from "../ir/interned.ts";
import { Operation } from "../ir/operation.ts";
import type { Type } from "../ir/types.ts";
import { typesOf, type Value } from "../ir/value.ts";
import { ByteTable, Slice } from "./byte-table.ts";
import { CLASSES, IN_KEYWORD, type Scanner } from "./scanner.ts";

const LONGEST_LINE = 500;
const MAX_OPERANDS = 32;
/** A file may spend on keys this share of its own size. */
const KEY_SHARE = 1 / 8;
const MAX_KEY_BYTES = 1 << 20;
const [NEWLINE, QUOTE, PERCENT, SLASH, BACKSLASH, OPEN_BRACE, OPEN, ZERO] = [...'\n"%/\\{(0'].map((char) =>
  char.charCodeAt(0),
);
const NOTABLE = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number([NEWLINE, QUOTE, PERCENT, SLASH, BACKSLASH, OPEN].includes(byte)),
);

/** What a line stands for, whichever values it names. */
class Template extends Slice {
  readonly def: Operation["def"];
  readonly properties: Operation["properties"];
  readonly attributes: Operation["attributes"];
  readonly operandTypes: readonly Type[];
  readonly resultTypes: readonly Type[];
  /** Reused, since an op copies its operands. */
  readonly operands: Value[];

  constructor(
    start: number,
    end: number,
    hash: number,
    op: Operation,
    /** For each operand, which of the line's names it is. */
    readonly places: readonly number[],
  ) {
    super(start, end, hash);
    ({ def: this.def, properties: this.properties, attributes: this.attributes, operands: this.operands } = op);
    this.operandTypes = typesOf(this.operands);
    this.resultTypes = typesOf(op.results);
  }
}

/**
 * Ops by their text. Programs repeat a few lines that differ only in their operands' names, so each is parsed once.
 * A key is the line without those names, and then the token after it, which a parser looks at to see that the op ends.
 */
export class OpCache {
  private readonly keys: Uint8Array;
  private readonly table: ByteTable<Template>;
  /** The key of the line that `find` saw last lies between these. It is empty if the line has none. */
  private keyStart = 0;
  private keyEnd = 0;
  private hash = 0;
  private readonly named: Value[] = [];
  private nameCount = 0;
  /** The offset of the token after that line. */
  private following = 0;

  constructor(private readonly p: Scanner) {
    this.keys = new Uint8Array(Math.min((p.bytes.length - p.offset) * KEY_SHARE, MAX_KEY_BYTES) + 3 * LONGEST_LINE);
    this.table = new ByteTable(this.keys);
  }

  /** Notes the value that is named at `at`, and gives the first place where the line names it, or -1. */
  private noteName(at: number): number {
    const { named } = this;
    const value = this.p.prefixedNameAt(at)?.value;
    if (!value || this.nameCount === MAX_OPERANDS) return -1;
    named[this.nameCount++] = value;
    let first = 0;
    while (named[first] !== value) first++;
    return first;
  }

  /** Makes the key of the text up to the end of the line or the op's location. Gives that offset, or -1. */
  private scanLine(start: number): number {
    const { keys, p } = this;
    const { bytes } = p;
    const limit = Math.min(bytes.length - 1, start + LONGEST_LINE);
    let length = this.keyStart;
    let inString = false;
    this.nameCount = 0;
    for (let at = start; at < limit; at++) {
      const byte = bytes[at];
      keys[length++] = byte;
      if (NOTABLE[byte] === 0) continue;
      // Two hex strings may look alike and differ in what the source has left out.
      if (byte === BACKSLASH || (byte === QUOTE && bytes[at + 1] === ZERO)) break;
      if (byte === QUOTE) inString = !inString;
      if (inString) continue;
      if (byte === PERCENT) {
        const first = this.noteName(at);
        if (first < 0) break;
        keys[length++] = first;
        at = p.wordEnd - 1;
      } else if (byte === NEWLINE || (byte === SLASH && bytes[at + 1] === SLASH)) {
        if (bytes[at - 1] === OPEN_BRACE) break;
        this.keyEnd = length;
        return at;
      } else if (byte === OPEN && p.at(" loc", at - 4)) {
        this.keyEnd = length;
        return at - 4;
      }
    }
    return -1;
  }

  private completeKey(lineEnd: number): boolean {
    const { keys, p } = this;
    const next = p.skipSpaces(lineEnd);
    let end = this.keyEnd;
    keys[end++] = p.byteAt(next);
    for (let at = next; CLASSES[p.byteAt(at)] & IN_KEYWORD; at++) {
      if (at - next === LONGEST_LINE / 2) return false;
      keys[end++] = p.bytes[at];
    }
    let hash = 0;
    for (let at = this.keyStart; at < end; at++) hash = ((hash << 5) + hash + keys[at]) | 0;
    this.hash = hash & HASH_MASK;
    this.keyEnd = end;
    this.following = next;
    return true;
  }

  /** Reads the op that comes next, up to its location, if one like it has been added. */
  find(): Operation | undefined {
    const { p, named } = this;
    const start = p.offset;
    const lineEnd = this.scanLine(start);
    if (lineEnd < 0 || !this.completeKey(lineEnd)) {
      this.keyEnd = this.keyStart;
      return undefined;
    }
    const template = this.table.find(this.keyStart, this.keyEnd, this.hash);
    if (!template) return undefined;
    const { places, operands, operandTypes } = template;
    for (let i = 0; i < places.length; i++) {
      operands[i] = named[places[i]];
      if (operands[i].type !== operandTypes[i]) return undefined;
    }
    p.previousEnd = lineEnd;
    p.offset = this.following;
    const { def, resultTypes, properties, attributes } = template;
    return new Operation(def, p.locationAt(start), operands, resultTypes, properties, attributes);
  }

  /** Adds the op that `find` has just failed to find, if it filled its line and had `namesRead` operands in it. */
  add(op: Operation, namesRead: number): void {
    const { keyStart, keyEnd } = this;
    const isWholeLine = keyEnd > keyStart && this.p.offset === this.following && namesRead === this.nameCount;
    const hasRoom = keyEnd + 3 * LONGEST_LINE <= this.keys.length;
    if (!isWholeLine || !hasRoom || op.regions.length > 0 || op.successors.length > 0) return;
    const named = this.named.slice(0, namesRead);
    const { operands } = op;
    const places = operands.map((value) => named.indexOf(value));
    if (places.includes(-1) || !named.every((value) => operands.includes(value))) return;
    this.table.add(new Template(keyStart, keyEnd, this.hash, op, places));
    this.keyStart = keyEnd;
  }
}
