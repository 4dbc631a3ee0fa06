import { type OmittedText, Source } from "../ir/source.ts";

/** Bytes that are fetched a range at a time. What `read` gives may be overwritten by the next call. */
export interface RandomAccess {
  readonly size: number;
  read(start: number, end: number): Uint8Array;
}

const WINDOW = 1 << 20;
const SHORTEST_OMITTED = 1 << 16;
const [QUOTE, ZERO, LOWER_X, NEWLINE, BACKSLASH] = [...'"0x\n\\'].map((char) => char.charCodeAt(0));

/** The position of the next quote, or -1 if a line ends or an escape comes first. */
function closingQuote(file: RandomAccess, start: number): number {
  for (let at = start; at < file.size; at += WINDOW) {
    const window = file.read(at, Math.min(file.size, at + WINDOW));
    const quote = window.indexOf(QUOTE);
    const inside = quote < 0 ? window : window.subarray(0, quote);
    if (inside.includes(NEWLINE) || inside.includes(BACKSLASH)) break;
    if (quote >= 0) return at + quote;
  }
  return -1;
}

/** Where the digits begin of the first `"0x` string in `window` that may be long. */
function candidateIn(window: Uint8Array): number | undefined {
  for (let at = window.indexOf(QUOTE); at >= 0; ) {
    const next = window.indexOf(QUOTE, at + 1);
    if (window[at + 1] === ZERO && window[at + 2] === LOWER_X && (next < 0 || next - at > SHORTEST_OMITTED))
      return at + 3;
    at = next;
  }
  return undefined;
}

/** A source that leaves the digits of its weights in `file`, so that only their decoded bytes are ever in memory. */
export function sourceWithoutLongStrings(name: string, file: RandomAccess): Source {
  // Pages that are never written take no memory.
  const text = new Uint8Array(file.size);
  const omitted = new Map<number, OmittedText>();
  let length = 0;
  for (let at = 0; at < file.size; ) {
    const window = file.read(at, Math.min(file.size, at + WINDOW));
    const digits = candidateIn(window);
    const kept = window.subarray(0, digits);
    text.set(kept, length);
    length += kept.length;
    at += kept.length;
    const [start, end] = [at, digits === undefined ? -1 : closingQuote(file, at)];
    if (end - start < SHORTEST_OMITTED) continue;
    omitted.set(length, { length: end - start, read: (from, to) => file.read(start + from, start + to) });
    at = end;
  }
  return new Source(name, text.subarray(0, length), omitted);
}
