// These need WebGPU, so they run only if TESSERA_TEST_GPU is set. docs/webgpu.md has the set-up without a GPU.
import assert from "node:assert/strict";
import { test } from "node:test";
import { platform } from "#platform";
import { compile } from "../../api/compile.ts";
import { range } from "../../ir/lists.ts";
import { InferenceSession, Tensor } from "../../onnxruntime/index.node.ts";
import { assertCompiles, mainOf, modelOf, testTarget as target } from "../../testing/compiled.ts";
import { DECODER_LAYER, floats, productOf, reductionOf, sumOfMany } from "../../testing/gpu-programs.ts";
import { onnxModel, runOnnx } from "../../testing/onnx.ts";
import { load } from "../load.ts";

const onGpu = (name, run) => test(name, { skip: !target?.device }, run);

/** A device without optional features. `limits` take the place of its own, and `calls` counts those of its methods. */
async function ownDevice(limits = {}) {
  const real = await (await (await platform.gpu()).requestAdapter()).requestDevice();
  const calls = {};
  const counting = (object, own = {}) =>
    new Proxy(
      {},
      {
        get(_, key) {
          const member = own[key] ?? object[key];
          if (typeof member !== "function") return member;
          return (...args) => {
            calls[key] = (calls[key] ?? 0) + 1;
            return member.apply(object, args);
          };
        },
      },
    );
  const own = { limits: counting(real.limits, limits), queue: counting(real.queue) };
  return { gpuDevice: counting(real, own), calls, own, real };
}

const loadOn = async ({ gpuDevice }, source) => load(await compile(source, { target }), { gpuDevice });
const vector = (length, valueAt) => ({ shape: [length], data: Float32Array.from({ length }, (_, i) => valueAt(i)) });
const firstOf = async (results) => [...(await (await results)[0].read())];

const GATHER = mainOf(
  "%table: tensor<?xf32>, %at: tensor<?xi64>",
  "tensor<?xf32>",
  `%c0 = arith.constant 0 : index
  %n = tensor.dim %at, %c0 : tensor<?xi64>
  %r = tensor.generate %n { ^bb0(%i: index):
    %wide = tensor.extract %at[%i] : tensor<?xi64>
    %j = arith.index_cast %wide : i64 to index
    %x = tensor.extract %table[%j] : tensor<?xf32>
    tensor.yield %x : f32
  } : tensor<?xf32>`,
);
const places = (...data) => ({ shape: [data.length], data });

onGpu("products are right at sizes that no tile divides", async () => {
  const sizesOf = (m, k, n) => [m, k, k, n, m, n];
  await assertCompiles(productOf("?", "?", "?"), [
    sizesOf(1, 70, 33),
    sizesOf(37, 19, 35),
    sizesOf(3, 0, 2),
    sizesOf(0, 3, 2),
  ]);
  await assertCompiles(productOf("?", "48", "72"), [
    [2, 2],
    [9, 9],
  ]);
  await assertCompiles(productOf("?", "20", "9", "i32"), [
    [1, 1],
    [6, 6],
  ]);
});

onGpu("products of bytes are exact, with packed dot products or without", async (t) => {
  const bytes = (count, step) => Array.from({ length: count }, (_, i) => (i * step + 255) % 256);
  const spec = {
    inputs: { x: "uint8[n,64]" },
    constants: {
      w: `int8[64,8] ${bytes(512, 37)
        .map((byte) => byte - 128)
        .join(" ")}`,
    },
    nodes: ["y = MatMulInteger(x, w)"],
  };
  const module = await compile(onnxModel(spec), { target });
  assert.match(Buffer.from(module).toString("latin1"), /dot4I8Packed/);
  const [plainDevice, onCpu] = [await ownDevice(), await load(await compile(onnxModel(spec)))];
  const models = [await load(module)];
  t.mock.method(platform, "gpu", async () => ({ wgslLanguageFeatures: new Set() }));
  models.push(await load(module, { gpuDevice: plainDevice.gpuDevice }));
  for (const rows of [1, 7]) {
    const inputs = [{ shape: [rows, 64], data: bytes(rows * 64, 101) }];
    for (const model of models) assert.deepEqual(await firstOf(model.run(inputs)), await firstOf(onCpu.run(inputs)));
  }
});

onGpu("threads share reductions of each type, along either dimension", async () => {
  for (const [op, element] of [
    ["addf", "f32"],
    ["maximumf", "f32"],
    ["addi", "i64"],
    ["minsi", "i32"],
    ["xori", "i1"],
  ]) {
    await assertCompiles(reductionOf(op, element, 1), [
      [5, 300, 5],
      [3, 0, 3],
    ]);
    await assertCompiles(reductionOf(op, element, 0), [[90, 41, 41]]);
  }
});

