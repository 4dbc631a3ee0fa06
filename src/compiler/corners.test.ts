import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../api/compile.ts";
import { ShapedData } from "../ir/data.ts";
import { assertCompiles, assertFails, mainOf, modelOf } from "../testing/compiled.ts";
import { interpretMain } from "../testing/ir.ts";

test("a check that only a wider tile would fail does not run", () =>
  assertCompiles(
    `func.func @main(%x: tensor<17xf32>, %out: tensor<?xf32>) -> tensor<?xf32> {
      %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i * 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%x : tensor<17xf32>) outs(%out : tensor<?xf32>) {
      ^bb0(%in: f32, %old: f32):
        linalg.yield %in : f32
      } -> tensor<?xf32>
      return %y : tensor<?xf32>
    }`,
    [[9], [1], [0]],
  ));

test("a product of boolean matrices", () =>
  assertCompiles(
    `func.func @main(%a: tensor<?x2xi1>, %b: tensor<2x9xi1>, %c: tensor<?x9xi1>) -> tensor<?x9xi1> {
      %y = linalg.matmul ins(%a, %b : tensor<?x2xi1>, tensor<2x9xi1>) outs(%c : tensor<?x9xi1>) -> tensor<?x9xi1>
      return %y : tensor<?x9xi1>
    }`,
    [[7, 7]],
  ));

test("an empty tensor unpacks", () =>
  assertCompiles(
    `func.func @main(%tiles: tensor<0x1x4xi64>, %dest: tensor<0x1xi64>) -> tensor<0x1xi64> {
      %r = linalg.unpack %tiles inner_dims_pos = [1] inner_tiles = [4] into %dest : tensor<0x1x4xi64> -> tensor<0x1xi64>
      return %r : tensor<0x1xi64>
    }`,
    [[]],
  ));

test("an insertion with a stride of zero is an error, not a race", async () => {
  const text = `func.func @main(%part: tensor<2xf32>, %whole: tensor<4xf32>, %sized: tensor<?xf32>) -> tensor<4xf32> {
    %c0 = arith.constant 0 : index
    %stride = tensor.dim %sized, %c0 : tensor<?xf32>
    %r = tensor.insert_slice %part into %whole[0] [2] [%stride] : tensor<2xf32> into tensor<4xf32>
    return %r : tensor<4xf32>
  }`;
  await assertCompiles(text, [[2]]);
  await assertFails(text, [0], /writes an element twice/);
});

test("a loop over nothing may have any step", async () => {
  const text = `func.func @main(%x: tensor<?x?xf32>, %start: f32) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %count = tensor.dim %x, %c0 : tensor<?x?xf32>
    %step = tensor.dim %x, %c1 : tensor<?x?xf32>
    %r = scf.for %i = %c0 to %count step %step iter_args(%total = %start) -> f32 {
      %twice = arith.addf %total, %total : f32
      scf.yield %twice : f32
    }
    return %r : f32
  }`;
  await assertCompiles(text, [
    [0, 0],
    [5, 2],
  ]);
  await assertFails(text, [1, 0], /step is not positive/);
});

test("an unrolled product of sums is not multiplied out", () =>
  assertCompiles(
    `func.func @main(%x: tensor<2x17x4xi64>, %scale: i64, %out: tensor<17xi64>) -> tensor<17xi64> {
      %r = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j)>],
          iterator_types = ["reduction", "parallel", "reduction"]} ins(%x : tensor<2x17x4xi64>) outs(%out : tensor<17xi64>) {
      ^bb0(%in: i64, %product: i64):
        %zero = arith.subi %in, %in : i64
        %low, %high = arith.mulsi_extended %zero, %scale : i64
        %next = arith.muli %product, %high : i64
        linalg.yield %next : i64
      } -> tensor<17xi64>
      return %r : tensor<17xi64>
    }`,
    [[]],
    { demoteI64: true },
  ));

test("a function past the limit on ops is refused", async () => {
  const body = Array.from({ length: 500_000 }, (_, i) => `%${i + 1} = arith.addi %${i}, %0 : i32`).join("\n");
  await assert.rejects(compile(mainOf("%0: i32", "i32", body, "%500000")), /it has 500002 ops/);
});

