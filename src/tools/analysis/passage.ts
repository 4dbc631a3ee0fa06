import { Source } from "../../ir/source.ts";

/** A stretch of a document. Offsets count UTF-16 code units, as editors do. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A line that begins with `// -----`. A longer rule of dashes is an ordinary comment. */
const BEFORE_SPLIT_MARKER = /^(?=[ \t]*\/\/ -----(?!-))/m;

/** For each byte of UTF-8, and for the end, how many UTF-16 code units come before it. */
function unitsBefore(bytes: Uint8Array): Uint32Array {
  const units = new Uint32Array(bytes.length + 1);
  for (let at = 0; at < bytes.length; at++) {
    const isContinuation = (bytes[at] & 0xc0) === 0x80;
    units[at + 1] = units[at] + (isContinuation ? 0 : bytes[at] >= 0xf0 ? 2 : 1);
  }
  return units;
}

/** A part of a document that is parsed alone. It turns the parser's byte offsets into the document's. */
export class Passage implements Span {
  readonly end: number;
  readonly source: Source;
  /** Left out for ASCII, where bytes and units agree. */
  private readonly units: Uint32Array | undefined;

  constructor(
    readonly text: string,
    readonly start = 0,
  ) {
    this.end = start + text.length;
    this.source = new Source("<document>", text);
    this.units = this.source.bytes.length === text.length ? undefined : unitsBefore(this.source.bytes);
  }

  offsetOf(byte: number): number {
    const at = Math.min(byte, this.source.bytes.length);
    return this.start + (this.units ? this.units[at] : at);
  }

  spanOf(startByte: number, endByte: number): Span {
    return { start: this.offsetOf(startByte), end: this.offsetOf(endByte) };
  }

  slice({ start, end }: Span): string {
    return this.text.slice(Math.max(start - this.start, 0), end - this.start);
  }
}

/** The parts of a lit test. Each marker begins one, where it reads as a comment. */
export function splitAtMarkers(text: string): Passage[] {
  let end = 0;
  return text.split(BEFORE_SPLIT_MARKER).map((piece) => {
    end += piece.length;
    return new Passage(piece, end - piece.length);
  });
}
