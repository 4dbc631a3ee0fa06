import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { compile } from "../api/compile.ts";
import { modelOf, testTarget } from "../testing/compiled.ts";
import { Heap } from "./heap.ts";
import { decodeNpy, encodeNpy, load } from "./index.ts";
import { JobBoard } from "./job-board.ts";

const LOOKUP = `func.func @lookup(%table: tensor<?x64xf32> {tessera.name = "table"}, %ids: tensor<?xi64> {tessera.name = "ids"}) -> tensor<?x64xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %ids, %c0 : tensor<?xi64>
  %rows = tensor.generate %n { ^bb0(%i: index, %j: index):
    %id = tensor.extract %ids[%i] : tensor<?xi64>
    %row = arith.index_cast %id : i64 to index
    %value = tensor.extract %table[%row, %j] : tensor<?x64xf32>
    tensor.yield %value : f32
  } : tensor<?x64xf32>
  return %rows : tensor<?x64xf32>
}`;
const table = { shape: [3, 64], data: Float32Array.from({ length: 192 }, (_, i) => i) };
const ids = (...data) => ({ shape: [data.length], data });

test("results stay in the model's memory, feed later calls, and can be read in part", async () => {
  const model = await modelOf(LOOKUP);
  const [first] = await model.run({ table, ids: ids(2, 0) });
  const [second] = await model.run([first, ids(0)]);
  assert.deepEqual(second.shape, [1, 64]);
  assert.deepEqual([...(await second.read(-2))], [190, 191]);
  first.dispose();
  await assert.rejects(model.run([first, ids(0)]), /disposed/);
  await assert.rejects((await modelOf(LOOKUP)).run([second, ids(0)]), /another model/);
});

test("inputs that do not fit the signature are refused with the reason", async () => {
  const model = await modelOf(LOOKUP);
  const refusals = [
    [[table], /takes 2 inputs, but got 1/],
    [{ table }, /'ids' of 'lookup' is missing/],
    [{ table, idz: ids(0) }, /no input named 'idz'/],
    [[{ shape: [192], data: table.data }, ids(0)], /must be \?x64xf32, but is 192xf32/],
    [[table, { shape: [1], data: Int32Array.of(0) }], /needs a BigInt64Array/],
    [[table, { shape: [2], data: [0] }], /has 1 elements/],
    [[table, ids(0.5)], /not a value of type i64/],
  ];
  for (const [inputs, reason] of refusals) await assert.rejects(model.run(inputs), reason);
  await assert.rejects(model.run([], { function: "main" }), /no function 'main': it exports 'lookup'/);
});

for (const threads of [1, 2])
  test(`a failed check on ${threads} threads names its place, frees everything, and leaves the model usable`, async () => {
    const model = await modelOf(LOOKUP, { threads, fileName: "lookup.mlir" });
    const kept = await model.upload({ type: "f32", ...table });
    const before = model.usedBytes;
    const many = { shape: [100_000], data: new BigInt64Array(100_000) };
    for (const wrong of [3n, -1n, 2n ** 32n]) {
      many.data[99_000] = wrong;
      await assert.rejects(model.run([kept, many]), {
        location: "lookup.mlir:7:14",
        message: new RegExp(`out of range.*\\(${wrong} must`),
      });
    }
    assert.equal(model.usedBytes, before);
    assert.equal((await (await model.run([kept, ids(1)]))[0].read())[0], 64);
  });

test("running out of memory is an error at the op that asked", async () => {
  const model = await modelOf(`func.func @big(%n: index, %x: f32) -> tensor<?x?xf32> {
    %t = tensor.splat %x[%n, %n] : tensor<?x?xf32>
    return %t : tensor<?x?xf32> }`);
  for (const size of [testTarget ? 2 ** 21 : 40_000, 2 ** 30])
    await assert.rejects(model.run([size, 1]), /<input>:2:10: out of memory/);
  await assert.rejects(model.run([-1, 1]), /negative or too large/);
  assert.deepEqual([...(await (await model.run([1, 5]))[0].read())], [5]);
});

test("10,000 decode steps of the tiny model leak nothing, and overlapping calls agree", async () => {
  const read = (path) => readFileSync(`examples/opt-tiny/${path}`);
  const model = await load(await compile(read("opt-tiny.linalg.mlir")));
  const inputs = model.signature().inputs.map((_, i) => decodeNpy(read(`decode/input-${i}.npy`)));
  const before = model.usedBytes;
  for (let step = 0; step < 10_000; step++) for (const result of await model.run(inputs)) result.dispose();
  assert.equal(model.usedBytes, before);
  const expected = decodeNpy(read("decode/output-0.npy")).data;
  for (const [logits] of await Promise.all([model.run(inputs), model.run(inputs)]))
    assert.ok((await logits.read()).every((value, i) => Math.abs(value - expected[i]) < 1e-4));
});

