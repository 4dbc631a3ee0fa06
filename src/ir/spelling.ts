const encoder = new TextEncoder();
const BARE_IDENTIFIER = /^[A-Za-z_][\w$.]*$/;
const PLAIN_TEXT = /^[ !#-[\]-~]*$/;
/** Bytes that are not UTF-8 are kept in strings as the lone surrogates U+DC80 to U+DCFF. */
const RAW_BYTE_BASE = 0xdc00;
const RAW_BYTES = /([\udc80-\udcff])/u;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function stringToBytes(text: string): Uint8Array {
  if (text.isWellFormed()) return encoder.encode(text);
  const pieces = text.split(RAW_BYTES);
  return Uint8Array.from(
    pieces.flatMap((piece, i) => (i % 2 ? piece.charCodeAt(0) - RAW_BYTE_BASE : [...encoder.encode(piece)])),
  );
}

/** MLIR strings are arbitrary bytes, so this loses none: `stringToBytes` gives them back. */
export function bytesToString(bytes: Uint8Array): string {
  const text = decoder.decode(bytes);
  if (!text.includes("\ufffd") || encoder.encode(text).join() === bytes.join()) return text;
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : RAW_BYTE_BASE + byte)).join("");
}

/** A string literal. */
export function quote(text: string): string {
  if (PLAIN_TEXT.test(text)) return `"${text}"`;
  let quoted = '"';
  for (const byte of stringToBytes(text)) {
    if (byte === 0x5c) quoted += "\\\\";
    else if (byte >= 0x20 && byte < 0x7f && byte !== 0x22) quoted += String.fromCharCode(byte);
    else quoted += `\\${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  }
  return `${quoted}"`;
}

export function keywordOrString(text: string): string {
  return BARE_IDENTIFIER.test(text) ? text : quote(text);
}

/** The part after `#` or `!`: `dialect.name<...>` where the body allows it, and `dialect<...>` otherwise. */
export function spellDialectSymbol(dialect: string, body: string): string {
  return /^[A-Za-z][\w.]*(<.*>)?$/s.test(body) ? `${dialect}.${body}` : `${dialect}<${body}>`;
}
