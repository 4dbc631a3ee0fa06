import { type Checksum, checksumsOf } from "./checksum.ts";
import { type ByteView, type DeferredBytes, runToEnd, writtenParts } from "./deferred-bytes.ts";
import { FORMAT_VERSION, type Header, PREAMBLE_BYTES, padded, writePreamble } from "./module-format.ts";
import type { ModuleContents, ProgressListener } from "./module-reader.ts";

export type Piece = Uint8Array | DeferredBytes;

/** The bytes of `pieces`, each padded, and added to any `sum`. A chunk lasts until the next is asked for. */
function* chunksOf(pieces: readonly Piece[], sum?: Checksum): Generator<Uint8Array> {
  let scratch = new Uint8Array();
  const inScratch: ByteView = (_, length) => {
    if (scratch.length < length) scratch = new Uint8Array(length);
    return scratch.subarray(0, length);
  };
  for (const piece of pieces) {
    for (const part of piece instanceof Uint8Array ? [piece] : writtenParts(piece, inScratch)) {
      sum?.add(part);
      yield part;
    }
    const padding = new Uint8Array(padded(piece.length) - piece.length);
    sum?.add(padding);
    yield padding;
  }
}

/** A module as the compiler leaves it. It becomes a file, or goes straight into a model's memory. */
export class ModuleImage {
  private readonly json: Uint8Array;
  private knownPreamble: Uint8Array | undefined;

  static async create(header: Header, code: readonly Uint8Array[], data: readonly Piece[]): Promise<ModuleImage> {
    return new ModuleImage(header, code, data, await checksumsOf(FORMAT_VERSION));
  }

  private constructor(
    readonly header: Header,
    readonly code: readonly Uint8Array[],
    private readonly data: readonly Piece[],
    private readonly newSum: () => Checksum,
  ) {
    this.json = new TextEncoder().encode(JSON.stringify(header));
  }

  /** The file from the end of its preamble on. A chunk lasts until the next is asked for. */
  *afterPreamble(): Generator<Uint8Array> {
    const headerSum = this.newSum();
    const bodySum = this.newSum();
    yield* chunksOf([this.json], headerSum);
    yield* chunksOf([...this.code, ...this.data], bodySum);
    this.knownPreamble = writePreamble({
      headerBytes: this.json.length,
      headerSum: headerSum.value(),
      bodySum: bodySum.value(),
    });
  }

  /** The constants as they lie in memory. A chunk lasts until the next is asked for. */
  dataChunks(): Generator<Uint8Array> {
    return chunksOf(this.data);
  }

  /** It holds the checksums of the rest, so it costs a pass over the weights unless the rest has been written. */
  preamble(): Uint8Array {
    if (!this.knownPreamble) runToEnd(this.afterPreamble());
    return this.knownPreamble as Uint8Array;
  }

  toBytes(): Uint8Array<ArrayBuffer> {
    const pieces = [this.json, ...this.code, ...this.data];
    const bytes = new Uint8Array(pieces.reduce((total, { length }) => total + padded(length), PREAMBLE_BYTES));
    let at = PREAMBLE_BYTES;
    for (const chunk of this.afterPreamble()) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    bytes.set(this.preamble());
    return bytes;
  }

  /** Nothing can have damaged it, so no checksum is taken. */
  open(onProgress?: ProgressListener): ModuleContents {
    const { header, code, data } = this;
    return {
      header,
      readCode: async (): Promise<Uint8Array<ArrayBuffer>[]> => code.map((bytes) => new Uint8Array(bytes)),
      async readData(view): Promise<void> {
        let start = 0;
        for (const piece of data) {
          const place: ByteView = (offset, length) => view(start + offset, length);
          if (piece instanceof Uint8Array) place(0, piece.length).set(piece);
          else runToEnd(writtenParts(piece, place));
          start += padded(piece.length);
          onProgress?.(start, header.dataBytes);
        }
      },
    };
  }
}