test("a size that does not match is named, with its input", async () => {
  const model =
    await modelOf(`func.func @add(%a: tensor<?xf32> {tessera.name = "a"}, %b: tensor<2x?xf32>) -> tensor<?xf32> {
    %row = tensor.collapse_shape %b [[0, 1]] : tensor<2x?xf32> into tensor<?xf32>
    %first = tensor.cast %a : tensor<?xf32> to tensor<4xf32>
    %second = tensor.cast %row : tensor<?xf32> to tensor<4xf32>
    %sum = arith.addf %first, %second : tensor<4xf32>
    %r = tensor.cast %sum : tensor<4xf32> to tensor<?xf32>
    return %r : tensor<?xf32> }`);
  const zeros = (...shape) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b)) });
  await assert.rejects(model.run([zeros(3), zeros(2, 2)]), /\(dimension 0 of input 'a' is 3, but must equal 4\)/);
  await assert.rejects(model.run([zeros(4), zeros(2, 3)]), /6 must equal 4; input 'a' is 4xf32, input 1 is 2x3xf32/);
});

test("any byte but 0 is true", async () => {
  const model = await modelOf(`func.func @count(%x: tensor<4xi1>) -> tensor<4xi32> {
    %r = arith.extui %x : tensor<4xi1> to tensor<4xi32>
    return %r : tensor<4xi32> }`);
  const [result] = await model.run([{ shape: [4], data: Uint8Array.of(0, 1, 2, 128) }]);
  assert.deepEqual([...(await result.read())], [0, 1, 1, 1]);
});

test("a module loads from a stream, with progress", async () => {
  const reports = [];
  const model = await load(new Response(await compile(LOOKUP)), {
    onProgress: (loaded, total) => reports.push(loaded / total),
  });
  assert.equal(model.signature().name, "lookup");
  assert.equal(reports.at(-1), 1);
});

test("a program that has used threads exits by itself", () => {
  const program = `import { compile, load } from "tessera-mlir";
    const model = await load(await compile(${JSON.stringify(LOOKUP)}), { threads: 2 });
    const [rows] = await model.run([{ shape: [1, 64], data: new Float32Array(64) }, { shape: [400000], data: new BigInt64Array(400000) }]);
    console.log(rows.shape.join());`;
  const { stdout, status } = spawnSync(process.execPath, ["--input-type=module", "-e", program], {
    encoding: "utf8",
    timeout: 60_000,
  });
  assert.deepEqual([stdout, status], ["400000,64\n", 0]);
});

test("a chunk that a worker takes and never finishes does not hang the caller", () => {
  const board = new JobBoard();
  // Taking a chunk is lowering the first word, and this thread does it in a lost worker's place.
  const loseNextChunk = () => Atomics.sub(new Int32Array(board.buffer), 0, 1);
  const job = { kernel: 0, slots: 0, units: 2, chunks: 2, scratch: 0, scratchBytes: 0 };
  assert.equal(board.run(job, loseNextChunk, 100), false);
});

test("the heap never hands out overlapping memory, and joins what is freed", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(3000), fc.boolean())), (steps) => {
      let end = 1024;
      const extend = (bytes) => {
        end += bytes;
        return { address: end - bytes, bytes };
      };
      const [heap, live] = [new Heap({ spare: { address: 0, bytes: end }, extend }), []];
      for (const [bytes, frees] of steps) {
        const address = heap.allocate(bytes);
        assert.ok(
          address % 64 === 0 && live.every(([start, size]) => address + bytes <= start || start + size <= address),
        );
        live.push([address, bytes]);
        if (frees) heap.release(live.splice(bytes % live.length, 1)[0][0]);
      }
      for (const [address] of live) heap.release(address);
      assert.equal(heap.allocate(end), 0);
    }),
    { seed: 1 },
  );
});

test("npy files round-trip, and are read in either byte and memory order", () => {
  const tensor = { type: "i16", shape: [2, 3], data: Int16Array.of(1, 2, 3, 4, 5, 256) };
  const bytes = Buffer.concat(encodeNpy(tensor));
  assert.deepEqual(decodeNpy(bytes), tensor);
  const edited = (from, to) => decodeNpy(Buffer.from(bytes.toString("latin1").replace(from, to), "latin1")).data;
  assert.deepEqual([...edited("False", "True ")], [1, 3, 5, 2, 4, 256]);
  assert.deepEqual([...edited("<i2", ">i2")], [256, 512, 768, 1024, 1280, 1]);
  assert.throws(() => edited("<i2", "<U2"), /plain numbers/);
  assert.throws(() => decodeNpy(bytes.subarray(0, -1)), /truncated/);
});
