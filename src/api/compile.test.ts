import assert from "node:assert/strict";
import { test } from "node:test";
import { STAGES } from "../compiler/pipeline.ts";
import { range } from "../dialects/kit.ts";
import { onnxModel } from "../testing/onnx.ts";
import { compile, compileAndLoad } from "./compile.ts";

test("an ArrayBuffer, as `fetch` gives, compiles as its bytes do", async () => {
  const text = "func.func @same(%x: i32) -> i32 { return %x : i32 }";
  const buffer = await new Response(text).arrayBuffer();
  assert.deepEqual(await compile(buffer), await compile(text));
  assert.equal((await compileAndLoad(buffer, { threads: 1 })).signature().name, "same");
});

test("with a signal or a listener, compiling leaves the event loop free, and errors keep their place", async () => {
  const text = "func.func @same(%x: i32) -> i32 { return %x : i32 }";
  const steps = [];
  assert.deepEqual(await compile(text, { onProgress: (_done, _total, step) => steps.push(step) }), await compile(text));
  assert.deepEqual(steps, ["read", ...STAGES, "emit", "done"]);
  const { signal } = new AbortController();
  await assert.rejects(compile("func.func @f() -> i32 {\n  return\n}", { signal }), {
    name: "DiagnosticError",
    message: /^<input>:2:3/,
  });
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  await assert.rejects(compileAndLoad(text, { signal: controller.signal }), { name: "AbortError" });
});

test("weights that a worker streams in several windows give the results of compiling on this thread", async () => {
  const size = 601;
  const layers = range(4);
  const weights = Float32Array.from({ length: layers.length * size * size }, (_, i) => Math.sin(i * i) / 20);
  const bytes = onnxModel({
    inputs: { x0: `float32[n,${size}]` },
    constants: Object.fromEntries(
      layers.map((i) => [`w${i}`, `float32[${size},${size}] @data ${4 * i * size * size}`]),
    ),
    nodes: layers.flatMap((i) => [`y${i} = MatMul(x${i}, w${i})`, `x${i + 1} = Tanh(y${i})`]),
  });
  const resultOf = async (options) => {
    const externalData = () => new Uint8Array(weights.buffer);
    const model = await compileAndLoad(bytes, { threads: 1, externalData, ...options });
    const [result] = await model.run([{ type: "f32", shape: [2, size], data: weights.slice(0, 2 * size) }]);
    return result.read();
  };
  let loadingSteps = 0;
  // A listener sends the work to a worker, and an instrumentation keeps it here.
  const streamed = await resultOf({ onProgress: (_done, _total, step) => (loadingSteps += Number(step === "load")) });
  assert.deepEqual(streamed, await resultOf({ instrumentations: [] }));
  assert.ok(loadingSteps >= 3 && new Set(streamed).size > size);
});
