// Models in Chromium on WebGPU, against onnxruntime-web's WebGPU provider on the same page.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { launchWithWebGpu } from "../browser-tests/chromium.mjs";
import { pageFiles, serve } from "./browser.mjs";
import { chosen, figure, median, ROUNDS, report } from "./contest.mjs";
import { SMOLLM2 } from "./inputs.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";

const PEER = "onnxruntime-web";
const PEER_FILES = [
  "ort.webgpu.min.mjs",
  "ort-wasm-simd-threaded.asyncify.mjs",
  "ort-wasm-simd-threaded.asyncify.wasm",
];
const DECODER = "smollm2-int4";
/** Each is run on the case that the export saved under this name. */
const CASES = {
  "opt-125m": "prefill",
  "opt-125m-int4": "prefill",
  minilm: "single",
  "resnet-18": "single",
  "whisper-tiny-encoder": "single",
  "whisper-tiny-decoder": "single",
};
/** Of the largest element. */
const TOLERANCE = 1e-3;
/** The decoder's file lets an engine round activations to 8 bits, which moves its logits by up to 4%. */
const DECODER_TOLERANCE = 0.1;
/** Software gets a short prompt. Neither cache doubles during the steps that follow. */
const PROMPT_TOKENS = { gpu: 192, software: 11 };
const DECODE_STEPS = { gpu: 6, software: 3 };
const SHOWN_KERNELS = 8;

/** The kernels that take longest, each with its share of the limit that it comes nearer to. */
function reportKernels(work, profile, limits) {
  const kernels = new Map();
  for (const entry of profile) {
    const total = kernels.get(entry.kernel) ?? { launches: 0, milliseconds: 0, operations: 0, bytes: 0 };
    for (const key of Object.keys(total)) total[key] += entry[key];
    kernels.set(entry.kernel, total);
  }
  const onCpu = [...kernels.keys()].filter((kernel) => !kernel.startsWith("gpu_"));
  console.log(`| ${work} | ${kernels.size} kernels | | | | on the CPU: ${onCpu.join(", ") || "none"} |`);
  const longest = [...kernels].sort(([, a], [, b]) => b.milliseconds - a.milliseconds).slice(0, SHOWN_KERNELS);
  for (const [kernel, { launches, milliseconds, operations, bytes }] of longest) {
    const arithmetic = operations / milliseconds / 1e6 / limits.gflops;
    const memory = bytes / milliseconds / 1e6 / limits.gbPerSecond;
    const share = `${(100 * Math.max(arithmetic, memory)).toFixed(0)}% of the ${arithmetic > memory ? "arithmetic" : "memory"} limit`;
    console.log(`| ${work}: ${launches} x ${kernel} | ${figure(milliseconds)} ms | | | | ${share} |`);
  }
}

function reportCounts(work, ours, theirs) {
  const rest = ({ submissions = 0, buffers = 0, bindGroups = 0, copies = 0, bytesRead = 0 }) =>
    `${submissions} submissions, ${buffers} new buffers, ${bindGroups} new bind groups, ${copies} copies, ${bytesRead} bytes read`;
  report(work, "dispatches", ours.dispatches, PEER, theirs.dispatches, `${rest(ours)}; the peer: ${rest(theirs)}`);
}

const largestOf = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/** All but the first, which also compiles the shaders, unless it is the only one. */
const warm = (runs) => runs.slice(runs.length > 1 ? 1 : 0);

