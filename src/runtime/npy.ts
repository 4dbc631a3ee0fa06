import { arrayClassOf, bytesOf, numberCount, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import { padded } from "./module-format.ts";

const MAGIC = [0x93, ...new TextEncoder().encode("NUMPY")];
const KINDS: Record<string, string> = { f: "f", i: "i", u: "ui", V: "ui" };

/** For each element in row-major order, where it is in column-major order. */
function columnMajorPosition(position: number, shape: readonly number[]): number {
  let [rest, result] = [position, 0];
  for (let dim = shape.length - 1; dim >= 0; dim--) {
    result = result * shape[dim] + (rest % shape[dim]);
    rest = Math.floor(rest / shape[dim]);
  }
  return result;
}

/** NumPy's letter for the kind of an element. Floats that it lacks, such as bf16, are written as their bits. */
const kindOf = (type: string): string =>
  type === "i1"
    ? "b"
    : /^complex<f(32|64)>$/.test(type)
      ? "c"
      : /^f(16|32|64)$/.test(type)
        ? "f"
        : /^s?i/.test(type)
          ? "i"
          : "u";

const typeOf = (kind: string, size: number): string =>
  kind === "b" ? "i1" : kind === "c" ? `complex<f${size * 4}>` : `${KINDS[kind]}${size * 8}`;

const bytesPerElement = (type: string): number =>
  numberCount({ type, shape: [] }) * arrayClassOf(type).BYTES_PER_ELEMENT;

/** @internal */
export function npyHeaderEnd(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return bytes[6] === 1 ? 10 + view.getUint16(8, true) : 12 + view.getUint32(8, true);
}

/**
 * Reads NumPy's `.npy` format, in either byte order and either memory order. The result has the type `expected` if that
 * is one that NumPy lacks, and the file holds it as `encodeNpy` writes it or as raw bytes.
 */
export function decodeNpy(bytes: Uint8Array, expected?: string): TensorData {
  if (bytes.length < 12 || MAGIC.some((byte, i) => bytes[i] !== byte))
    throw new RuntimeError("this is not a .npy file");
  const header = new TextDecoder().decode(bytes.subarray(bytes[6] === 1 ? 10 : 12, npyHeaderEnd(bytes)));
  const [, order, kind, size] = /['"]descr['"]\s*:\s*['"]([<>|=]?)(b(?=1)|[cfiuV])([1248]|16)['"]/.exec(header) ?? [];
  const sizes = /['"]shape['"]\s*:\s*\(([\d\s,L]*)\)/.exec(header)?.[1];
  if (!kind || sizes === undefined)
    throw new RuntimeError(`the .npy file does not hold plain numbers: its header is ${header.trim().slice(0, 200)}`);
  const isExpected =
    expected !== undefined && [kindOf(expected), "V"].includes(kind) && bytesPerElement(expected) === Number(size);
  const type = isExpected ? expected : typeOf(kind, Number(size));
  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  const count = numberCount({ type, shape });
  const parts = numberCount({ type, shape: [] });
  const width = Number(size) / parts;
  const stored = bytes.subarray(npyHeaderEnd(bytes)).subarray(0, count * width);
  if (stored.length < count * width) throw new RuntimeError("the .npy file is truncated");

  const data = new (arrayClassOf(type))(count);
  const target = bytesOf(data);
  const isColumnMajor = /['"]fortran_order['"]\s*:\s*True/.test(header);
  if (order !== ">" && !isColumnMajor) target.set(stored);
  else
    for (let i = 0; i < count; i++) {
      const from =
        (isColumnMajor ? columnMajorPosition(Math.floor(i / parts), shape) * parts + (i % parts) : i) * width;
      for (let byte = 0; byte < width; byte++)
        target[i * width + byte] = stored[from + (order === ">" ? width - 1 - byte : byte)];
    }
  if (type === "i1") for (let i = 0; i < count; i++) target[i] &&= 1;
  return { type, shape, data };
}

/** The pieces of a `.npy` file. */
export function encodeNpy({ type, shape, data }: TensorData): Uint8Array[] {
  const kind = kindOf(type);
  const size = bytesPerElement(type);
  const sizes = `${shape.join(", ")}${shape.length === 1 ? "," : ""}`;
  const fields = `{'descr': '${size === 1 ? "|" : "<"}${kind}${size}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const header = new TextEncoder().encode(`${fields.padEnd(padded(fields.length + 11) - 11)}\n`);
  return [Uint8Array.of(...MAGIC, 1, 0, header.length & 0xff, header.length >> 8), header, bytesOf(data)];
}
