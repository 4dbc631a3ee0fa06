import { decodeFloat, encodeFloat } from "../../ir/float-formats.ts";
import { FloatType } from "../../ir/types.ts";
import { UsageError } from "../../rewrite/pass.ts";
import {
  arrayClassOf,
  bytesOf,
  elementCount,
  numberCount,
  partOf,
  spellElement,
  spellTensorType,
  type TensorData,
} from "../../runtime/elements.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { toTensorData } from "../../runtime/inputs.ts";
import { packedWidth, unpack, ValueFiles } from "./value-files.ts";

/** The format of a float type that is held as its bits. */
const packedFormat = (type: string): FloatType["format"] | undefined =>
  ["f32", "f64"].includes(partOf(type)) ? undefined : FloatType.named(partOf(type))?.format;

const FLOAT_WORDS = new Map([
  ["inf", Number.POSITIVE_INFINITY],
  ["infinity", Number.POSITIVE_INFINITY],
  ["nan", Number.NaN],
]);

function parseElement(word: string, type: string, fail: (reason: string) => never): number | bigint {
  if (!FloatType.named(partOf(type))) {
    const digits = { true: "1", false: "0" }[word] ?? word;
    return /^([+-]?\d+|0x[\da-f]+)$/i.test(digits) ? BigInt(digits) : fail(`holds '${word}', which is not an integer`);
  }
  const named = FLOAT_WORDS.get(word.toLowerCase().replace(/^[+-]/, ""));
  if (named !== undefined) return word.startsWith("-") ? -named : named;
  return Number.isNaN(Number(word)) ? fail(`holds '${word}', which is not a number`) : Number(word);
}

function fromWords(
  words: readonly string[],
  type: string,
  shape: readonly number[],
  fail: (reason: string) => never,
): TensorData {
  const count = elementCount(shape);
  const parts = numberCount({ type, shape: [] });
  const format = packedFormat(type);
  const elements = (words.length > 0 ? words : new Array<string>(parts).fill("0")).map((word) =>
    parseElement(word, type, fail),
  );
  const given = format ? new (arrayClassOf(type))(elements.length) : elements;
  if (format) for (const [i, element] of elements.entries()) given[i] = Number(encodeFloat(format, Number(element)));
  if (elements.length > parts) return toTensorData({ shape, data: given }, type, fail);
  const data = new (arrayClassOf(type))(count * parts);
  const one = bytesOf(toTensorData({ shape: [], data: given }, type, fail).data);
  for (let i = 0, bytes = bytesOf(data); i < count; i++) bytes.set(one, i * one.length);
  return toTensorData({ shape, data }, type, fail);
}

/** Elements of 2 or 4 bits share bytes, unless the file is as long as a byte for each. */
function fromRawFile(
  files: ValueFiles,
  contents: string,
  type: string,
  shape: readonly number[],
  fail: (reason: string) => never,
): TensorData {
  const path = contents.slice(1);
  const { length } = files.restOf(path, contents.startsWith("@"));
  const data = new (arrayClassOf(type))(numberCount({ type, shape }));
  const isAlone = !files.continued.has(path);
  const width = isAlone && length === data.length && length > 1 ? undefined : packedWidth(type);
  const size = width ? Math.ceil((data.length * width) / 8) : data.byteLength;
  if (isAlone ? length !== size : length < size) fail(`needs ${size} bytes, but the file has ${length}`);
  if (width) unpack(files.take(path, size), { type, shape, data }, width);
  else bytesOf(data).set(files.take(path, size));
  return toTensorData({ shape, data }, type, fail);
}

/** Stands for no value, where one may be left out. */
export const IGNORED = "(ignored)";

/**
 * Reads values as iree-run-module takes them: `2x2xf32=1 2 3 4`, `2x2xf32=1` for all, `2x2xf32=@raw.bin` or `@array.npy`.
 * With `+` for `@`, a value is the next in its file, and `*array.npy` is all that are left. A bare number has the type
 * that `expected` gives for its position.
 */
