import { test } from "node:test";
import { assertCompiles, assertFails } from "../testing/compiled.ts";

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
