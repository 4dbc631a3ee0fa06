// One engine with one model, in a process of its own so that its memory can be told apart. contest.mjs drives it.
import { readFileSync } from "node:fs";

const ONNX_TYPES = { f32: "float32", i64: "int64", i32: "int32", i1: "bool" };

async function openTessera({ path, threads }) {
  const isSource = path.endsWith(".onnx");
  const { load, compileAndLoad } = await import(isSource ? "../dist/index.js" : "../dist/runtime.js");
  const start = performance.now();
  const model = await (isSource
    ? compileAndLoad(readFileSync(path), { threads })
    : load(path, { threads, allowNative: true }));
  return {
    loadMs: performance.now() - start,
    prepare: (inputs) => Promise.all(inputs.map((input) => model.upload(input))),
    discard: (inputs) => inputs.map((input) => input.dispose()),
    async run(inputs, wantsResult) {
      const results = await model.run(inputs);
      const first = wantsResult && (await results[0].read(-wantsResult));
      for (const result of results) result.dispose();
      return first;
    },
  };
}

async function openOnnxRuntime({ engine, path, threads }) {
  const ort = await import(engine);
  ort.env.wasm.numThreads = threads;
  ort.env.logLevel = "error";
  const start = performance.now();
  const options = { graphOptimizationLevel: "all", intraOpNumThreads: threads };
  const session = await ort.InferenceSession.create(engine === "onnxruntime-web" ? readFileSync(path) : path, options);
  return {
    loadMs: performance.now() - start,
    prepare: (inputs) =>
      Object.fromEntries(
        inputs.map(({ type, data, shape }, i) => [
          session.inputNames[i],
          new ort.Tensor(ONNX_TYPES[type], data, shape),
        ]),
      ),
    discard: () => undefined,
    async run(inputs, wantsResult) {
      const results = await session.run(inputs);
      return wantsResult && results[session.outputNames[0]].data.slice(-wantsResult);
    },
  };
}

let engine;
let inputs;
const handlers = {
  async open(options) {
    engine = await (options.engine === "tessera" ? openTessera : openOnnxRuntime)(options);
    return engine.loadMs;
  },
  /** Takes new inputs, and gives the last `count` elements of the first result. */
  async prepare({ tensors, count }) {
    if (inputs) engine.discard(inputs);
    inputs = await engine.prepare(tensors);
    return engine.run(inputs, count);
  },
  async time(ms) {
    const times = [];
    for (const end = performance.now() + ms; performance.now() < end; ) {
      const start = performance.now();
      await engine.run(inputs, 0);
      times.push(performance.now() - start);
    }
    return times;
  },
  // Unlike maxRSS, this mark is not inherited from the parent. It needs Linux.
  peakMb: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024,
};
process.on("message", async ([name, argument]) => process.send(await handlers[name](argument)));
