import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { platform } from "#platform";
import { compile, compileAndLoad } from "../../api/compile.ts";
import { chunkSource } from "../../runtime/byte-source.ts";
import { Engine } from "../../runtime/engine.ts";
import { LocalEngine } from "../../runtime/local-engine.ts";
import { Model } from "../../runtime/model.ts";
import { ModuleReader } from "../../runtime/module-reader.ts";
import { WASM_TARGET, wasmBackend } from "../../runtime/wasm-backend.ts";
import { WIDE_SIMD } from "../../runtime/wasm-features.ts";
import { assertCompiles, mainOf, modelOf, routinesOf, testTarget } from "../../testing/compiled.ts";

if (Number.parseInt(process.versions.node, 10) < 22) setFlagsFromString("--experimental-wasm-relaxed-simd");

// Too large for the interpreter. Small integers make every sum exact, in any order.
const [DEPTH, COLUMNS] = [272, 1013];
const integers = (count, seed) => Float32Array.from({ length: count }, (_, i) => ((i * seed + (i >> 5)) % 9) - 4);
const constant = (values, type) => `arith.constant dense<"0x${Buffer.from(values.buffer).toString("hex")}"> : ${type}`;
const weights = integers(DEPTH * COLUMNS, 7);
const [LEFT, RIGHT, OUT] = [`tensor<?x${DEPTH}xf32>`, `tensor<${DEPTH}x${COLUMNS}xf32>`, `tensor<?x${COLUMNS}xf32>`];
const productOf = (left, out) => `linalg.matmul ins(${left}, %w : ${LEFT}, ${RIGHT}) outs(${out} : ${OUT}) -> ${OUT}`;
const PRODUCT = mainOf(
  `%x: ${LEFT}, %y: ${OUT}`,
  OUT,
  `%w = ${constant(weights, RIGHT)}\n%r = ${productOf("%x", "%y")}`,
);

async function assertMultiplies(model, rowCounts) {
  for (const rows of rowCounts) {
    const [x, y] = [integers(rows * DEPTH, 5), integers(rows * COLUMNS, 2)];
    const expected = y.map((start, at) => {
      const [row, column] = [Math.floor(at / COLUMNS), at % COLUMNS];
      let sum = start;
      for (let k = 0; k < DEPTH; k++) sum += x[row * DEPTH + k] * weights[k * COLUMNS + column];
      return sum;
    });
    const [result] = await model.run([
      { type: "f32", shape: [rows, DEPTH], data: x },
      { type: "f32", shape: [rows, COLUMNS], data: y },
    ]);
    assert.deepEqual(await result.read(), expected, `${rows} rows`);
  }
  model.dispose();
}

test("weights that are packed in several parts multiply any number of rows", async () => {
  assert.deepEqual(routinesOf(PRODUCT), ["matvec", "fewrows", "matmul"]);
  await assertMultiplies(await modelOf(PRODUCT, { threads: 2 }), [1, 2, 3, 4, 5, 6, 7, 36, 37, 135]);
});

test("weights that go straight into memory are those of the file", async () =>
  assertMultiplies(await compileAndLoad(PRODUCT, { target: testTarget, allowNative: true }), [1, 9, 40]));

test("the variant for wide vectors gives the same products", async () => {
  const reader = await ModuleReader.open(chunkSource([await compile(PRODUCT)].values()));
  assert.ok(reader.header.code[0].features.includes(WIDE_SIMD));
  const engine = await Engine.load(reader, { [WASM_TARGET]: wasmBackend(true) }, platform, 1);
  await assertMultiplies(new Model(new LocalEngine(engine, undefined)), [4, 12, 31, 47, 135]);
});

test("weights that two products read alike are stored once", async () => {
  const body = `%w = ${constant(weights, RIGHT)}\n%r = ${productOf("%x", "%y")}\n%s = ${productOf("%z", "%y")}`;
  const module = await compile(mainOf(`%x: ${LEFT}, %y: ${OUT}, %z: ${LEFT}`, `${OUT}, ${OUT}`, body, "%r, %s"));
  assert.ok(module.length < 1.2 * weights.byteLength);
});

test("a convolution over many channels", () => {
  const [image, filter, out] = ["tensor<1x64x4x5xf32>", "tensor<9x64x3x3xf32>", "tensor<1x9x2x3xf32>"];
  const body = `%w = ${constant(integers(9 * 64 * 9, 7), filter)}
    %r = linalg.conv_2d_nchw_fchw ins(%x, %w : ${image}, ${filter}) outs(%y : ${out}) -> ${out}`;
  return assertCompiles(mainOf(`%x: ${image}, %y: ${out}`, out, body));
});
