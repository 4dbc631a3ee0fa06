import { HASH_MASK } from "../ir/interned.ts";
import { ByteTable, Slice } from "./byte-table.ts";
import { CLASSES, IN_KEYWORD } from "./scanner.ts";

const LONGEST_SPAN = 400;
const [SPACE, PLUS, MINUS, COLON, GREATER, SLASH, LESS, QUOTE, ZERO] = [...' +-:>/<"0'].map((char) =>
  char.charCodeAt(0),
);
/** How each byte changes the depth of brackets. */
const NESTING = Int8Array.from({ length: 256 }, (_, byte) => {
  const char = String.fromCharCode(byte);
  return Number("<[{".includes(char)) - Number(">]}".includes(char));
});

class Span<T> extends Slice {
  constructor(
    start: number,
    end: number,
    hash: number,
    readonly value: T,
  ) {
    super(start, end, hash);
  }
}

/**
 * Types or attributes by their text. It guesses where a short one ends: after a word, its brackets and any ` : type`.
 * A wrong guess only costs a lookup, since the parser adds just what it has read to exactly that end.
 */
export class SpanCache<T> {
  private readonly table: ByteTable<Span<T>>;
  /** Of the span that `find` saw last. It is -1 if there was none. */
  end = -1;
  hash = 0;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly mayHaveType: boolean,
  ) {
    this.table = new ByteTable(bytes);
  }

  /** Adds a word and its brackets to the hash, and gives their end. */
  private skipTerm(start: number, limit: number): number {
    const { bytes } = this;
    let { hash } = this;
    let at = start;
    for (let depth = 0; at < limit; ) {
      const byte = bytes[at];
      // Two hex strings may look alike and differ in what the source has left out.
      if (byte === QUOTE && bytes[at + 1] === ZERO) return limit;
      const change = byte === GREATER && bytes[at - 1] === MINUS ? 0 : NESTING[byte];
      const opens = change > 0 && (byte === LESS || at === start);
      const isSign = this.mayHaveType && (byte === MINUS || byte === PLUS);
      if (depth === 0 && !opens && !isSign && !(CLASSES[byte] & IN_KEYWORD)) break;
      hash = ((hash << 5) + hash + byte) & HASH_MASK;
      depth += change;
      at++;
      if (change < 0 && depth === 0) break;
    }
    this.hash = hash;
    return at;
  }

  /** Whether what lies between `start` and `end` is the whole, whatever follows. */
  private isWhole(start: number, end: number, limit: number): boolean {
    const { bytes } = this;
    if (end === start || end >= limit) return false;
    if (!this.mayHaveType || NESTING[bytes[start]] > 0) return true;
    let next = end;
    while (next < limit && bytes[next] <= SPACE) next++;
    return next < limit && bytes[next] !== COLON && bytes[next] !== SLASH;
  }

  find(start: number): T | undefined {
    const { bytes } = this;
    const limit = Math.min(bytes.length - 2, start + LONGEST_SPAN);
    this.hash = 0;
    let end = this.skipTerm(start, limit);
    const mayBeTyped = this.mayHaveType && end > start && end < limit && NESTING[bytes[start]] === 0;
    if (mayBeTyped && bytes[end] === SPACE && bytes[end + 1] === COLON && bytes[end + 2] === SPACE)
      end = this.skipTerm(end + 3, limit);
    this.end = this.isWhole(start, end, limit) ? end : -1;
    return this.end < 0 ? undefined : this.table.find(start, end, this.hash)?.value;
  }

  add(start: number, end: number, hash: number, value: T): void {
    this.table.add(new Span(start, end, hash, value));
  }
}
