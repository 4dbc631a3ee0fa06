const NEWLINE = 0x0a;
const LONGEST_SHOWN_LINE = 1000;

/** The digits of a long hex string, which have stayed in their file. What `read` gives lasts until the next call. */
export interface OmittedText {
  readonly length: number;
  read(from: number, to: number): Uint8Array;
}

/** An input file. Positions in it are byte offsets; lines are only counted when someone asks. */
export class Source {
  readonly bytes: Uint8Array;
  private lineStarts: number[] | undefined;

  constructor(
    readonly name: string,
    content: string | Uint8Array,
    /** What `content` lacks, by the offset where it belongs. */
    readonly omitted: ReadonlyMap<number, OmittedText> = new Map(),
  ) {
    this.bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  }

  /** Where the text begins, after any byte order mark. */
  get start(): number {
    return this.bytes[0] === 0xef && this.bytes[1] === 0xbb && this.bytes[2] === 0xbf ? 3 : 0;
  }

  private get lines(): number[] {
    if (!this.lineStarts) {
      this.lineStarts = [this.start];
      for (let end = this.bytes.indexOf(NEWLINE); end >= 0; end = this.bytes.indexOf(NEWLINE, end + 1))
        this.lineStarts.push(end + 1);
    }
    return this.lineStarts;
  }

  /** Both count from 1, and the column counts bytes. */
  position(offset: number): { line: number; column: number } {
    const starts = this.lines;
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (starts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - starts[low] + 1 };
  }

  /** A line's text and the part of it before `column`. Of a very long line, only the surroundings of `column`. */
  excerpt(line: number, column: number): { text: string; before: string } | undefined {
    const start = this.lines[line - 1];
    if (start === undefined) return undefined;
    const end = (this.lines[line] ?? this.bytes.length + 1) - 1;
    const at = Math.min(start + Math.max(column - 1, 0), end);
    const from = at - start > LONGEST_SHOWN_LINE ? at - LONGEST_SHOWN_LINE / 10 : start;
    const to = Math.min(end, from + LONGEST_SHOWN_LINE + LONGEST_SHOWN_LINE / 10);
    const decode = (until: number): string =>
      (from > start ? "..." : "") + new TextDecoder().decode(this.bytes.subarray(from, until));
    return { text: decode(to).replace(/\r$/, "") + (to < end ? "..." : ""), before: decode(at) };
  }
}
