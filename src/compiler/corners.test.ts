import { test } from "node:test";
import { assertCompiles } from "../testing/compiled.ts";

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