onGpu("every number of a narrow float type widens and narrows exactly, subnormal ones too", async () => {
  for (const [element, width] of Object.entries({ f16: 16, f8E4M3FN: 8, f8E5M2: 8, f6E2M3FN: 6, f4E2M1FN: 4 })) {
    const [bits, narrow, wide] = [`i${width}`, element, "f32"].map((type) => `tensor<?x${type}>`);
    const body = `%narrow = arith.bitcast %x : ${bits} to ${narrow}
      %wide = arith.extf %narrow : ${narrow} to ${wide}
      %rounded = arith.truncf %y : ${wide} to ${narrow}
      %r = arith.bitcast %rounded : ${narrow} to ${bits}`;
    const text = mainOf(`%x: ${bits}, %y: ${wide}`, `${wide}, ${bits}`, body, "%wide, %r");
    const patterns = { shape: [2 ** width], data: Array.from({ length: 2 ** width }, (_, i) => i - 2 ** (width - 1)) };
    const inputs = [patterns, vector(4000, (i) => (-1) ** i * 2 ** (i / 80 - 30))];
    const resultsOf = async (model) =>
      Promise.all((await model.run(inputs)).map(async (result) => [...(await result.read())]));
    assert.deepEqual(await resultsOf(await modelOf(text)), await resultsOf(await load(await compile(text))), element);
  }
});

onGpu("a long sum does not drift, with subgroups or without", async () => {
  const text = reductionOf("addf", "f32", 1);
  const inputs = [{ ...vector(1 << 21, () => 0.1), shape: [1, 1 << 21] }, vector(1, () => 0)];
  for (const model of [await modelOf(text), await loadOn(await ownDevice(), text)]) {
    const [sum] = await firstOf(model.run(inputs));
    assert.ok(Math.abs(sum / (Math.fround(0.1) * 2 ** 21) - 1) < 2e-5, String(sum));
  }
});

onGpu("a decoder's layer gives the CPU's results, for a prompt, for one token and for a padded batch", async () => {
  for (const [lasts, tokens, past] of [
    [[10], 11, 0],
    [[140], 1, 140],
    [[3, 5], 1, 5],
    [[12], 6, 7],
  ]) {
    const batch = lasts.length;
    const cache = [4, 5].map((seed) => floats([batch, 1, past, 16], seed).trim());
    const inputs = [
      floats([batch, tokens, 32], 6),
      ...cache,
      `int32[${batch}] ${lasts.join(" ")}`,
      `int32[] ${past + tokens}`,
    ];
    const [expected, actual] = [await runOnnx(DECODER_LAYER, inputs), await runOnnx(DECODER_LAYER, inputs, { target })];
    for (const [i, output] of expected.entries()) {
      const [wanted, got] = [output, actual[i]].map((text) => text.split(" "));
      assert.equal(got[0], wanted[0]);
      assert.ok(
        wanted.slice(1).every((value, at) => Math.abs(value - got[at + 1]) <= 1e-3 * Math.max(1, Math.abs(value))),
      );
    }
  }
});

onGpu("a query whose keys are all masked gives zeros in attention, and NaN in a plain softmax", async () => {
  const inputs = { q: "float32[1,1,2,16]", k: "float32[1,1,20,16]", v: "float32[1,1,20,8]", mask: "float32[2,20]" };
  const mask = `float32[2,20]${" -Infinity".repeat(39)} 0`;
  const given = [floats([1, 1, 2, 16], 1), floats([1, 1, 20, 16], 2), floats([1, 1, 20, 8], 3), mask];
  const plain = [
    ["t = Transpose(k)", { perm: [0, 1, 3, 2] }],
    "s = MatMul(q, t)",
    "m = Add(s, mask)",
    "p = Softmax(m)",
    "y = MatMul(p, v)",
  ];
  for (const [nodes, masked] of [
    [["y = Attention(q, k, v, mask)"], / 0 0 0 0 0 0 0 0 /],
    [plain, /( NaN){8} -?\d/],
  ]) {
    const spec = { inputs, nodes, opset: 23 };
    const result = await runOnnx(spec, given, { target });
    assert.match(result[0], masked);
    assert.deepEqual(result, await runOnnx(spec, given));
  }
});

