import assert from "node:assert/strict";
import { test } from "node:test";
import { MemRefData, ShapedData } from "../dialects/kit.ts";
import { interpretMain, optimized } from "../testing/ir.ts";

const SOURCE = "memref<4x6xi32>";

/** Each view, by what it is made with and its type. */
const VIEWS = {
  tile: [`subview %m[%one, 2] [2, 4] [1, 1] : ${SOURCE} to`, "memref<2x4xi32, strided<[6, 1], offset: ?>>"],
  everyOtherRow: [`subview %m[1, 0] [2, 6] [2, 1] : ${SOURCE} to`, "memref<2x6xi32, strided<[12, 1], offset: 6>>"],
  column: [`subview %m[0, 3] [4, 1] [1, 1] : ${SOURCE} to`, "memref<4xi32, strided<[6], offset: 3>>"],
  split: [`expand_shape %m [[0], [1, 2]] output_shape [4, 2, 3] : ${SOURCE} into`, "memref<4x2x3xi32>"],
  flat: [`collapse_shape %m [[0, 1]] : ${SOURCE} into`, "memref<24xi32>"],
};

const transfer = (indices, type, inBounds) =>
  `vector.transfer_read %v[${indices}], %pad {in_bounds = [${inBounds}]} : VIEW, ${type}`;

for (const [view, access, type, folds] of [
  ["everyOtherRow", "memref.load %v[%one, %one] : VIEW", "i32", true],
  ["column", "memref.load %v[%one] : VIEW", "i32", true],
  ["split", "memref.load %v[%one, %one, %one] : VIEW", "i32", true],
  ["flat", "memref.load %v[%five] : VIEW", "i32", true],
  ["tile", "vector.load %v[%zero, %one] : VIEW, vector<2x2xi32>", "vector<2x2xi32>", true],
  ["flat", "vector.load %v[%five] : VIEW, vector<4xi32>", "vector<4xi32>", true],
  ["everyOtherRow", "vector.load %v[%zero, %one] : VIEW, vector<2x2xi32>", "vector<2x2xi32>", false],
  ["split", "vector.load %v[%one, %zero, %zero] : VIEW, vector<2x2xi32>", "vector<2x2xi32>", false],
  ["column", transfer("%one", "vector<3xi32>", true), "vector<3xi32>", true],
  ["split", transfer("%one, %one, %one", "vector<2xi32>", true), "vector<2xi32>", true],
  ["split", transfer("%one, %zero, %one", "vector<4xi32>", false), "vector<4xi32>", false],
  ["tile", transfer("%one, %zero", "vector<2x2xi32>", "false, true"), "vector<2x2xi32>", false],
  [
    "tile",
    "memref.subview %v[1, 1] [1, 2] [1, 1] : VIEW to memref<2xi32, strided<[1], offset: ?>>",
    "memref<2xi32, strided<[1], offset: ?>>",
    true,
  ],
])
  test(`${folds ? "folds" : "keeps"} the ${view} view in ${access}`, () => {
    const [maker, viewType] = VIEWS[view];
    const text = `func.func @main(%m: ${SOURCE}, %zero: index, %one: index, %five: index, %pad: i32) -> ${type} {
      %v = memref.${maker} ${viewType}
      %r = ${access.replace("VIEW", viewType)}
      return %r : ${type}
    }`;
    const run = (program) =>
      interpretMain(program, MemRefData.holding(ShapedData.generate([4, 6], (_, i) => BigInt(i))), 0n, 1n, 5n, -1n);
    const folded = optimized(text, "fold-memref-alias-ops");
    assert.equal(!folded.includes(viewType), folds);
    assert.deepEqual(run(folded), run(text));
  });

test("subviews of an empty buffer merge into one that verifies", () => {
  const text = `func.func @main(%m: memref<0xi32>) -> memref<0xi32, strided<[1], offset: ?>> {
    %c0 = arith.constant 0 : index
    %a = memref.subview %m[%c0] [%c0] [1] : memref<0xi32> to memref<?xi32, strided<[1], offset: ?>>
    %b = memref.subview %a[%c0] [0] [1] : memref<?xi32, strided<[1], offset: ?>> to memref<0xi32, strided<[1], offset: ?>>
    return %b : memref<0xi32, strided<[1], offset: ?>>
  }`;
  assert.equal(optimized(text, "fold-memref-alias-ops").match(/memref.subview/g).length, 1);
});
