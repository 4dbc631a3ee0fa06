import assert from "node:assert/strict";
import { test } from "node:test";
import { compileToStage } from "../../api/compile.ts";
import { importOnnx } from "../../frontends/onnx/import.ts";
import { compareModules } from "../../index.ts";
import { print } from "../../syntax/print.ts";
import { testTarget } from "../../testing/compiled.ts";
import { onnxModel, runOnnx } from "../../testing/onnx.ts";
import { wasmTarget } from "../targets/wasm/wasm.ts";

const count = (shape) => shape.reduce((a, b) => a * b, 1);
const ENDS = { uint8: [255, 255, 0, 254, 255, 1, 128], int8: [-128, -128, 127, -127, -128, 0, 127] };
const cycling = (type, shape, values, stride = 1) =>
  `${type}[${shape}] ${Array.from({ length: count(shape) }, (_, i) => values[(i * stride + (i >> 3)) % values.length]).join(" ")}`;
const extremes = (type, shape, stride) => cycling(type, shape, ENDS[type], stride);
const numbersOf = (text) => text.split(" ").slice(1).map(Number);

const withoutPairs = { instrumentations: [{ beforeDecision: ({ kind }) => kind.name !== "multiply-integers" }] };

async function usesDots(spec) {
  const module = await importOnnx(onnxModel(spec));
  compileToStage(module, "fuse");
  return print(module).includes("tessera.dot_");
}

async function assertPairsChangeNothing(spec, inputs) {
  assert.ok(await usesDots(spec));
  assert.deepEqual(await runOnnx(spec, inputs, { target: testTarget }), await runOnnx(spec, inputs, withoutPairs));
}

for (const inputType of ["uint8", "int8"])
  for (const weightType of ["uint8", "int8"])
    test(`${inputType} times ${weightType} is exact at the ends of both ranges`, async () => {
      const [depth, columns] = [70, 19];
      const constants = { w: extremes(weightType, [depth, columns], 3), wz: extremes(weightType, [columns]) };
      const spec = {
        inputs: { x: `${inputType}[n,${depth}]`, xz: `${inputType}[]` },
        constants,
        nodes: ["y = MatMulInteger(x, w, xz, wz)"],
      };
      assert.ok(await usesDots(spec));
      const [w, wz] = Object.values(constants).map(numbersOf);
      for (const [rows, zero] of [
        [1, 0],
        [6, 2],
        [13, 0],
      ]) {
        const [x, xz] = [extremes(inputType, [rows, depth]), ENDS[inputType][zero]];
        const [result] = await runOnnx(spec, [x, `${inputType}[] ${xz}`], { target: testTarget });
        const rowOf = (at) => numbersOf(x).slice(at * depth, (at + 1) * depth);
        const expected = Array.from({ length: rows * columns }, (_, i) =>
          rowOf(Math.floor(i / columns)).reduce(
            (sum, value, k) => sum + (value - xz) * (w[k * columns + (i % columns)] - wz[i % columns]),
            0,
          ),
        );
        assert.deepEqual(numbersOf(result), expected);
      }
    });

test("two inputs, with a zero point for each row, are paired", () =>
  assertPairsChangeNothing(
    { inputs: { x: "uint8[5,8]", w: "int8[8,9]", xz: "uint8[5]" }, nodes: ["y = MatMulInteger(x, w, xz)"] },
    [extremes("uint8", [5, 8]), extremes("int8", [8, 9]), extremes("uint8", [5], 2)],
  ));

for (const [name, attributes, filter] of [
  ["padded", { pads: [1, 1, 1, 1] }, [9, 8, 3, 3]],
  ["strided", { pads: [0, 1, 2, 0], strides: [2, 2] }, [4, 8, 2, 3]],
  ["grouped", { pads: [1, 1, 1, 1], group: 2 }, [6, 4, 3, 3]],
  ["pointwise", {}, [17, 8, 1, 1]],
]) {
  const image = [2, 8, 5, 6];
  const w = extremes("int8", filter, 2);
  test(`a ${name} convolution of integers is paired along its channels`, () =>
    assertPairsChangeNothing(
      {
        inputs: { x: `uint8[${image}]` },
        constants: { w, xz: "uint8[] 200" },
        nodes: [["y = ConvInteger(x, w, xz)", attributes]],
      },
      [extremes("uint8", image)],
    ));

  // Scales that are powers of two make the sums of floats exact too.
  test(`a ${name} convolution of dequantized numbers runs in integers`, () =>
    assertPairsChangeNothing(
      {
        inputs: { x: `uint8[${image}]` },
        constants: { w, xs: "float32[] 0.5", xz: "uint8[] 200", ws: cycling("float32", [filter[0]], [0.25, -2, 1]) },
        nodes: [
          "a = DequantizeLinear(x, xs, xz)",
          ["b = DequantizeLinear(w, ws)", { axis: 0 }],
          ["y = Conv(a, b)", attributes],
        ],
      },
      [extremes("uint8", image)],
    ));
}

const dequantizedProduct = (type, depth, w, attributes = {}, ws = "float32[] 2") => ({
  inputs: { x: `${type}[n,${depth}]` },
  constants: { w, ws, xs: "float32[] 0.5" },
  nodes: ["a = DequantizeLinear(x, xs)", ["b = DequantizeLinear(w, ws)", attributes], "y = MatMul(a, b)"],
});

