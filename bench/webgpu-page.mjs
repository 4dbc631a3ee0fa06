// The page of webgpu.mjs. Both engines are used through ONNX Runtime's API, and what they ask of WebGPU is counted.
import tessera from "../dist/onnx.js";
import { decodeNpy } from "../dist/runtime.js";
import { deviceLimits } from "./webgpu-limits.mjs";

const PEER_SCRIPT = "/ort.webgpu.min.mjs";
const ONNX_TYPES = { f32: "float32", i64: "int64" };

let counts = {};
for (const [owner, method, name, amount = () => 1] of [
  [GPUComputePassEncoder, "dispatchWorkgroups", "dispatches"],
  [GPUComputePassEncoder, "dispatchWorkgroupsIndirect", "dispatches"],
  [GPUCommandEncoder, "copyBufferToBuffer", "copies"],
  [GPUQueue, "submit", "submissions"],
  [GPUDevice, "createBuffer", "buffers"],
  [GPUDevice, "createBindGroup", "bindGroups"],
  [GPUBuffer, "mapAsync", "bytesRead", (buffer, [, offset = 0, size]) => size ?? buffer.size - offset],
]) {
  const original = owner.prototype[method];
  owner.prototype[method] = function (...args) {
    counts[name] = (counts[name] ?? 0) + amount(this, args);
    return original.apply(this, args);
  };
}

const fetchNpy = async (url) => decodeNpy(new Uint8Array(await (await fetch(url)).arrayBuffer()));

/** `getEngine` gives the engine and the URL of its model. */
function contestant(getEngine) {
  let ort;
  let session;
  let cache = [];
  const tensorOf = ({ type, data, shape }) => new ort.Tensor(ONNX_TYPES[type], data, shape);
  const run = async (inputs) => {
    counts = {};
    const start = performance.now();
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name, i) => [name, inputs[i]])));
    const ms = performance.now() - start;
    return { ms, counts, outputs: session.outputNames.map((name) => outputs[name]) };
  };
  /** The ids and the mask of a step, and the cache that the last step has left. */
  const stepInputs = (ids, past) => [
    new ort.Tensor("int64", ids.map(BigInt), [1, ids.length]),
    new ort.Tensor("int64", new Array(past + ids.length).fill(1n), [1, past + ids.length]),
    ...cache,
  ];
  return {
    async open({ externalData, onGpu }) {
      const [engine, url] = await getEngine();
      ort = engine;
      const preferredOutputLocation = Object.fromEntries(onGpu.map((name) => [name, "gpu-buffer"]));
      const options = { executionProviders: ["webgpu"], externalData, preferredOutputLocation, logSeverityLevel: 3 };
      session = await ort.InferenceSession.create(url, options);
    },

    /** Runs a saved case, and gives the largest error of any output, over the largest of its elements. */
    async check({ inputs, outputs: expected }) {
      const { outputs, ...rest } = await run((await Promise.all(inputs.map(fetchNpy))).map(tensorOf));
      const errors = (await Promise.all(expected.map(fetchNpy))).map(({ data }, i) => {
        const got = outputs[i].data;
        const most = (of) => data.reduce((largest, value, at) => Math.max(largest, Math.abs(of(value, at))), 0);
        return most((value, at) => value - got[at]) / most((value) => value);
      });
      return { ...rest, error: Math.max(...errors) };
    },

    async profiledCheck(saved) {
      let outcome;
      const profile = await session.model.profile(async () => {
        outcome = await this.check(saved);
      });
      return { ...outcome, profile };
    },

    forget({ layers, heads, headSize }) {
      for (const tensor of cache) tensor.dispose();
      cache = Array.from({ length: 2 * layers }, () => new ort.Tensor("float32", [], [1, heads, 0, headSize]));
    },

    /** Gives the last token's logits too. */
    async step(ids) {
      const { outputs, ...rest } = await run(stepInputs(ids, cache[0].dims[2]));
      const [logits, ...present] = outputs;
      for (const tensor of cache) tensor.dispose();
      cache = present;
      return { ...rest, logits: [...logits.data.slice(-logits.dims[2])] };
    },

    profile(ids) {
      return session.model.profile(() => this.step(ids));
    },

    close: () => session.release(),
  };
}

window.deviceLimits = deviceLimits;
window.contestants = [
  contestant(async () => [tessera, "/model.vmfb"]),
  contestant(async () => [await import(PEER_SCRIPT), "/model.onnx"]),
];