onGpu("running totals equal the CPU's, in each direction and on either side of a stage's length", async () => {
  const lineOf = (type, length) =>
    `${type}[2,${length},2] ${range(4 * length)
      .map((i) => ((i * 7) % 11) - 5)
      .join(" ")}`;
  const modes = range(4).map((i) => [`y${i} = CumSum(x, axis)`, { exclusive: i & 1, reverse: i >> 1 }]);
  const spec = { constants: { axis: "int64[] 1" }, nodes: modes, outputs: ["y0", "y1", "y2", "y3"] };
  const cases = [
    ...[0, 1, 16, 17, 257].map((length) => ["int64[b,n,2]", lineOf("int64", length)]),
    ...[3, 256, 300].map((length) => [`float16[2,${length},2]`, lineOf("float16", length)]),
  ];
  for (const [x, given] of cases) {
    const model = { ...spec, inputs: { x } };
    assert.deepEqual(await runOnnx(model, [given], { target }), await runOnnx(model, [given]));
  }
});

onGpu("an index out of range is an error with its place and its values, and the next call works", async () => {
  const model = await modelOf(GATHER, { fileName: "gather.mlir" });
  const table = vector(3, (i) => 10 * i);
  await assert.rejects(
    model.run([table, places(1, 2n ** 32n + 1n)]),
    /gather\.mlir:7:.*out of range.*4294967297 must be less than 3/,
  );
  assert.deepEqual(await firstOf(model.run([table, places(2, 0)])), [20, 0]);
});

onGpu("a repeated call is one submission, and makes no buffer, pipeline or bind group", async () => {
  const device = await ownDevice();
  const model = await loadOn(device, GATHER);
  const call = async () => {
    const [result] = await model.run([vector(9, (i) => i), places(8, 1)], { readBack: [0] });
    assert.deepEqual([...(await result.read())], [8, 1]);
    result.dispose();
  };
  await call();
  const before = { ...device.calls };
  await call();
  const made = ["submit", "createBuffer", "createComputePipeline", "createBindGroup"].map(
    (name) => device.calls[name] - before[name],
  );
  assert.deepEqual(made, [1, 0, 0, 0]);
});

onGpu("tensors and weights may be larger than a binding, and workgroups more than a dimension holds", async () => {
  const device = await ownDevice({ maxStorageBufferBindingSize: 4096, maxComputeWorkgroupsPerDimension: 5 });
  const at = { shape: [1100], data: Array.from({ length: 1100 }, (_, i) => (i * 7) % 1500) };
  assert.deepEqual(await firstOf((await loadOn(device, GATHER)).run([vector(1500, (i) => i), at])), at.data);
  const type = "tensor<2500xf32>";
  const weights = [...vector(2500, (i) => i).data];
  const body = `%w = arith.constant dense<[${weights.map((w) => `${w}.0`)}]> : ${type}\n%r = arith.addf %x, %w : ${type}`;
  const [sum] = await (await loadOn(device, mainOf(`%x: ${type}`, type, body))).run([vector(2500, (i) => i)]);
  assert.deepEqual(
    [...(await sum.read(1000, 1100))],
    weights.slice(1000, 1100).map((w) => 2 * w),
  );
});

onGpu("a kernel may read more tensors than a shader can bind, and one tensor twice", async () => {
  const model = await modelOf(sumOfMany(12));
  for (const length of [100, 20_000]) {
    const inputs = Array.from({ length: 12 }, (_, n) => vector(length, (i) => i + n));
    assert.deepEqual(await firstOf(model.run(inputs)), [...vector(length, (i) => 12 * i + 66).data]);
  }
  const same = await model.upload({ type: "f32", ...vector(30, () => 2) });
  assert.deepEqual(await firstOf(model.run(new Array(12).fill(same))), new Array(30).fill(24));
});

/** Halves `%x` until its first element is at most 1, in a function of its own, and does that `%rounds` times over. */
const HALVING = `func.func private @halve(%x: tensor<40xf32>) -> (tensor<40xf32>, i64) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  %one = arith.constant 1.0 : f32
  %half = arith.constant dense<0.5> : tensor<40xf32>
  %r:2 = scf.while (%t = %x, %n = %zero) : (tensor<40xf32>, i64) -> (tensor<40xf32>, i64) {
    %first = tensor.extract %t[%c0] : tensor<40xf32>
    %more = arith.cmpf ogt, %first, %one : f32
    scf.condition(%more) %t, %n : tensor<40xf32>, i64
  } do { ^bb0(%t: tensor<40xf32>, %n: i64):
    %next = arith.mulf %t, %half : tensor<40xf32>
    %m = arith.addi %n, %step : i64
    scf.yield %next, %m : tensor<40xf32>, i64
  }
  return %r#0, %r#1 : tensor<40xf32>, i64
}
func.func @main(%x: tensor<40xf32>, %rounds: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %eight = arith.constant dense<8.0> : tensor<40xf32>
  %r:2 = scf.for %i = %c0 to %rounds step %c1 iter_args(%t = %x, %total = %zero) -> (tensor<40xf32>, i64) {
    %larger = arith.mulf %t, %eight : tensor<40xf32>
    %halved:2 = func.call @halve(%larger) : (tensor<40xf32>) -> (tensor<40xf32>, i64)
    %sum = arith.addi %total, %halved#1 : i64
    scf.yield %halved#0, %sum : tensor<40xf32>, i64
  }
  return %r#1 : i64
}`;