test("weights with a scale for each block are summed in integers, block by block", async () => {
  const scales = cycling("float32", [3, 10], [1, 2, -0.5]);
  const spec = dequantizedProduct("int8", 48, extremes("int8", [48, 10]), { axis: 0, block_size: 16 }, scales);
  for (const rows of [1, 7]) await assertPairsChangeNothing(spec, [extremes("int8", [rows, 48])]);
});

test("a sum of floats that 32 bits might not hold stays one of floats", async () => {
  const spec = dequantizedProduct("int16", 600, cycling("int8", [600, 2], [-128, -128, -128, -127]));
  assert.equal(await usesDots(spec), false);
  const [result] = await runOnnx(spec, [cycling("int16", [1, 600], [-32768])]);
  assert.ok(numbersOf(result).every((sum) => sum > 2 ** 31));
});

test("an infinite scale gives NaN where it meets a zero", async () => {
  const spec = dequantizedProduct("int8", 4, "int8[4,2] 1 1 0 1 1 1 1 1", {}, "float32[] Infinity");
  assert.deepEqual(await runOnnx(spec, ["int8[1,4] 1 2 3 4"]), ["[1,2] NaN Infinity"]);
});

for (const [bits, block_size] of [
  [2, 32],
  [4, 16],
  [4, 32],
  [4, 128],
  [8, 32],
])
  test(`accuracy_level 4 with weights of ${bits} bits in blocks of ${block_size} rounds activations to bytes`, async () => {
    const [K, N] = [3 * block_size, 11];
    const specFor = (accuracy_level) => ({
      inputs: { x: `float32[n,${K}]` },
      constants: {
        w: extremes("uint8", [N, 3, (block_size * bits) / 8], 3),
        scales: cycling("float32", [N, 3], [0.25, -1, 0.5, 2]),
        zeros: extremes("uint8", [N, Math.ceil((3 * bits) / 8)], 2),
      },
      nodes: [["y = com.microsoft.MatMulNBits(x, w, scales, zeros)", { K, N, bits, block_size, accuracy_level }]],
    });
    assert.deepEqual(await Promise.all([4, 0].map((level) => usesDots(specFor(level)))), [true, false]);
    // Every block reaches 127, so its scale is 1. Whole runs at one end give the largest sums that there are.
    for (const values of [[127.0, -126.6, 3.2, 127, -127, 0.4, -127], [-127], [127]])
      for (const rows of [1, 6]) {
        const run = (level, given, quantizeActivations = false) =>
          runOnnx(specFor(level), [cycling("float32", [rows, K], given)], { target: testTarget, quantizeActivations });
        const exact = await run(0, values.map(Math.round));
        assert.deepEqual(await (rows > 1 ? run(4, values) : run(0, values, true)), exact);
      }
  });

test("a block of zeros adds nothing, and one that is not finite gives NaN", async () => {
  const spec = {
    inputs: { x: "float32[n,16]" },
    constants: { w: cycling("uint8", [1, 1, 8], [0x9f]), scales: "float32[1,1] 1" },
    nodes: [
      ["y = com.microsoft.MatMulNBits(x, w, scales)", { K: 16, N: 1, bits: 4, block_size: 16, accuracy_level: 4 }],
    ],
  };
  const rows = [0, Infinity, NaN].flatMap((first) => [first, ...new Array(15).fill(0)]);
  assert.deepEqual(await runOnnx(spec, [`float32[3,16] ${rows.join(" ")}`], { target: testTarget }), [
    "[3,1] 0 NaN NaN",
  ]);
});

for (const byteDots of ["quads", "signed-quads", "nibble-pairs", undefined])
  test(`a product of bytes is exact in the interpreter, for a machine with ${byteDots ?? "pairs"}`, async () => {
    const spec = {
      inputs: { x: "uint8[3,8]", xz: "uint8[]" },
      constants: { w: extremes("int8", [8, 40], 3) },
      nodes: ["y = MatMulInteger(x, w, xz)"],
    };
    const [plain, fused] = [await importOnnx(onnxModel(spec)), await importOnnx(onnxModel(spec))];
    compileToStage(fused, "fuse", { target: { ...wasmTarget, byteDots } });
    assert.match(print(fused), { quads: /dot_quads/, "signed-quads": /dot_signed_quads/ }[byteDots] ?? /dot_pairs/);
    assert.deepEqual(
      compareModules(plain, fused).map(({ outcome }) => outcome),
      ["agree"],
    );
  });

const RESIDUAL = {
  inputs: { x: "uint8[1,32,h,5]" },
  constants: { w: extremes("int8", [32, 32, 3, 3], 2), s: "float32[] 0.5", t: "float32[] 1024", z: "uint8[] 100" },
  nodes: [
    "a = DequantizeLinear(x, s, z)",
    "b = DequantizeLinear(w, s)",
    ["c = Conv(a, b)", { pads: [1, 1, 1, 1] }],
    "q = QuantizeLinear(c, t, z)",
    "d = DequantizeLinear(q, s, z)",
    ["e = Conv(d, b)", { pads: [1, 1, 1, 1] }],
    "y = Add(d, e)",
  ],
};

test("the words of a convolution's result keep their channels innermost", () =>
  assertPairsChangeNothing(RESIDUAL, [extremes("uint8", [1, 32, 3, 5])]));

test("a product is computed once, though both its bytes and their floats are read", async () => {
  const module = await importOnnx(onnxModel(RESIDUAL));
  compileToStage(module, "fuse");
  assert.equal(print(module).match(/tessera.dot_pairs/g).length, 2);
});
