// Models of 8, 4 and 16 bits against ONNX Runtime on the same file, with each engine's error against the float model.
import { join } from "node:path";
import { chosen, relativeError, report, reportMean, resultsOf, timesOf, withEngines } from "./contest.mjs";
import { decoderInputs, encoderInputs, SMOLLM2, singleInputs } from "./inputs.mjs";
import { PEERS } from "./models.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";
import { startPeer } from "./python-peer.mjs";

/** What export/variants.py adds to a file's name. */
const FORMS = { "8-bit dynamic": "_int8", "8-bit static": "_qdq", float16: "_fp16" };
const INPUTS = { minilm: () => encoderInputs(128), vit: singleInputs, "resnet-50": singleInputs };
/** Tessera's builds that race each peer. onnxruntime-node uses the host's best instructions against both. */
const CPUS = { wasm: [undefined], "llvm-cpu": process.arch === "x64" ? ["host", "x86-64-v3"] : ["host"] };

function formCase(form, name) {
  const inputs = () => [INPUTS[name](name)];
  const stem = `${name}/${name}`;
  // ONNX Runtime is slow at `ConvInteger` with signed weights, so convolutional models are published with unsigned ones.
  const suffix = FORMS[form] === "_int8" && name.startsWith("resnet") ? "_uint8" : (FORMS[form] ?? "");
  return { name, file: `${stem}${suffix}.onnx`, inputs, floatFile: `${stem}.onnx` };
}

/** The arguments of `resultsOf`. A past comes out of a prefill. */
function decoderSteps(tokens, past) {
  const last = decoderInputs(1, tokens, past, SMOLLM2);
  return past > 0 ? [decoderInputs(1, past, 0, SMOLLM2), last.slice(0, 2)] : [last];
}

const decoderCase = (tokens, past) => ({
  name: "smollm2",
  file: "smollm2-int4/model.onnx",
  inputs: () => decoderSteps(tokens, past),
  floatFile: "smollm2-135m/smollm2-135m.onnx",
  step: [tokens, past],
});

/** The cases of each kind of work. */
const KINDS = {
  ...Object.fromEntries(
    Object.keys(FORMS).map((form) => [form, Object.keys(INPUTS).map((name) => formCase(form, name))]),
  ),
  float32: [formCase("float32", "resnet-50")],
  "4-bit prefill of 64": [decoderCase(64, 0)],
  "4-bit decode after 256": [decoderCase(1, 256)],
  "4-bit decode after 2,000": [decoderCase(1, 2000)],
};

function floatResultOf({ floatFile, inputs }) {
  const settings = { engine: PEERS["llvm-cpu"], path: join(MODELS, floatFile), threads: 1 };
  return withEngines([settings], async (engines) => (await resultsOf(engines, ...inputs()))[0]);
}

const GGUF = "smollm2-int4/model.gguf";

/** It has its own file, and fills its own cache. */
async function startLlama({ step }, target, threads) {
  const isRival = step && target !== "wasm" && areExported(GGUF);
  return isRival && startPeer("llama.cpp", "llama_driver.py", [join(MODELS, GGUF), threads, ...step]);
}

/** For each of the target's CPUs: the times, and both errors. */
async function measure(testCase, target, threads) {
  const path = join(MODELS, testCase.file);
  const exact = await floatResultOf(testCase);
  const builds = CPUS[target].map((cpu) => ({ engine: "tessera", path: compiled(path, target, cpu), threads }));
  return withEngines([{ engine: PEERS[target], path, threads }, ...builds], async (engines) => {
    const results = await resultsOf(engines, ...testCase.inputs());
    const [peerError, ...errors] = results.map((result) => relativeError(result, exact));
    const llama = await startLlama(testCase, target, threads);
    const [peerTime, ...times] = await timesOf(llama ? [...engines, llama] : engines);
    if (llama) llama.stop();
    const llamaTime = times[builds.length];
    return errors.map((error, i) => ({
      time: times[i],
      peerTime,
      llamaTime,
      note: `error ${error}, the peer's ${peerError}`,
    }));
  });
}

async function compareKind(kind, target, threads) {
  const place = (cpu) => `${[target, cpu].filter(Boolean).join(" ")}, ${threads} thread${threads > 1 ? "s" : ""}`;
  const ratios = CPUS[target].map(() => []);
  for (const testCase of KINDS[kind]) {
    const work = (cpu) => `${testCase.name} ${kind}, ${place(cpu)}`;
    if (chosen(CPUS[target].map(work)).length === 0 || !areExported(testCase.file, testCase.floatFile)) continue;
    for (const [i, { time, peerTime, llamaTime, note }] of (await measure(testCase, target, threads)).entries()) {
      report(work(CPUS[target][i]), "ms", time, PEERS[target], peerTime, note);
      if (llamaTime) report(work(CPUS[target][i]), "ms", time, "llama.cpp", llamaTime);
      ratios[i].push(peerTime / time);
    }
  }
  for (const [i, cpu] of CPUS[target].entries()) reportMean(`${kind}, ${place(cpu)}`, PEERS[target], ratios[i]);
}

export async function quantizedModels() {
  for (const kind of Object.keys(KINDS))
    for (const target of Object.keys(CPUS)) for (const threads of [1, 2]) await compareKind(kind, target, threads);
}
