// Files of values, as iree-run-module reads and writes them. One file may hold several, one after another.
import { bytesOf, type TensorData } from "../../runtime/elements.ts";
import { decodeNpy, npyHeaderEnd } from "../../runtime/npy.ts";

/** Where each file has been read up to. */
export class ValueFiles {
  private readonly rests = new Map<string, Uint8Array>();

  constructor(
    private readonly readFile: (path: string) => Uint8Array,
    /** The files that some value continues in, which may so hold more than the one being read. */
    readonly continued: ReadonlySet<string> = new Set(),
  ) {}

  /** What follows the last value that was read, or the whole file if it `isRewound`. */
  restOf(path: string, isRewound = false): Uint8Array {
    const rest = (isRewound ? undefined : this.rests.get(path)) ?? this.readFile(path);
    this.rests.set(path, rest);
    return rest;
  }

  take(path: string, length: number): Uint8Array {
    const rest = this.restOf(path);
    this.rests.set(path, rest.subarray(length));
    return rest.subarray(0, length);
  }

  nextArray(path: string, expected: string | undefined): TensorData {
    const rest = this.restOf(path);
    const array = decodeNpy(rest, expected);
    this.take(path, npyHeaderEnd(rest) + array.data.byteLength);
    return array;
  }
}

/** The width of the elements that share bytes in a raw file, lowest first. A boolean has a byte of its own. */
export function packedWidth(type: string): number | undefined {
  const width = /^(?:[su]?i([24])|f(4)E2M1FN)$/.exec(type)?.slice(1).join("");
  return width === undefined ? undefined : Number(width);
}

export function unpack(bytes: Uint8Array, { type, data }: TensorData, width: number): void {
  const isSigned = /^s?i/.test(type);
  for (let i = 0; i < data.length; i++) {
    const high = bytes[Math.floor((i * width) / 8)] << (32 - width - ((i * width) % 8));
    data[i] = isSigned ? high >> (32 - width) : high >>> (32 - width);
  }
}

/** The contents of a raw file that holds `tensor`. */
export function rawBytesOf({ type, data }: TensorData): Uint8Array {
  const width = packedWidth(type);
  if (!width) return bytesOf(data);
  const bytes = new Uint8Array(Math.ceil((data.length * width) / 8));
  for (let i = 0; i < data.length; i++)
    bytes[Math.floor((i * width) / 8)] |= (Number(data[i]) & (2 ** width - 1)) << ((i * width) % 8);
  return bytes;
}
