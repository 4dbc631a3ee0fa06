import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { compile } from "../api/compile.ts";
import { onnxModel } from "../testing/onnx.ts";
import ort, { InferenceSession, Tensor } from "./index.node.ts";

const options = { intraOpNumThreads: 1, executionProviders: ["wasm"], cache: false };
const WEIGHTS = Uint8Array.of(100, 200);
const MODEL = onnxModel({
  inputs: { x: "uint8[batch,2]" },
  constants: { w: "uint8[2] @weights.bin 0" },
  nodes: ["sum = Add(x, w)", "shape = Shape(x)"],
  outputs: ["sum uint8[batch,2]", "shape"],
});
const NEGATE = { inputs: { x: "float32[n]" }, nodes: ["y = Neg(x)"] };
const feeds = { x: new Tensor("uint8", [1, 2], [1, 2]) };
const fromBytes = () =>
  InferenceSession.create(MODEL, { ...options, externalData: [{ path: "./weights.bin", data: WEIGHTS }] });
const sessionOf = (spec, more?) => InferenceSession.create(onnxModel(spec), { ...options, ...more });
const floats = (data, dims?) => new Tensor("float32", data, dims);
const partsOf = ({ type, dims, data }) => [type, dims, [...data]];

test("a session takes and gives tensors by name, and ignores other feeds", async () => {
  const session = await fromBytes();
  assert.ok(session instanceof ort.InferenceSession);
  assert.deepEqual(session.outputNames, ["sum", "shape"]);
  assert.deepEqual(session.inputMetadata, [{ name: "x", isTensor: true, type: "uint8", shape: ["batch", 2] }]);
  const { sum, shape } = await session.run({ ...feeds, other: floats([1]) });
  assert.ok(sum instanceof Tensor);
  assert.deepEqual([...structuredClone(sum).cpuData], [101, 202]);
  await session.release();
  assert.deepEqual(partsOf(shape), ["int64", [2], [1n, 2n]]);
  await assert.rejects(session.run(feeds), /released/);
});

