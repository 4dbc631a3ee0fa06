// transformers.js on Tessera and on onnxruntime: the same answers, the time to the first, and the rate after that.
import { fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { launchChromium } from "../browser-tests/chromium.mjs";
import { serve } from "./browser.mjs";
import { chosen, median, ROUNDS, report, WASM_FLAGS } from "./contest.mjs";
import { CASES } from "./pipeline-cases.mjs";
import { MODELS, SCRATCH } from "./places.mjs";

const HUB = join(MODELS, "hub");
const PEER = "onnxruntime-web";
const THREADS = Number(process.env.THREADS ?? 2);
const MAX_STALL_MS = 50;
const TIMED = ["MiniLM f32", "MiniLM 8-bit", "SmolLM2 f32", "SmolLM2 q4", "Whisper"];
const nearby = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Puts Tessera beside transformers.js, as in a user's project. */
function install() {
  if (!existsSync(HUB)) throw new Error(`there are no models in ${HUB}: see export/README.md`);
  const installed = nearby("node_modules/tessera-mlir");
  rmSync(installed, { recursive: true, force: true });
  for (const part of ["package.json", "dist"]) cpSync(nearby(`../${part}`), join(installed, part), { recursive: true });
}

/** Each of these gives a way to start a fresh program on an engine. Only the caches last from one to the next. */
const PLACES = {
  async Node() {
    const env = { ...process.env, XDG_CACHE_HOME: process.env.CACHE ?? SCRATCH };
    const launch = async (engine) => {
      const child = fork(nearby("pipeline-engine.mjs"), [engine, HUB, THREADS], { env, execArgv: WASM_FLAGS });
      const died = once(child, "exit").then(() => [{ failure: `${engine} stopped` }]);
      const answer = async () => (await Promise.race([once(child, "message"), died]))[0];
      await answer();
      return { ask: (...request) => child.send(request) && answer(), stop: () => child.kill() && died };
    };
    return { launch, engines: ["native", "wasm"], oracle: "onnxruntime-node", close: () => undefined };
  },

  async Chromium() {
    const files = new Map(readdirSync(HUB, { recursive: true }).map((path) => [`/models/${path}`, join(HUB, path)]));
    const peerScript = createRequire(nearby("node_modules/@huggingface/transformers/")).resolve(PEER);
    for (const name of ["mjs", "wasm"].map((type) => `ort-wasm-simd-threaded.${type}`))
      files.set(`/${name}`, join(dirname(peerScript), name));
    for (const name of ["engine", "kernel", "compiler"].map((part) => `${part}.worker.js`))
      files.set(`/${name}`, nearby(`../dist/${name}`));
    for (const [engine, from] of Object.entries({
      wasm: "tessera-mlir/transformers",
      [PEER]: "@huggingface/transformers",
    })) {
      const [page, outfile] = ["html", "js"].map((type) => join(SCRATCH, `${engine}.${type}`));
      writeFileSync(page, `<!doctype html><script type="module" src="${engine}.js"></script>`);
      const options = { bundle: true, format: "esm", absWorkingDir: nearby("."), alias: { engine: from } };
      await build({ ...options, entryPoints: ["pipeline-page.mjs"], outfile });
      files.set(`/${engine}.html`, page).set(`/${engine}.js`, outfile);
    }
    const server = await serve(files);
    const browser = await launchChromium(join(SCRATCH, "profile"));
    const launch = async (engine) => {
      const page = await browser.newPage();
      await page.goto(`http://127.0.0.1:${server.address().port}/${engine}.html?threads=${THREADS}`);
      const ask = (...request) =>
        page
          .evaluate(([name, value]) => window.requests[name](value), request)
          .catch((error) => ({ failure: error.message }));
      return { ask, stop: () => page.close() };
    };
    return { launch, engines: ["wasm"], oracle: PEER, close: () => browser.close().then(() => server.close()) };
  },
};

async function inEachPlace(action) {
  install();
  for (const [where, open] of Object.entries(PLACES)) {
    if (!where.includes(process.env.PLACE ?? "")) continue;
    const place = await open();
    try {
      await action({ ...place, where });
    } finally {
      await place.close();
    }
  }
}

async function firstAnswer({ launch }, engine, name, request = "start") {
  const { ask, stop } = await launch(engine);
  const outcome = await ask(request, name);
  await stop();
  return outcome;
}

/** The largest difference between two answers' numbers, or infinity if anything else differs. */
function gapBetween(a, b) {
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b);
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b ? 0 : Number.POSITIVE_INFINITY;
  return Math.max(0, ...Object.keys({ ...a, ...b }).map((key) => gapBetween(a[key], b[key])));
}

