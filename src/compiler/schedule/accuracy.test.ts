import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, mainOf, modelOf, routinesOf } from "../../testing/compiled.ts";

const hex = (values) => `dense<"0x${Buffer.from(values.buffer).toString("hex")}">`;
const filled = (shape, value) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(value) });
const tensorType = (rank) => `tensor<${"?x".repeat(rank)}f32>`;

/** A generic of `%e0`, `%e1` and so on, into the last of its operands, whose element is `%sum`. */
function reduction(loops, maps, body) {
  const types = maps.map((map) => tensorType(map.split(",").filter(Boolean).length));
  const names = maps.map((_, i) => `%x${i}`);
  const kinds = loops.split(",").map((loop) => (maps.at(-1).includes(loop) ? '"parallel"' : '"reduction"'));
  const generic = `%r = linalg.generic {indexing_maps = [${maps.map((map) => `affine_map<(${loops}) -> (${map})>`)}], iterator_types = [${kinds}]}
    ins(${names.slice(0, -1)} : ${types.slice(0, -1)}) outs(${names.at(-1)} : ${types.at(-1)}) {
    ^bb0(${maps.slice(1).map((_, i) => `%e${i}: f32`)}, %sum: f32): ${body}\n linalg.yield %next : f32 } -> ${types.at(-1)}`;
  return mainOf(names.map((name, i) => `${name}: ${types[i]}`).join(), types.at(-1), generic);
}

const ADD = "%next = arith.addf %sum, %e0 : f32";
const MULTIPLY_ADD = "%p = arith.mulf %e0, %e1 : f32\n %next = arith.addf %sum, %p : f32";
const MASKED =
  "%c = arith.cmpf oeq, %e0, %e0 : f32\n %s = arith.addf %e0, %sum : f32\n %next = arith.select %c, %s, %sum : f32";
const LONG = 1_000_003;

const SUMS = [
  ["a row", reduction("i", ["i", ""], ADD), [[4 * LONG], []], 4 * LONG * 0.3],
  ["each column", reduction("i,j", ["i,j", "j"], ADD), [[LONG, 5], [5]], LONG * 0.3],
  ["an image's short rows", reduction("y,c,x", ["y,c,x", "c"], ADD), [[LONG, 2, 3], [2]], 3 * LONG * 0.3],
  ["negated elements", reduction("i", ["i", ""], "%next = arith.subf %sum, %e0 : f32"), [[LONG], []], -LONG * 0.3],
  ["the elements that pass a test", reduction("i", ["i", ""], MASKED), [[LONG], []], LONG * 0.3],
  [
    "a product",
    reduction("m,n,k", ["m,k", "k,n", "m,n"], MULTIPLY_ADD),
    [
      [2, LONG],
      [LONG, 3],
      [2, 3],
    ],
    LONG * 0.09,
  ],
  [
    "one row's product",
    reduction("m,n,k", ["m,k", "k,n", "m,n"], MULTIPLY_ADD),
    [
      [1, LONG],
      [LONG, 5],
      [1, 5],
    ],
    LONG * 0.09,
  ],
];

for (const [name, text, shapes, expected] of SUMS)
  test(`a long sum of ${name} does not drift`, async () => {
    const inputs = shapes.map((shape, i) => filled(shape, i < shapes.length - 1 ? 0.3 : 0));
    const [sums] = await (await modelOf(text)).run(inputs);
    for (const sum of await sums.read()) assert.ok(Math.abs(sum / expected - 1) < 2e-5, `${sum} is not ${expected}`);
  });

test("sums in blocks take each element once", async () => {
  const model = await modelOf(reduction("y,c,x", ["y,c,x", "c"], ADD));
  for (const shape of [
    [1, 5, 2049],
    [129, 1, 17],
    [33_000, 2, 1],
    [3, 1, 600_001],
    [0, 2, 3],
  ]) {
    const { data } = filled(shape, 0);
    const expected = new Float32Array(shape[1]);
    for (let i = 0; i < data.length; i++) {
      data[i] = (i % 7) - 2;
      expected[Math.floor(i / shape[2]) % shape[1]] += data[i];
    }
    const [sums] = await model.run([{ shape, data }, filled([shape[1]], 0)]);
    assert.deepEqual(await sums.read(), expected, `${shape}`);
  }
});

