import assert from "node:assert/strict";
import { test } from "node:test";
import { withAutoDevice } from "./model-options.ts";

test("the device becomes 'auto', and keeps its provider and its default files", () => {
  const configured = (settings) => ({ config: { "transformers.js_config": settings } });
  const cases = [
    [{}, "cpu", "cpu fp32"],
    [{}, "wasm", "cpu q8"],
    [{ device: "wasm" }, "cpu", "wasm q8"],
    [{ device: "webgpu", dtype: "q4" }, "wasm", "webgpu,cpu q4"],
    [{ dtype: { encoder: "fp16" } }, "wasm", "cpu q8"],
    [{ dtype: "auto", ...configured({ dtype: { model: "q4" } }) }, "cpu", "cpu q4"],
    [configured({ device_config: { cpu: { dtype: "int8" } } }), "cpu", "cpu int8"],
    [{ session_options: { executionProviders: ["wasm"] } }, "cpu", "wasm fp32"],
  ];
  for (const [options, defaultDevice, expected] of cases) {
    const { device, dtype, session_options } = withAutoDevice(options, defaultDevice);
    assert.equal(`${device} ${session_options.executionProviders} ${dtype.model}`, `auto ${expected}`);
  }
});

test("on WebGPU the key-value cache stays on the device, and the logits do not", () => {
  const { preferredOutputLocation: locations } = withAutoDevice({ device: "webgpu" }, "wasm").session_options;
  assert.deepEqual([locations["present.0.key"], locations.logits], ["gpu-buffer", undefined]);
});
