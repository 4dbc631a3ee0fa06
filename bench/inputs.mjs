// The inputs that models are timed on.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeNpy } from "../dist/runtime.js";
import { MODELS } from "./places.mjs";

export const OPT = { layers: 12, heads: 12, headSize: 64, vocabulary: 50000 };
export const SMOLLM2 = { layers: 30, heads: 3, headSize: 64, vocabulary: 49152 };
const BERT_VOCABULARY = 30522;

/** `valueAt` gives each element, by its position. */
export const integers = (batch, length, valueAt) => ({
  type: "i64",
  shape: [batch, length],
  data: BigInt64Array.from({ length: batch * length }, (_, i) => BigInt(valueAt(i))),
});

const tokenIds = (batch, tokens, vocabulary) => integers(batch, tokens, (i) => (i * 7919) % vocabulary);

/** The ids, mask and token types of one sentence. */
export const encoderInputs = (tokens) => [
  tokenIds(1, tokens, BERT_VOCABULARY),
  integers(1, tokens, () => 1),
  integers(1, tokens, () => 0),
];

/** The ids, the mask, and a key and a value for each layer. */
export function decoderInputs(batch, tokens, past, { layers, heads, headSize, vocabulary } = OPT) {
  const cache = {
    type: "f32",
    shape: [batch, heads, past, headSize],
    data: Float32Array.from({ length: batch * heads * past * headSize }, (_, i) => Math.sin(i)),
  };
  return [
    tokenIds(batch, tokens, vocabulary),
    integers(batch, past + tokens, () => 1),
    ...new Array(2 * layers).fill(cache),
  ];
}

export const inputsIn = (folder) =>
  readdirSync(folder)
    .filter((file) => file.startsWith("input-"))
    .map((_, i) => decodeNpy(readFileSync(join(folder, `input-${i}.npy`))));

/** The case of one image or clip that the export saved. */
export const singleInputs = (name) => inputsIn(join(MODELS, name, "single"));

/** The largest of the cases that the export saved. */
export function largestInputs(name) {
  return readdirSync(join(MODELS, name))
    .map((entry) => join(MODELS, name, entry))
    .filter((folder) => existsSync(join(folder, "input-0.npy")))
    .map(inputsIn)
    .sort((a, b) => b[0].data.length - a[0].data.length)[0];
}
