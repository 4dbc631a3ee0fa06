// Models of 8, 4 and 16 bits against ONNX Runtime on the same file, with each engine's error against the float model.
import { join } from "node:path";
import { chosen, relativeError, report, reportMean, resultsOf, timesOf, withEngines } from "./contest.mjs";
import { decoderInputs, encoderInputs, integers, SMOLLM2, singleInputs } from "./inputs.mjs";
import { PEERS } from "./models.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";

/** What export/variants.py adds to a file's name. */
const FORMS = { "8-bit dynamic": "_int8", "8-bit static": "_qdq", float16: "_fp16" };
const INPUTS = { minilm: () => encoderInputs(128), vit: singleInputs, "resnet-50": singleInputs };
/** Tessera's builds that race each peer. onnxruntime-node uses the host's best instructions against both. */
const CPUS = { wasm: [undefined], "llvm-cpu": process.arch === "x64" ? ["host", "x86-64-v3"] : ["host"] };

function formCase(form, name) {
  const inputs = () => [INPUTS[name](name)];
  const stem = `${name}/${name}`;
  // ONNX Runtime is slow at `ConvInteger` with signed weights, so convolutional models are published with unsigned ones.
  const suffix = FORMS[form] === "_int8" && name.startsWith("resnet") ? "_uint8" : FORMS[form];
  return { name, file: `${stem}${suffix}.onnx`, inputs, floatFile: `${stem}.onnx`, floatInputs: inputs };
}

/** The arguments of `resultsOf`. A past comes out of the step before, and the float model takes positions too. */
function decoderSteps(tokens, past, hasPositions) {
  const [last, before] = [past, past - 1].map((length) => {
    const inputs = decoderInputs(1, tokens, Math.max(length, 0), SMOLLM2);
    const positions = integers(1, tokens, (i) => length + i);
    return hasPositions ? inputs.toSpliced(2, 0, positions) : inputs;
  });
  return past > 0 ? [before, last.slice(0, -2 * SMOLLM2.layers)] : [last];
}

const decoderCase = (tokens, past) => ({
  name: "smollm2",
  file: "smollm2-int4/model.onnx",
  inputs: () => decoderSteps(tokens, past, false),
  floatFile: "hub/smollm2/onnx/model.onnx",
  floatInputs: () => decoderSteps(tokens, past, true),
});

/** The cases of each kind of work. */
const KINDS = {
  ...Object.fromEntries(
    Object.keys(FORMS).map((form) => [form, Object.keys(INPUTS).map((name) => formCase(form, name))]),
  ),
  "4-bit prefill of 64": [decoderCase(64, 0)],
  "4-bit decode after 256": [decoderCase(1, 256)],
  "4-bit decode after 2,000": [decoderCase(1, 2000)],
};

function floatResultOf({ floatFile, floatInputs }) {
  const settings = { engine: PEERS["llvm-cpu"], path: join(MODELS, floatFile), threads: 1 };
  return withEngines([settings], async (engines) => (await resultsOf(engines, ...floatInputs()))[0]);
}

/** For each of the target's CPUs: both times, and both errors. */
async function measure(testCase, target, threads) {
  const path = join(MODELS, testCase.file);
  const exact = await floatResultOf(testCase);
  const builds = CPUS[target].map((cpu) => ({ engine: "tessera", path: compiled(path, target, cpu), threads }));
  return withEngines([{ engine: PEERS[target], path, threads }, ...builds], async (engines) => {
    const results = await resultsOf(engines, ...testCase.inputs());
    const [peerError, ...errors] = results.map((result) => relativeError(result, exact));
    const [peerTime, ...times] = await timesOf(engines);
    return times.map((time, i) => ({ time, peerTime, note: `error ${errors[i]}, the peer's ${peerError}` }));
  });
}

async function compareKind(kind, target, threads) {
  const place = (cpu) => `${[target, cpu].filter(Boolean).join(" ")}, ${threads} thread${threads > 1 ? "s" : ""}`;
  const ratios = CPUS[target].map(() => []);
  for (const testCase of KINDS[kind]) {
    const work = (cpu) => `${testCase.name} ${kind}, ${place(cpu)}`;
    if (chosen(CPUS[target].map(work)).length === 0 || !areExported(testCase.file, testCase.floatFile)) continue;
    for (const [i, { time, peerTime, note }] of (await measure(testCase, target, threads)).entries()) {
      report(work(CPUS[target][i]), "ms", time, PEERS[target], peerTime, note);
      ratios[i].push(peerTime / time);
    }
  }
  for (const [i, cpu] of CPUS[target].entries()) reportMean(`${kind}, ${place(cpu)}`, PEERS[target], ratios[i]);
}

export async function quantizedModels() {
  for (const kind of Object.keys(KINDS))
    for (const target of Object.keys(CPUS)) for (const threads of [1, 2]) await compareKind(kind, target, threads);
}
