import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { onnxModel } from "../testing/onnx.ts";
import { InferenceSession, Tensor } from "./index.node.ts";

const options = { intraOpNumThreads: 1 };
const WEIGHTS = Uint8Array.of(100, 200);
const MODEL = onnxModel({
  inputs: { x: "uint8[batch,2]" },
  constants: { w: "uint8[2] @weights.bin 0" },
  nodes: ["sum = Add(x, w)", "shape = Shape(x)"],
  outputs: ["sum uint8[batch,2]", "shape"],
});
const feeds = { x: new Tensor("uint8", [1, 2], [1, 2]) };
const fromBytes = () =>
  InferenceSession.create(MODEL, { ...options, externalData: [{ path: "./weights.bin", data: WEIGHTS }] });

test("a session takes and gives tensors by name", async () => {
  const session = await fromBytes();
  assert.deepEqual(session.outputNames, ["sum", "shape"]);
  assert.deepEqual(session.inputMetadata, [{ name: "x", isTensor: true, type: "uint8", shape: ["batch", 2] }]);
  assert.deepEqual(await session.run(feeds), {
    sum: new Tensor(Uint8Array.of(101, 202), [1, 2]),
    shape: new Tensor("int64", [1, 2]),
  });
  const { usedBytes } = session.model;
  await session.run(feeds);
  assert.equal(session.model.usedBytes, usedBytes);
  await session.release();
});

test("fetches choose outputs, and fill given tensors", async () => {
  const session = await fromBytes();
  assert.deepEqual(Object.keys(await session.run(feeds, ["shape"])), ["shape"]);
  const sum = new Tensor("uint8", [0, 0], [1, 2]);
  await session.run(feeds, { sum });
  assert.deepEqual([...sum.data], [101, 202]);
  await assert.rejects(session.run(feeds, ["product"]), /no output named 'product'/);
  await assert.rejects(session.run({}), /input 'x' .* is missing/);
  await assert.rejects(session.run({ x: new Tensor("float32", [1, 2], [1, 2]) }), /must be \?x2xui8, but is 1x2xf32/);
});

test("a tensor checks its type and dims", () => {
  assert.throws(() => new Tensor("float32", new Int32Array(1)), /needs a Float32Array/);
  assert.throws(() => new Tensor("float32", [1, 2, 3], [2, 2]), /do not fit 3 elements/);
  assert.throws(() => new Tensor("string", ["a"]), /'string' is not one of the tensor types/);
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
