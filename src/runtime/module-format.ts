import { RuntimeError } from "./errors.ts";
import type { Growth } from "./growth.ts";

// A module file is a preamble, a JSON header, the code variants and the data, each padded to ALIGNMENT.
// docs/module-format.md describes it. Files of every version must go on opening.

export const FORMAT_VERSION = 3;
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
  /** For each of the two that is a size of an input, its slot. */
  readonly slots?: readonly (number | null)[];
  /** For a check in code that equal layers share: where the data holds the running layer's number, and each one's location. */
  readonly layers?: { readonly numberAt: number; readonly locations: readonly (string | null)[] };
}

/** The code, built for machines that have all of `features`. */
export interface CodeVariant {
  readonly target: string;
  readonly features: readonly string[];
  readonly bytes: number;
}

/** The target of the first code of a module whose kernels run on a GPU. */
export const WEBGPU_TARGET = "webgpu";

export const needsGpu = ({ code }: Header): boolean => code[0]?.target === WEBGPU_TARGET;

export interface Header {
  readonly functions: readonly Signature[];
  /** From version 3 on. */
  readonly growths?: readonly Growth[];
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

export interface Preamble {
  readonly version: number;
  readonly headerBytes: number;
  /** The checksums of the header, and of all that follows it. */
  readonly headerSum: bigint;
  readonly bodySum: bigint;
}

/** Where the preamble's fields are. */
const Offset = { version: 4, headerBytes: 8, headerSum: 12, bodySum: 20, padding: 28 } as const;

export const corrupt = (reason: string): RuntimeError => new RuntimeError(`the module is corrupt: ${reason}`);

export function isModule(bytes: Uint8Array): boolean {
  return bytes.length >= 4 && new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true) === MAGIC;
}

export function readPreamble(bytes: Uint8Array): Preamble {
  if (!isModule(bytes))
    throw new RuntimeError("this is not a module made by 'tessera compile'; IREE's own .vmfb files cannot be run");
  if (bytes.length < PREAMBLE_BYTES) throw new RuntimeError("the module is truncated");
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const version = view.getUint32(Offset.version, true);
  const headerBytes = view.getUint32(Offset.headerBytes, true);
  if (version > FORMAT_VERSION)
    throw new RuntimeError(
      `the module has format version ${version}, but this release reads up to version ${FORMAT_VERSION}: update tessera-mlir, unless the file is corrupt`,
    );
  if (version < 1 || headerBytes > MAX_HEADER_BYTES || bytes.subarray(Offset.padding, PREAMBLE_BYTES).some(Boolean))
    throw corrupt("its preamble makes no sense");
  const headerSum = view.getBigUint64(Offset.headerSum, true);
  return { version, headerBytes, headerSum, bodySum: view.getBigUint64(Offset.bodySum, true) };
}

export function writePreamble({ headerBytes, headerSum, bodySum }: Omit<Preamble, "version">): Uint8Array {
  const view = new DataView(new ArrayBuffer(PREAMBLE_BYTES));
  view.setUint32(0, MAGIC, true);
  view.setUint32(Offset.version, FORMAT_VERSION, true);
  view.setUint32(Offset.headerBytes, headerBytes, true);
  view.setBigUint64(Offset.headerSum, headerSum, true);
  view.setBigUint64(Offset.bodySum, bodySum, true);
  return new Uint8Array(view.buffer);
}

const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;

function isParameter({ type, shape }: Parameter): boolean {
  return typeof type === "string" && shape.every((size) => size === null || isCount(size));
}

function isWhole({ functions, sites, code, slotCount, dataBytes }: Header): boolean {
  return (
    functions.every(
      ({ name, inputs, outputs }) => typeof name === "string" && [...inputs, ...outputs].every(isParameter),
    ) &&
    sites.every((site) => site instanceof Object) &&
    code.every(
      ({ target, features, bytes }) => typeof target === "string" && Array.isArray(features) && isCount(bytes),
    ) &&
    [slotCount, dataBytes].every(isCount)
  );
}

/** Version 1's checksum lets some damage through, so a header is checked even if its sum is right. */
export function readHeader(json: Uint8Array): Header {
  try {
    const header: Header = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(json));
    if (isWhole(header)) return header;
  } catch {
    // It is not JSON, or lacks a part.
  }
  throw corrupt("its header does not describe a module");
}