async function decoding([ours, theirs], limits, rounds) {
  const kind = limits.isSoftware ? "software" : "gpu";
  const tokens = PROMPT_TOKENS[kind];
  const prompt = Array.from({ length: tokens }, (_, i) => (i * 7919 + 1) % SMOLLM2.vocabulary);
  const onGpu = Array.from({ length: SMOLLM2.layers }, (_, i) => [`present.${i}.key`, `present.${i}.value`]).flat();
  const runs = [];
  for (const ask of [ours, theirs]) {
    await ask("open", { externalData: [{ path: "model.onnx.data", data: "/model.onnx.data" }], onGpu });
    const prefills = [];
    const steps = [];
    for (let round = 0; round <= rounds; round++) {
      await ask("forget", SMOLLM2);
      prefills.push(await ask("step", prompt));
    }
    for (let step = 0; step < DECODE_STEPS[kind]; step++) steps.push(await ask("step", [prompt[step]]));
    runs.push({ prefills: warm(prefills), steps: warm(steps) });
  }
  for (const [work, part] of [
    [`prefill ${tokens}`, "prefills"],
    [`decode at ${tokens}`, "steps"],
  ]) {
    const [a, b] = runs.map((run) => run[part].at(-1));
    const gap = largestOf(a.logits.map((value, i) => value - b.logits[i])) / largestOf(b.logits);
    if (!(gap <= DECODER_TOLERANCE)) throw new Error(`the engines' logits differ by ${gap}`);
    const [ourMs, theirMs] = runs.map((run) => median(run[part].map(({ ms }) => ms)));
    report(
      `${DECODER} ${work}, ${limits.name}`,
      "ms",
      ourMs,
      PEER,
      theirMs,
      `logits differ by ${gap.toExponential(1)}`,
    );
    reportCounts(`${DECODER} ${work}`, a.counts, b.counts);
  }
  reportKernels(`${DECODER} decode`, await ours("profile", [prompt[0]]), limits);
  await ours("forget", SMOLLM2);
  reportKernels(`${DECODER} prefill`, await ours("profile", prompt), limits);
}

async function savedCase(engines, name, files, limits, rounds) {
  const folder = join(MODELS, name, CASES[name]);
  const urlsOf = (kind) =>
    readdirSync(folder)
      .filter((file) => file.startsWith(kind))
      .map((_, i) => `/${kind}-${i}.npy`);
  const saved = { inputs: urlsOf("input"), outputs: urlsOf("output") };
  for (const url of [...saved.inputs, ...saved.outputs]) files.set(url, join(folder, url));
  const runs = [];
  for (const ask of engines) {
    await ask("open", { onGpu: [] });
    const own = [await ask(ask === engines[0] ? "profiledCheck" : "check", saved)];
    for (let round = 0; round < rounds; round++) own.push(await ask("check", saved));
    runs.push({ ...own.at(-1), profile: own[0].profile, ms: median(warm(own).map(({ ms }) => ms)) });
    await ask("close");
  }
  const [ours, theirs] = runs;
  if (!(ours.error <= TOLERANCE)) throw new Error(`${name} is ${ours.error} from its reference`);
  report(`${name}, ${limits.name}`, "ms", ours.ms, PEER, theirs.ms, `${ours.error.toExponential(1)} from PyTorch`);
  reportCounts(name, ours.counts, theirs.counts);
  reportKernels(name, ours.profile, limits);
}

export async function onWebGpu() {
  const files = await pageFiles("webgpu-page.mjs", PEER_FILES);
  const [server, browser] = await Promise.all([serve(files), launchWithWebGpu()]);
  const newPage = async () => {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
    return page;
  };
  try {
    const limits = await (await newPage()).evaluate("deviceLimits()");
    if (!limits) throw new Error("Chromium has no WebGPU adapter here");
    const caveat = limits.isSoftware ? "software on the CPU: no time below is a GPU's" : "";
    console.log(
      `| ${limits.name} | ${figure(limits.gflops)} GFLOP/s, ${figure(limits.gbPerSecond)} GB/s | | | | ${caveat} |`,
    );
    // Software is too slow to repeat a call, and its times say nothing of a GPU.
    const rounds = limits.isSoftware ? 0 : ROUNDS;
    for (const name of chosen([DECODER, ...Object.keys(CASES)])) {
      const file = name === DECODER ? `${name}/model.onnx` : `${name}/${name}.onnx`;
      if (!areExported(file)) continue;
      const model = join(MODELS, file);
      files
        .set("/model.onnx", model)
        .set("/model.onnx.data", `${model}.data`)
        .set("/model.vmfb", compiled(model, "webgpu"));
      const page = await newPage();
      const engines = [0, 1].map(
        (position) => (method, argument) =>
          page.evaluate(([at, request, value]) => window.contestants[at][request](value), [position, method, argument]),
      );
      await (name === DECODER ? decoding(engines, limits, rounds) : savedCase(engines, name, files, limits, rounds));
      await page.close();
    }
  } finally {
    await browser.close();
    server.close();
  }
}
