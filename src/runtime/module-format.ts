import { RuntimeError } from "./errors.ts";

// A module file is a preamble, a JSON header, the code variants and the data, each padded to ALIGNMENT.
// docs/module-format.md describes it. Files of every version must go on opening.

export const FORMAT_VERSION = 1;
const MAGIC = 0x4d525354; // "TSRM"
export const ALIGNMENT = 64;
export const PREAMBLE_BYTES = ALIGNMENT;
const MAX_HEADER_BYTES = 1 << 28;

/** An argument or result of an exported function. */
export interface Parameter {
  readonly name?: string;
  readonly kind: "scalar" | "tensor";
  /** The MLIR element type. */
  readonly type: string;
  /** null is a dynamic size. */
  readonly shape: readonly (number | null)[];
}

export interface Signature {
  readonly name: string;
  readonly inputs: readonly Parameter[];
  readonly outputs: readonly Parameter[];
}

/** A place where the code can fail, allocate or launch a kernel. The code refers to it by position. */
export interface Site {
  readonly location?: string;
  /** A check's message, or a kernel's name. */
  readonly text?: string;
  /** For a check that compares two integers, what it needs of them, such as "<". */
  readonly relation?: string;
  /** The two integers are the bits of `f64` values. */
  readonly areFloats?: true;
}

/** The code, built for machines that have all of `features`. */
export interface CodeVariant {
  readonly target: string;
  readonly features: readonly string[];
  readonly bytes: number;
}

export interface Header {
  readonly functions: readonly Signature[];
  readonly sites: readonly Site[];
  /** Best first. */
  readonly code: readonly CodeVariant[];
  /** The most 8-byte slots that a function or kernel passes. */
  readonly slotCount: number;
  readonly dataBytes: number;
}

export function padded(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

/** Fletcher's two running sums, over 32-bit words. It keeps up with reading a file, which a CRC in JavaScript does not. */
export class Checksum {
  low = 1;
  high = 0;

  /** A last word that is not whole counts as if padded with zeros. */
  add(bytes: Uint8Array): void {
    const whole = bytes.length - (bytes.length % 4);
    for (let at = 0; at < whole; at += RUN_BYTES)
      this.addRun(new DataView(bytes.buffer, bytes.byteOffset + at, Math.min(RUN_BYTES, whole - at)));
    if (whole < bytes.length) this.add(Uint8Array.from({ length: 4 }, (_, i) => bytes[whole + i] ?? 0));
  }

  private addRun(view: DataView): void {
    const to = view.byteLength;
    let { low, high } = this;
    let at = 0;
    for (; at + 16 <= to; at = (at + 16) | 0) {
      const first = (low + view.getInt32(at, true)) | 0;
      const second = (first + view.getInt32((at + 4) | 0, true)) | 0;
      const third = (second + view.getInt32((at + 8) | 0, true)) | 0;
      low = (third + view.getInt32((at + 12) | 0, true)) | 0;
      high = (high + first + second + third + low) | 0;
    }
    for (; at < to; at += 4) {
      low = (low + view.getInt32(at, true)) | 0;
      high = (high + low) | 0;
    }
    this.low = low;
    this.high = high;
  }
}

const RUN_BYTES = 1 << 16;

export interface Preamble {
  readonly headerBytes: number;
  /** Of the header, and of all that follows it. */
  readonly headerSum: Pick<Checksum, "low" | "high">;
  readonly bodySum: Pick<Checksum, "low" | "high">;
}

export function isModule(bytes: Uint8Array): boolean {
  return bytes.length >= 4 && new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true) === MAGIC;
}

export function readPreamble(bytes: Uint8Array): Preamble {
  if (!isModule(bytes))
    throw new RuntimeError("this is not a module made by 'tessera compile'; IREE's own .vmfb files cannot be run");
  if (bytes.length < PREAMBLE_BYTES) throw new RuntimeError("the module is truncated");
  const [, version, headerBytes, ...sums] = new Int32Array(bytes.slice().buffer);
  if (version > FORMAT_VERSION)
    throw new RuntimeError(
      `the module has format version ${version}, but this release reads up to version ${FORMAT_VERSION}: update tessera-mlir`,
    );
  if (version < 1 || headerBytes < 0 || headerBytes > MAX_HEADER_BYTES)
    throw new RuntimeError("the module is corrupt: its preamble makes no sense");
  return { headerBytes, headerSum: { low: sums[0], high: sums[1] }, bodySum: { low: sums[2], high: sums[3] } };
}

export function writePreamble({ headerBytes, headerSum, bodySum }: Preamble): Uint8Array {
  const words = new Int32Array(PREAMBLE_BYTES / 4);
  words.set([MAGIC, FORMAT_VERSION, headerBytes, headerSum.low, headerSum.high, bodySum.low, bodySum.high]);
  return new Uint8Array(words.buffer);
}
