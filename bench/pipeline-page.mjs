// A page that runs transformers.js on one engine, for pipelines.mjs. The build points "engine" at one or the other.
import * as library from "engine";
import { contestant } from "./pipeline-cases.mjs";

const threads = Number(new URLSearchParams(location.search).get("threads"));
Object.assign(library.env, { localModelPath: "/models/", allowLocalModels: true, allowRemoteModels: false });
Object.assign(library.env.backends.onnx.wasm, {
  numThreads: threads,
  ...(library.env.backends.onnx.versions.web && {
    wasmPaths: { mjs: "/ort-wasm-simd-threaded.mjs", wasm: "/ort-wasm-simd-threaded.wasm" },
  }),
});
window.requests = contestant(library, { device: "wasm" });
