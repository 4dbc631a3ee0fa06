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
    const view = new DataView(bytes.buffer, bytes.byteOffset, whole);
    for (let at = 0; at < whole; at += RUN_BYTES) this.addRun(view, at, Math.min(at + RUN_BYTES, whole));
    if (whole < bytes.length) this.add(Uint8Array.from({ length: 4 }, (_, i) => bytes[whole + i] ?? 0));
  }

  private addRun(view: DataView, from: number, to: number): void {
    let { low, high } = this;
    for (let at = from; at < to; at += 4) {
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

/** The pieces of a module file. `body` is each code variant and then the data, in pieces that each get padded. */
export function writeModule(header: Header, body: readonly Uint8Array[]): Uint8Array[] {
  const section = (pieces: readonly Uint8Array[]): { chunks: Uint8Array[]; sum: Checksum } => {
    const sum = new Checksum();
    const chunks = pieces.flatMap((piece) => {
      const padding = new Uint8Array(padded(piece.length) - piece.length);
      sum.add(piece);
      sum.add(padding.subarray(padding.length % 4));
      return [piece, padding];
    });
    return { chunks, sum };
  };
  const json = new TextEncoder().encode(JSON.stringify(header));
  const [head, rest] = [section([json]), section(body)];
  const preamble = new Int32Array(PREAMBLE_BYTES / 4);
  preamble.set([MAGIC, FORMAT_VERSION, json.length, head.sum.low, head.sum.high, rest.sum.low, rest.sum.high]);
  return [new Uint8Array(preamble.buffer), ...head.chunks, ...rest.chunks];
}
