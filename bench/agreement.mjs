// How far Tessera's results and onnxruntime-web's are from onnxruntime-node's, for ONNX models of text and speech.
// Usage: node bench/agreement.mjs MODEL.onnx...
import { readFileSync } from "node:fs";
import { basename } from "node:path";

const ENGINES = { reference: "onnxruntime-node", web: "onnxruntime-web", tessera: "../dist/onnx.node.js" };
const ids = (values) => ["int64", BigInt64Array.from(values, BigInt), [1, values.length]];
const floats = (values, dims = [values.length]) => ["float32", Float32Array.from(values), dims];

const SENTENCE = [101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 1012, 102];
// "Hello world, this is a test", in each speech model's phonemes.
const KOKORO = [
  0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 3, 16, 81, 102, 61, 16, 102, 68, 16, 70, 16, 62, 156, 86,
  61, 62, 4, 0,
];
const PIPER = [
  1, 20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17, 8, 3, 41, 74, 31, 3, 74, 38, 3, 50, 3, 32, 120, 61, 31, 32,
  10,
]
  .flatMap((id) => [id, 0])
  .concat(2);

/** A Kokoro voice file has a style for each length of text. Without one, the style is made up. */
function style() {
  const size = 256;
  if (!process.env.VOICE) return Array.from({ length: size }, (_, i) => 0.15 * Math.sin(i * i));
  return new Float32Array(
    Uint8Array.from(readFileSync(process.env.VOICE)).buffer,
    4 * size * (KOKORO.length - 2),
    size,
  );
}

function feedsFor(names) {
  if (names.includes("style")) return { input_ids: ids(KOKORO), style: floats(style(), [1, 256]), speed: floats([1]) };
  // Piper's first and last scale are those of its noise.
  if (names.includes("scales"))
    return { input: ids(PIPER), input_lengths: ids([PIPER.length]).with(2, [1]), scales: floats([0, 1, 0]) };
  const filled = (value) => ids(SENTENCE.map(() => value));
  return { input_ids: ids(SENTENCE), attention_mask: filled(1), token_type_ids: filled(0) };
}

async function firstOutput(engine, path) {
  const { InferenceSession, Tensor } = await import(engine);
  const session = await InferenceSession.create(readFileSync(path), { intraOpNumThreads: 1 });
  const feeds = feedsFor(session.inputNames);
  const outputs = await session.run(
    Object.fromEntries(session.inputNames.map((name) => [name, new Tensor(...feeds[name])])),
  );
  await session.release();
  return { values: outputs[session.outputNames[0]].data, isSpeech: !("attention_mask" in feeds) };
}

const FRAME = 512;

/** The magnitudes of the short-time Fourier transform, with a Hann window and half a frame of overlap. */
function spectrogram(samples) {
  const cosines = Array.from({ length: FRAME }, (_, i) => Math.cos((2 * Math.PI * i) / FRAME));
  const magnitudes = [];
  for (let start = 0; start + FRAME <= samples.length; start += FRAME / 2) {
    const frame = cosines.map((cosine, i) => (samples[start + i] * (1 - cosine)) / 2);
    const part = (bin, phase) => frame.reduce((sum, x, i) => sum + x * cosines[(bin * i + phase) % FRAME], 0);
    for (let bin = 0; bin <= FRAME / 2; bin++) magnitudes.push(Math.hypot(part(bin, 0), part(bin, FRAME / 4)));
  }
  return magnitudes;
}

const norm = (values) => Math.sqrt(values.reduce((sum, x) => sum + x * x, 0));

function relativeError({ values: wanted, isSpeech }, { values: got }) {
  const [a, b] = [wanted, got].map(isSpeech ? spectrogram : (values) => values);
  const error = norm(a.map((x, i) => x - (b[i] ?? 0))) / norm(a);
  return (
    error.toExponential(1) + (wanted.length === got.length ? "" : `, and ${got.length} samples for ${wanted.length}`)
  );
}

console.log("| Model | Tessera | onnxruntime-web |\n| --- | --- | --- |");
for (const path of process.argv.slice(2)) {
  const reference = await firstOutput(ENGINES.reference, path);
  const errors = [];
  for (const engine of [ENGINES.tessera, ENGINES.web])
    errors.push(relativeError(reference, await firstOutput(engine, path)));
  console.log(`| ${[basename(path), ...errors].join(" | ")} |`);
}