for (const op of ["maximumf", "minimumf"])
  test(`vectors of ${op} keep NaN and the sign of zero`, async () => {
    const values = [0, -0, Number.NaN, 1, -1, Infinity, -Infinity, 1e-40];
    const [a, b] = [values.flatMap((value) => values.map(() => value)), values.flatMap(() => values)].map((list) =>
      Float32Array.from(list),
    );
    const type = "tensor<64xf32>";
    const model = await modelOf(mainOf(`%a: ${type}, %b: ${type}`, type, `%r = arith.${op} %a, %b : ${type}`));
    const [result] = await model.run([a, b].map((data) => ({ type: "f32", shape: [64], data })));
    const expected = Array.from(a, (value, i) => (op === "maximumf" ? Math.max : Math.min)(value, b[i]));
    assert.deepEqual(Array.from(await result.read()), expected);
  });

for (const size of [9, 17, 33, 34, 65])
  test(`the last vector of a row of ${size} reaches back, and not past its end`, () => {
    const [part, whole] = [`tensor<${size}xf32>`, "tensor<80xf32>"];
    const body = `%r = tensor.insert_slice %x into %y[0] [${size}] [1] : ${part} into ${whole}`;
    return assertCompiles(mainOf(`%x: ${part}, %y: ${whole}`, whole, body));
  });

test("a position divided by a huge unsigned number does not split its loop", () => {
  const body = `%huge = arith.constant -2 : index
    %r = tensor.generate { ^bb0(%i: index, %j: index):
      %quotient = arith.ceildivui %i, %huge : index
      %element = arith.index_cast %quotient : index to i64
      tensor.yield %element : i64
    } : tensor<4x8xi64>`;
  return assertCompiles(mainOf("", "tensor<4x8xi64>", body));
});

test("an index can be delinearized into nothing", () =>
  assertCompiles(
    mainOf("%r: index", "index", `"affine.delinearize_index"(%r) <{static_basis = array<i64>}> : (index) -> ()`),
  ));

test("a step of zero is an error even if another range of the loop is empty", async () => {
  const text = mainOf(
    "%x: tensor<?xf32>",
    "index",
    `%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %r = tensor.dim %x, %c0 : tensor<?xf32>
    %buffer = memref.alloc() : memref<1xindex>
    scf.parallel (%i, %j) = (%c0, %c0) to (%c1, %r) step (%r, %c1) { memref.store %i, %buffer[%j] : memref<1xindex> }`,
  );
  assert.throws(() => interpretMain(text, new ShapedData([0], [])), /step is not positive/);
  await assertFails(text, [0], /step is not positive/);
});

test("a product of weights may be the same for every row", () => {
  const body = `%rows = linalg.broadcast ins(%x : tensor<2xf32>) outs(%init : tensor<2x2xf32>) dimensions = [1]
    %weights = arith.constant dense<[[-1.5, 0.5], [2.5, -1.75]]> : tensor<2x2xf32>
    %r = linalg.matmul ins(%weights, %rows : tensor<2x2xf32>, tensor<2x2xf32>) outs(%init : tensor<2x2xf32>) -> tensor<2x2xf32>`;
  return assertCompiles(mainOf("%x: tensor<2xf32>, %init: tensor<2x2xf32>", "tensor<2x2xf32>", body));
});

test("a quantized convolution of i64 with a short window is added up in vectors", () => {
  const [image, filter, result] = ["tensor<?x?x18x3xi64>", "tensor<2x1x2x?xi64>", "tensor<?x2x?x2xi64>"];
  const body = `%r = linalg.conv_2d_nchw_fchw_q ins(%x, %w, %z, %z : ${image}, ${filter}, i64, i64) outs(%init : ${result}) -> ${result}`;
  return assertCompiles(mainOf(`%z: i64, %x: ${image}, %init: ${result}, %w: ${filter}`, result, body), [
    [2, 1, 2, 17, 2],
  ]);
});