test("a row times quantized weights gives what several rows do, with infinite, huge and cancelling inputs", async () => {
  // The first weight of each column equals its zero point, and the others are one more.
  const weights = Uint8Array.from({ length: 8 * 32 }, (_, i) =>
    i % 32 === 0 ? 200 : 201 + 50 * Math.floor((i % 32) / 31),
  );
  const text = mainOf(
    "%x: tensor<?x32xf32>, %init: tensor<?x8xf32>",
    "tensor<?x8xf32>",
    `%q = arith.constant ${hex(weights)} : tensor<8x32xi8>
    %zero = arith.constant 200.0 : f32
    %scale = arith.constant 0.0009765625 : f32
    %r = linalg.generic {indexing_maps = [affine_map<(m,n,k) -> (m,k)>, affine_map<(m,n,k) -> (n,k)>, affine_map<(m,n,k) -> (m,n)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%x, %q : tensor<?x32xf32>, tensor<8x32xi8>) outs(%init : tensor<?x8xf32>) {
    ^bb0(%a: f32, %w: i8, %sum: f32):
      %f = arith.uitofp %w : i8 to f32
      %d = arith.subf %f, %zero : f32
      %s = arith.mulf %d, %scale : f32
      %p = arith.mulf %a, %s : f32
      %next = arith.addf %sum, %p : f32
      linalg.yield %next : f32 } -> tensor<?x8xf32>`,
  );
  assert.ok(routinesOf(text).includes("matvec"));
  const model = await modelOf(text);
  const cases = [
    [{ 1: Infinity }, Infinity],
    [{ 0: Infinity }, Number.NaN],
    [{ 0: 1e30, 1: 1024 }, 1],
    [{ 31: 2 ** 126 }, 51 * 2 ** 116],
  ];
  for (const [elements, expected] of cases)
    for (const rows of [1, 2]) {
      const x = filled([rows, 32], 0);
      const [result] = await model.run([{ ...x, data: Object.assign(x.data, elements) }, filled([rows, 8], 0)]);
      assert.deepEqual([...(await result.read(0, 8))], Array(8).fill(expected));
    }
});

for (const length of [25, 100])
  test(`a body of ${length} functions in a row compiles`, () => {
    const chain = Array.from({ length }, (_, i) => `%v${i + 1} = math.tanh %v${i} : f32`).join("\n");
    const body = `%r = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%v0: f32, %old: f32) {
      ${chain}\n linalg.yield %v${length} : f32 }`;
    return assertCompiles(mainOf("%x: tensor<?xf32>", "tensor<?xf32>", body), [[9]]);
  });

test("a sum that checks its running total keeps its order", async () => {
  const body = `%r = linalg.reduce ins(%x : tensor<2x?xi32>) outs(%start : tensor<i32>) dimensions = [0, 1] (%e: i32, %sum: i32) {
    %checked = arith.divui %e, %sum : i32
    %next = arith.addi %sum, %e : i32
    linalg.yield %next : i32 }`;
  const model = await modelOf(mainOf("%x: tensor<2x?xi32>, %start: tensor<i32>", "tensor<i32>", body));
  const run = (start) =>
    model.run([
      { shape: [2, 20], data: new Int32Array(40).fill(1) },
      { shape: [], data: Int32Array.of(start) },
    ]);
  assert.deepEqual([...(await (await run(1))[0].read())], [41]);
  await assert.rejects(run(-25), /zero/);
});

test("a size that has wrapped around to 0 is 0", async () => {
  const body = `%c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : tensor<?x0xi8>
    %square = arith.muli %n, %n : index
    %fourth = arith.muli %square, %square : index
    %r = tensor.empty(%fourth, %n) : tensor<?x?xi8>`;
  await assertCompiles(mainOf("%x: tensor<?x0xi8>", "tensor<?x?xi8>", body), [[65_536]]);
});

test("an element of a reduction that reads no memory can be extracted", async () => {
  const body = `%c0 = arith.constant 0 : index
    %x = arith.constant dense<7> : tensor<5x20xi32>
    %start = arith.constant dense<1> : tensor<20xi32>
    %last = linalg.reduce ins(%x : tensor<5x20xi32>) outs(%start : tensor<20xi32>) dimensions = [0] (%e: i32, %sofar: i32) {
      linalg.yield %e : i32 }
    %r = tensor.extract %last[%c0] : tensor<20xi32>`;
  await assertCompiles(mainOf("", "i32", body));
});
