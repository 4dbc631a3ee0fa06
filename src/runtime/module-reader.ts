import { type ByteSource, chunkSource, readUpTo } from "./byte-source.ts";
import { type Checksum, checksumsOf } from "./checksum.ts";
import type { ByteView } from "./deferred-bytes.ts";
import { RuntimeError } from "./errors.ts";
import {
  corrupt,
  type Header,
  PREAMBLE_BYTES,
  type Preamble,
  padded,
  readHeader,
  readPreamble,
} from "./module-format.ts";

/** Small enough to be summed while it is still in the cache. */
const STEP_BYTES = 1 << 21;

/** Told how many of a module's bytes have been read. */
export type ProgressListener = (loaded: number, total: number) => void;

function checkSum(actual: Checksum, expected: bigint, part: string): void {
  if (actual.value() !== expected) throw corrupt(`the checksum of its ${part} is wrong`);
}

/** What loading takes from a module, in this order. */
export interface ModuleContents {
  readonly header: Header;
  /** The bytes of every code variant. They must not be run before `readData` has checked them. */
  readCode(): Promise<Uint8Array<ArrayBuffer>[]>;
  readData(view: ByteView): Promise<void>;
}

/** Reads a module in file order: the header, the code, and then the data straight into its final place. */
export class ModuleReader implements ModuleContents {
  private loaded = 0;

  static async open(source: ByteSource, onProgress?: ProgressListener): Promise<ModuleReader> {
    const start = new Uint8Array(PREAMBLE_BYTES);
    const preamble = readPreamble(start.subarray(0, await readUpTo(source, start)));
    const json = new Uint8Array(padded(preamble.headerBytes));
    if ((await readUpTo(source, json)) < json.length)
      throw new RuntimeError("the module is truncated, or its preamble is corrupt");
    const newSum = await checksumsOf(preamble.version);
    const sum = newSum();
    sum.add(json);
    checkSum(sum, preamble.headerSum, "header");
    return new ModuleReader(
      source,
      [start, json],
      preamble,
      newSum(),
      readHeader(json.subarray(0, preamble.headerBytes)),
      onProgress,
    );
  }

  private constructor(
    private readonly source: ByteSource,
    /** What has been read to open it. */
    private readonly opening: readonly Uint8Array[],
    private readonly preamble: Preamble,
    private readonly sum: Checksum,
    readonly header: Header,
    private readonly onProgress: ProgressListener | undefined,
  ) {}

  /** The whole module again, for another reader in place of this one. */
  fromStart(): ByteSource {
    const { source } = this;
    const opening = chunkSource(this.opening.values());
    const read = async (target: Uint8Array): Promise<number> => (await opening.read(target)) || source.read(target);
    return { ...source, read };
  }

  private async fill(bytes: number, view: ByteView): Promise<void> {
    const total = this.header.code.reduce((sum, variant) => sum + padded(variant.bytes), this.header.dataBytes);
    let unsummed: Uint8Array = new Uint8Array();
    for (let offset = 0; offset < bytes; offset += STEP_BYTES) {
      const target = view(offset, Math.min(STEP_BYTES, bytes - offset));
      // The last step is summed while this one is read.
      const reading = readUpTo(this.source, target);
      this.sum.add(unsummed);
      unsummed = target;
      if ((await reading) < target.length) throw new RuntimeError("the module is truncated");
      this.loaded += target.length;
      this.onProgress?.(this.loaded, total);
    }
    this.sum.add(unsummed);
  }

  async readCode(): Promise<Uint8Array<ArrayBuffer>[]> {
    const variants = [];
    for (const { bytes } of this.header.code) {
      const code = new Uint8Array(padded(bytes));
      await this.fill(code.length, (offset, length) => code.subarray(offset, offset + length));
      variants.push(code.subarray(0, bytes));
    }
    return variants;
  }

  async readData(view: ByteView): Promise<void> {
    await this.fill(this.header.dataBytes, view);
    checkSum(this.sum, this.preamble.bodySum, "code and data");
  }
}
