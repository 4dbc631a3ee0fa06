// A process that runs transformers.js on one engine, for pipelines.mjs.
import { contestant } from "./pipeline-cases.mjs";

const [engine, models, threads] = process.argv.slice(2);
const session_options = { intraOpNumThreads: Number(threads) };

async function onOnnxRuntimeWeb() {
  const ort = await import("onnxruntime-web");
  ort.env.wasm.numThreads = Number(threads);
  // With a version, transformers.js would fetch the engine's code from the web.
  globalThis[Symbol.for("onnxruntime")] = { ...ort, env: { ...ort.env, versions: {} } };
  return [await import("@huggingface/transformers"), { device: "auto" }];
}

const ENGINES = {
  native: async () => [await import("tessera-mlir/transformers"), { device: "cpu" }],
  wasm: async () => [await import("tessera-mlir/transformers"), { device: "wasm" }],
  "onnxruntime-node": async () => [await import("@huggingface/transformers"), {}],
  "onnxruntime-web": onOnnxRuntimeWeb,
};
const [library, options] = await ENGINES[engine]();
Object.assign(library.env, { localModelPath: `${models}/`, allowRemoteModels: false });
const requests = contestant(library, { ...options, session_options });
process.on("message", async ([request, argument]) =>
  process.send(await requests[request](argument).catch((error) => ({ failure: error.message }))),
);
process.send("ready");