onGpu("the host waits for the device inside loops and calls, and can be cancelled there", async () => {
  const model = await modelOf(HALVING);
  assert.deepEqual(await firstOf(model.run([vector(40, () => 4), 3])), [11n]);
  await assert.rejects(model.run([vector(40, () => Infinity), 1], { signal: AbortSignal.timeout(50) }), {
    name: "TimeoutError",
  });
  assert.deepEqual(await firstOf(model.run([vector(40, () => 1), 2])), [6n]);
});

onGpu("a call with more launches than a submission holds goes on in the next", async () => {
  const type = "tensor<40xf32>";
  const body = `%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> ${type} {
      %next = arith.addf %t, %x : ${type}
      scf.yield %next : ${type}
    }`;
  const model = await modelOf(mainOf(`%x: ${type}, %n: index`, type, body));
  assert.deepEqual(await firstOf(model.run([vector(40, () => 1), 2500])), new Array(40).fill(2501));
});

onGpu("a failed allocation rejects only its call, and a lost device every call", async () => {
  const device = await ownDevice();
  const model = await loadOn(device, GATHER);
  const call = () => firstOf(model.run([vector(3, (i) => i), places(2)]));
  device.own.createBuffer = (descriptor) => device.real.createBuffer({ ...descriptor, size: 2 ** 40 });
  await assert.rejects(call(), /out of memory on the GPU|the GPU refuses the work/);
  device.own.createBuffer = undefined;
  assert.deepEqual(await call(), [2]);
  device.real.destroy();
  await assert.rejects(call(), /the GPU has been lost/);
});

const FIXTURE = "src/runtime/fixtures/version-3-webgpu.vmfb";
const TWO_ROWS = { ...vector(64, (i) => i), shape: [2, 32] };

onGpu("a module of format version 3 still runs, with subgroups or without", async () => {
  for (const { gpuDevice } of [{}, await ownDevice()]) {
    const model = await load(FIXTURE, { gpuDevice });
    const results = await model.run([TWO_ROWS, places(2, 0, 1)]);
    assert.deepEqual(await Promise.all(results.map((result) => result.read())), [
      Float32Array.of(496, 1520),
      Int8Array.of(30, 10, 20),
      Float64Array.of(496, 1520),
    ]);
    await assert.rejects(model.run([TWO_ROWS, places(3)]), /version-3-webgpu\.mlir:14:.*out of range/);
  }
});

onGpu("a profile times each launch, and tells the GPU's kernels from the CPU's", async () => {
  const model = await load(FIXTURE);
  const profile = await model.profile(() => model.run([TWO_ROWS, places(2)]));
  const entries = profile.map(({ kernel, launches, milliseconds }) => `${kernel} ${launches} ${milliseconds > 0}`);
  assert.deepEqual(entries.sort(), ["gpu_map_0 1 true", "gpu_reduce_0 1 true", "map_0 1 true"]);
});

onGpu("in Node, a profile's times are not rounded to the steps of a page's clock", async () => {
  const stepNanoseconds = 2 ** 16;
  const model = await load(FIXTURE);
  const nanoseconds = [];
  for (let call = 0; call < 5; call++) {
    const profile = await model.profile(() => model.run([TWO_ROWS, places(2)]));
    nanoseconds.push(Math.round(1e6 * profile.find(({ kernel }) => kernel === "gpu_reduce_0").milliseconds));
  }
  assert.ok(
    nanoseconds.some((time) => time % stepNanoseconds !== 0),
    String(nanoseconds),
  );
});

onGpu("a session leaves outputs on the GPU if asked, and they can go to another session", async () => {
  const bytes = onnxModel({ inputs: { x: "float32[n]" }, nodes: ["y = Neg(x)"] });
  const options = { executionProviders: ["webgpu"], cache: false };
  const first = await InferenceSession.create(bytes, { ...options, preferredOutputLocation: { y: "gpu-buffer" } });
  const second = await InferenceSession.create(bytes, options);
  const { y } = await first.run({ x: (await first.run({ x: new Tensor("float32", [1, -2]) })).y });
  assert.deepEqual([first.model.isOnGpu, y.location], [true, "gpu-buffer"]);
  assert.deepEqual([...(await second.run({ x: y })).y.data], [-1, 2]);
});