export function parseTensors(
  texts: readonly string[],
  readFile: (path: string) => Uint8Array,
  expected: readonly string[],
): (TensorData | undefined)[] {
  const files = new ValueFiles(readFile, new Set(texts.flatMap((text) => /^[^=]+=\+(.+)$/s.exec(text)?.[1] ?? [])));
  const values: (TensorData | undefined)[] = [];
  for (const text of texts) {
    const path = text.slice(1);
    if (text === IGNORED) values.push(undefined);
    else if (!text.startsWith("*")) values.push(parseValue(text, files, expected[values.length]));
    else while (files.restOf(path).length > 0) values.push(parseValue(`+${path}`, files, expected[values.length]));
  }
  return values;
}

export function parseTensor(text: string, readFile: (path: string) => Uint8Array, expected?: string): TensorData {
  return parseValue(text, new ValueFiles(readFile), expected);
}

/** `+3` and `+inf` are numbers. */
const isFile = (text: string): boolean =>
  /^(@|\+(?![\d.]+(e[+-]?\d+)?([\s,]|$)|(inf(inity)?|nan)([\s,]|$)))/i.test(text);

function parseValue(text: string, files: ValueFiles, expected = "i32"): TensorData {
  const fail = (reason: string): never => {
    throw new UsageError(`the value '${text.length > 80 ? `${text.slice(0, 80)}...` : text}' ${reason}`);
  };
  try {
    if (isFile(text)) {
      const { length } = files.restOf(text.slice(1), text.startsWith("@"));
      if (length === 0 && text.startsWith("+")) fail("asks for one more array than the file holds");
      return files.nextArray(text.slice(1), expected);
    }
    if (/^[^=]+\.npy$/.test(text)) fail("names a file, so it needs an @ in front");
    const [, sizes = "", type = expected, contents = ""] =
      /^\s*&?((?:\d+x)*)([a-z]\w*\d\w*|index|complex<\w+>)\s*(?:=(.*))?$/s.exec(text) ?? [text, "", expected, text];
    if (contents === text && !/^\s*[\w.+-]+\s*$/.test(text))
      fail("is not written as SHAPExTYPE=ELEMENTS, SHAPExTYPE=@FILE or @FILE.npy");
    const shape = sizes.split("x").filter(Boolean).map(Number);
    return isFile(contents)
      ? fromRawFile(files, contents, type, shape, fail)
      : fromWords(contents.split(/[\s,()[\]]+/).filter(Boolean), type, shape, fail);
  } catch (error) {
    if (error instanceof RuntimeError) fail(`cannot be read: ${error.message}`);
    if (error instanceof RangeError) fail("is too large");
    throw error;
  }
}

/** The value of each element, with packed floats decoded. */
export function elementReader({ type, data }: TensorData): (position: number) => number | bigint {
  const format = packedFormat(type);
  return format
    ? (position): number => decodeFloat(format, BigInt(data[position]))
    : (position): number | bigint => data[position];
}

/** `2x2xf32=[1 2][3 4]`, with at most `limit` elements. */
export function formatTensor(tensor: TensorData, limit: number): string {
  const { shape, type } = tensor;
  const read = elementReader(tensor);
  const periods = shape.slice(1).map((_, dim) => elementCount(shape.slice(dim + 1)));
  const brackets = (position: number, bracket: string): string =>
    bracket.repeat(periods.filter((period) => position % period === 0).length);
  const spellAt = (i: number): string =>
    partOf(type) === type
      ? spellElement(read(i), type)
      : `(${[2 * i, 2 * i + 1].map((at) => spellElement(read(at), type))})`;
  const count = elementCount(shape);
  let text = `${spellTensorType(tensor)}=`;
  for (let i = 0; i < Math.min(count, limit); i++)
    text += `${brackets(i, "[") || (i > 0 ? " " : "")}${spellAt(i)}${brackets(i + 1, "]")}`;
  return count > limit ? `${text}...` : text;
}
