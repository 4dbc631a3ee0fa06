// What the target plans. src/runtime/webgpu/device.test.ts runs it, where there is a device.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compile, compileToStage } from "../../../api/compile.ts";
import { parse } from "../../../api/ir.ts";
import { importOnnx } from "../../../frontends/onnx/import.ts";
import { print } from "../../../syntax/print.ts";
import { mainOf, textAfter } from "../../../testing/compiled.ts";
import { DECODER_LAYER, NORM_AFTER_POSITIONS, productOf, reductionOf } from "../../../testing/gpu-programs.ts";
import { onnxModel } from "../../../testing/onnx.ts";
import { webgpuTarget as target } from "./webgpu.ts";

const kindsIn = (text) => [...text.matchAll(/tessera\.launch "gpu_([a-z]+)_/g)].map((match) => match[1]).join(" ");
const scheduled = (text, options?) => textAfter(text, "schedule", { target, ...options });

test("the kind of kernel follows from the sizes, and one that they leave open is chosen at run time", () => {
  assert.equal(kindsIn(scheduled(productOf("64", "64", "64"))), "matmul");
  assert.equal(kindsIn(scheduled(productOf("1", "64", "64"))), "matvec");
  assert.equal(kindsIn(scheduled(productOf("?", "64", "64"))).replace("map ", ""), "matvec matmul");
  assert.match(kindsIn(scheduled(reductionOf("addf", "f32", 1))), /reduce$/);
});

test("the last stage's output can be read again", () => {
  const output = scheduled(productOf("?", "16", "8"));
  assert.equal(print(parse(output)), output);
});

test("a layer of a decoder takes five launches for one token, and the host reads nothing", async () => {
  const inputShapes = { x: [1, 1, 32], keys: [1, 1, 30, 16], values: [1, 1, 30, 16], lasts: [1] };
  const module = await importOnnx(onnxModel(DECODER_LAYER), { inputShapes, inputValues: { total: [31] } }, "gpu");
  compileToStage(module, "schedule", { target });
  const text = print(module);
  assert.equal(kindsIn(text), "matvec attention matvec matvec matvec");
  assert.equal(text.match(/tessera\.fetch.*xf32/), null);
});

test("a layer norm of an input plus a table of positions takes its sums once for each row", async () => {
  const module = await importOnnx(onnxModel(NORM_AFTER_POSITIONS), {}, "gpu");
  compileToStage(module, "schedule", { target });
  assert.equal(kindsIn(print(module)), "rows");
});

test("running totals take a launch for each factor of 16 in their length, and the host reads nothing", async () => {
  const totalsOf = async (type) => {
    const model = onnxModel({ inputs: { x: type }, constants: { axis: "int64[] 1" }, nodes: ["y = CumSum(x, axis)"] });
    const module = await importOnnx(model, {}, "gpu");
    compileToStage(module, "schedule", { target });
    return print(module);
  };
  assert.equal(kindsIn(await totalsOf("float32[9,16]")), "map");
  assert.equal(kindsIn(await totalsOf("float32[9,257]")), "map map map");
  assert.doesNotMatch(await totalsOf("int64[b,n]"), /tessera\.fetch/);
});

test("what WGSL lacks stays on the CPU, and a decision says so", () => {
  const type = "tensor<100xf64>";
  const reasons = [];
  const instrumentations = [{ afterDecision: ({ kind, reason }) => reasons.push(`${kind.name}: ${reason}`) }];
  const text = scheduled(mainOf(`%x: ${type}`, type, `%r = math.exp %x : ${type}`), { instrumentations });
  assert.equal(kindsIn(text), "");
  assert.doesNotMatch(text, /math\.exp/);
  assert.ok(reasons.includes("stay-on-cpu: WGSL has no f64"));
});

test("a tile fits WebGPU's default 16 KiB of workgroup memory", () => {
  const [, words] = /scratch: array<u32, (\d+)>/.exec(scheduled(productOf("512", "512", "512")));
  assert.ok(4 * Number(words) <= 16384);
});

test("a worker compiles for the GPU too", async () => {
  const text = productOf("?", "16", "8");
  assert.deepEqual(await compile(text, { target, onProgress() {} }), await compile(text, { target }));
});