test("fetches choose outputs, and fill given tensors", async () => {
  const session = await fromBytes();
  assert.deepEqual(Object.keys(await session.run(feeds, ["shape"])), ["shape"]);
  const sum = new Tensor("uint8", [0, 0], [1, 2]);
  await session.run(feeds, { sum });
  assert.deepEqual([...sum.data], [101, 202]);
  await assert.rejects(session.run(feeds, ["product"]), /no output named 'product'/);
  await assert.rejects(session.run({}), /input 'x' is missing/);
  await assert.rejects(session.run(feeds, { terminate: true }), /terminate/);
  await assert.rejects(session.run(feeds, ["sum"], { signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(session.run({ x: floats([1, 2], [1, 2]) }), /must be \?x2xui8, but is 1x2xf32/);
});

test("an output goes back in without a copy, unless it has been looked at", async (t) => {
  const session = await sessionOf(NEGATE);
  const other = await sessionOf(NEGATE);
  const { y } = await session.run({ x: floats([1, 2]) });
  const run = t.mock.method(session.model, "run");
  assert.deepEqual([...(await session.run({ x: y })).y.data], [1, 2]);
  assert.ok(session.model.holds(run.mock.calls[0].arguments[0][0]));
  for (const _ of [1, 2]) assert.deepEqual([...(await other.run({ x: y })).y.data], [1, 2]);
  y.data[0] = 7;
  for (const each of [session, other]) assert.deepEqual([...(await each.run({ x: y })).y.data], [-7, 2]);
  (await session.run({ x: y })).y.dispose();
});

test("narrow types are held as onnxruntime holds them", async () => {
  const session = await sessionOf({
    inputs: { h: "float16[2]", q: "int4[3]" },
    nodes: ["twice = Add(h, h)", ["wide = Cast(q)", { to: 6 }], "same = Identity(q)"],
    outputs: ["twice", "wide", "same"],
    opset: 21,
  });
  const h = new Tensor("float16", Uint16Array.of(0x3e00, 0xbc00));
  const { twice, wide, same } = await session.run({ h, q: new Tensor("int4", Uint8Array.of(0xf1, 7), [3]) });
  assert.deepEqual(twice.data, new Tensor("float16", Uint16Array.of(0x4200, 0xc000)).data);
  assert.deepEqual([...wide.data], [1, -1, 7]);
  assert.deepEqual(partsOf(same), ["int4", [3], [0xf1, 7]]);
});

test("what a model leaves open is settled by its inputs, once", async () => {
  let compiles = 0;
  const onProgress = (done) => (compiles += Number(done === 0));
  const session = await sessionOf({ inputs: { x: "float32[*]" }, nodes: ["y = Neg(x)"] }, { onProgress });
  assert.deepEqual(session.inputMetadata, [{ name: "x", isTensor: true, type: "float32", shape: [] }]);
  const shapes = [[2], [1, 2], [2], [2, 1]];
  const results = await Promise.all(shapes.map((dims) => session.run({ x: floats([1, 2], dims) })));
  for (const [i, { y }] of results.entries()) assert.deepEqual(partsOf(y), ["float32", shapes[i], [-1, -2]]);
  assert.equal(compiles, 3);
});

test("a symbol that the inputs contradict, and an initializer that they override, are no reason to refuse", async () => {
  const session = await sessionOf({
    inputs: { x: "float32[n]", y: "float32[n]", scale: "float32[1]" },
    constants: { scale: "float32[1] 1" },
    nodes: ["sum = Add(x, y)", "z = Mul(sum, scale)"],
  });
  assert.deepEqual(session.inputNames, ["x", "y"]);
  const z = async (more) => [...(await session.run({ x: floats([1, 2]), y: floats([10, 20]), ...more })).z.data];
  assert.deepEqual(await z({ scale: floats([2]) }), [22, 44]);
  assert.deepEqual(await z({ y: floats([10]) }), [11, 12]);
  assert.deepEqual(await z({}), [11, 22]);
});

test("create takes a part of a buffer, and a compiled module", async () => {
  const model = onnxModel(NEGATE);
  const { buffer } = Uint8Array.of(9, 9, ...model, 9);
  const sessions = [
    InferenceSession.create(buffer, 2, model.length, options),
    InferenceSession.create(await compile(model)),
  ];
  for (const session of await Promise.all(sessions))
    assert.deepEqual([...(await session.run({ x: floats([3]) })).y.data], [-3]);
  await assert.rejects(InferenceSession.create(Uint8Array.of(1, 2, 3), options), { name: "DiagnosticError" });
});

test("a signal cancels create, and progress only rises", async () => {
  const controller = new AbortController();
  await assert.rejects(sessionOf(NEGATE, { signal: controller.signal, onProgress: () => controller.abort() }), {
    name: "AbortError",
  });
  const shares = [];
  await sessionOf(NEGATE, { onProgress: (done, total) => shares.push(done / total) });
  assert.deepEqual(
    shares,
    shares.toSorted((a, b) => a - b),
  );
  assert.deepEqual([shares[0], shares.at(-1)], [0, 1]);
});

test("external data is read from the model's folder, and from nowhere else", async (t) => {
  const root = mkdtempSync(join(tmpdir(), "tessera-onnx-"));
  t.after(() => rmSync(root, { recursive: true }));
  const [path, weights] = ["model.onnx", "weights.bin"].map((name) => join(root, "model", name));
  mkdirSync(join(root, "model"));
  writeFileSync(path, MODEL);
  await assert.rejects(InferenceSession.create(path, options), /'weights.bin' is missing/);

  writeFileSync(join(root, "other.bin"), WEIGHTS);
  symlinkSync(join(root, "other.bin"), weights);
  await assert.rejects(InferenceSession.create(path, options), /a link to a file outside the model's folder/);

  rmSync(weights);
  writeFileSync(weights, WEIGHTS);
  const session = await InferenceSession.create(path, options);
  assert.deepEqual([...(await session.run(feeds)).sum.data], [101, 202]);
});
