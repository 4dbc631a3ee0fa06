import type { Scanner } from "./scanner.ts";

const INVALID = 0x100;
let pairValues: Uint16Array | undefined;

/** For two ASCII characters read as a little-endian 16-bit word, the byte that they spell. */
function pairTable(): Uint16Array {
  if (pairValues) return pairValues;
  pairValues = new Uint16Array(0x10000).fill(INVALID);
  const digits = [..."0123456789abcdefABCDEF"];
  for (const high of digits)
    for (const low of digits)
      pairValues[high.charCodeAt(0) | (low.charCodeAt(0) << 8)] = Number.parseInt(high + low, 16);
  return pairValues;
}

/** Short calls let V8 optimize the loop at once. Gives false if a character is no hex digit. */
function decodeRun(text: DataView, out: DataView, table: Uint16Array, from: number, to: number): boolean {
  let [seen, at] = [0, from];
  for (; at + 4 <= to; at += 4) {
    const first = text.getInt32(2 * at, true);
    const second = text.getInt32(2 * at + 4, true);
    const a = table[first & 0xffff];
    const b = table[first >>> 16];
    const c = table[second & 0xffff];
    const d = table[second >>> 16];
    seen |= a | b | c | d;
    out.setInt32(at, a | (b << 8) | (c << 16) | (d << 24), true);
  }
  for (; at < to; at++) {
    const byte = table[text.getUint16(2 * at, true)];
    seen |= byte;
    out.setUint8(at, byte);
  }
  return seen < INVALID;
}

const RUN_BYTES = 1 << 14;
const PIECE_DIGITS = 1 << 19;

const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView => new DataView(buffer, byteOffset, length);

function decodePiece(digits: Uint8Array, bytes: Uint8Array): boolean {
  const [text, out, table, count] = [viewOf(digits), viewOf(bytes), pairTable(), digits.length / 2];
  for (let at = 0; at < count; at += RUN_BYTES)
    if (!decodeRun(text, out, table, at, Math.min(at + RUN_BYTES, count))) return false;
  return true;
}

/**
 * Consumes a `"0x..."` string and gives its bytes, or consumes nothing if the next token is not one.
 * What follows the first `header` bytes is aligned for any typed array.
 */
export function parseOptionalHexString(p: Scanner, header = 0): Uint8Array | undefined {
  if (!p.at('"0x')) return undefined;
  // A view keeps offsets small, and on a Node Buffer it keeps the native search.
  const rest = p.bytes.subarray(p.offset + 3);
  const present = rest.indexOf(0x22);
  const digits = p.source.omitted.get(p.offset + 3) ?? {
    length: present,
    read: (from: number, to: number): Uint8Array => rest.subarray(from, to),
  };
  if (present < 0 || digits.length % 2 !== 0) return undefined;
  const bytes = new Uint8Array(digits.length / 2 + header).subarray(header);
  for (let at = 0; at < digits.length; at += PIECE_DIGITS)
    if (!decodePiece(digits.read(at, Math.min(at + PIECE_DIGITS, digits.length)), bytes.subarray(at / 2)))
      return undefined;
  p.advanceTo(p.offset + present + 4);
  return bytes;
}