function verdictOn(ours, theirs, tolerance = 1e-3) {
  const failure = ours.failure ?? (theirs.failure && `onnxruntime gave no answer: ${theirs.failure}`);
  const gap = failure ? Number.NaN : gapBetween(JSON.parse(ours.answer), JSON.parse(theirs.answer));
  if (gap <= tolerance) return `the same, within ${gap.toPrecision(2)}`;
  process.exitCode = 1;
  return `WRONG: ${failure ?? `${ours.answer.slice(0, 300)} against ${theirs.answer.slice(0, 300)}`}`;
}

export const pipelineAnswers = () =>
  inEachPlace(async (place) => {
    for (const name of chosen(Object.keys(CASES))) {
      const theirs = await firstAnswer(place, place.oracle, name);
      for (const engine of place.engines) {
        const ours = await firstAnswer(place, engine, name);
        const note = verdictOn(ours, theirs, CASES[name].tolerance);
        report(
          `${name}, first start, ${place.where}, ${engine}`,
          "ms",
          ours.ms ?? Number.NaN,
          place.oracle,
          theirs.ms ?? Number.NaN,
          note,
        );
      }
    }
  });

export const pipelineStarts = () =>
  inEachPlace(async (place) => {
    for (const name of chosen(TIMED)) {
      const engines = [PEER, ...place.engines];
      const times = engines.map(() => []);
      // The first round fills the caches.
      for (let round = -1; round < ROUNDS; round++)
        for (const [i, engine] of engines.entries()) {
          const { ms, failure } = await firstAnswer(place, engine, name, "startBriefly");
          if (failure) throw new Error(failure);
          if (round >= 0) times[i].push(ms);
        }
      const [theirs, ...ours] = times.map(median);
      for (const [i, ms] of ours.entries())
        report(`${name}, second start, ${place.where}, ${place.engines[i]}`, "ms", ms, PEER, theirs);
    }
  });

export const compileStalls = () =>
  inEachPlace(async (place) => {
    for (const file of chosen(["minilm/onnx/model_quantized.onnx", "smollm2/onnx/model.onnx"]))
      for (const engine of place.engines) {
        const { ms, failure } = await firstAnswer(place, engine, file, "stall");
        if (failure) throw new Error(failure);
        report(`${file}, longest stall while compiling, ${place.where}, ${engine}`, "ms", ms, "the goal", MAX_STALL_MS);
      }
  });

export const pipelineRates = () =>
  inEachPlace(async (place) => {
    for (const name of chosen(TIMED)) {
      const programs = [];
      for (const engine of [PEER, ...place.engines]) programs.push(await place.launch(engine));
      for (const { ask } of programs) {
        const { failure } = await ask("start", name);
        if (failure) throw new Error(failure);
      }
      const times = programs.map(() => []);
      for (let round = 0; round < ROUNDS; round++)
        for (const [i, { ask }] of programs.entries()) times[i].push(await ask("time"));
      for (const { stop } of programs) await stop();
      const [theirs, ...ours] = times.map((each) => median(each) / CASES[name].units);
      const unit = name.startsWith("MiniLM") ? "a sentence" : "a token";
      for (const [i, ms] of ours.entries())
        report(`${name}, ${unit}, ${place.where}, ${place.engines[i]}`, "ms", ms, PEER, theirs);
    }
  });
