// From the bytes of an ONNX file to the first result: a fresh process each time, with no cache and no V8 flags.
import { join } from "node:path";
import { chosen, median, ROUNDS, relativeError, report, reportMean, resultsOf, startEngine } from "./contest.mjs";
import { decoderInputs, encoderInputs, SMOLLM2, singleInputs } from "./inputs.mjs";
import { areExported, MODELS } from "./places.mjs";

const PEER = "onnxruntime-web";
const exported = (name) => ({ file: `${name}/${name}.onnx`, inputs: () => singleInputs(name) });

const CASES = {
  "MiniLM f32": { file: "hub/minilm/onnx/model.onnx", inputs: () => encoderInputs(16) },
  "MiniLM 8-bit": { file: "hub/minilm/onnx/model_quantized.onnx", inputs: () => encoderInputs(16) },
  "ResNet-50": exported("resnet-50"),
  "Whisper-tiny encoder": exported("whisper-tiny-encoder"),
  ViT: exported("vit"),
  "SmolLM2 4-bit": { file: "smollm2-int4/model.onnx", inputs: () => decoderInputs(1, 8, 0, SMOLLM2) },
};

async function compare(name, path, firstInputs) {
  const times = [[], []];
  const results = [];
  for (let round = 0; round < ROUNDS; round++)
    for (const [i, engine] of ["tessera", PEER].entries()) {
      const started = await startEngine({ engine, path, threads: 1, firstInputs }, []);
      times[i].push(started.loadMs);
      if (round === 0) results.push(...(await resultsOf([started], firstInputs)));
      started.stop();
    }
  const [ours, theirs] = times.map(median);
  const note = `the results differ by ${relativeError(...results)}`;
  report(`${name}, .onnx to first result`, "ms", ours, PEER, theirs, note);
  return theirs / ours;
}

export async function firstResults() {
  const ratios = [];
  for (const name of chosen(Object.keys(CASES))) {
    const { file, inputs } = CASES[name];
    if (areExported(file)) ratios.push(await compare(name, join(MODELS, file), inputs()));
  }
  reportMean(".onnx to first result", PEER, ratios);
}
