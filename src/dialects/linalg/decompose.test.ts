import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Builder, linalg, parse, print, ShapedData } from "../../index.ts";
import { interpretMain } from "../../testing/ir.ts";
import { outcomeOf } from "../../testing/linalg.ts";

function decomposed(text) {
  const module = parse(text);
  const steps = [
    [linalg.Pack, linalg.decomposePack],
    [linalg.Unpack, linalg.decomposeUnpack],
  ];
  module.walk((op) => {
    for (const [def, decompose] of steps)
      if (op.def === def) op.replaceWith([decompose(Builder.before(op), def.view(op))]);
  });
  assert.doesNotMatch(print(module), /linalg\.(un)?pack/);
  return print(module);
}

test("softmax sums to one", () => {
  const T = "tensor<2x?xf32>";
  const text = `func.func @main(%x: ${T}) -> ${T} {
    %0 = linalg.softmax dimension(0) ins(%x : ${T}) outs(%x : ${T}) -> ${T}
    return %0 : ${T}
  }`;
  const [result] = interpretMain(text, new ShapedData([2, 2], [1000, 0, 1000, -Infinity]));
  assert.deepEqual(result.elements, [0.5, 1, 0.5, 0]);
});

test("pack pads its last tile", () => {
  const text = `func.func @main(%x: tensor<3xf32>, %pad: f32, %d: tensor<2x2xf32>) -> tensor<2x2xf32> {
    %0 = linalg.pack %x padding_value(%pad : f32) inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<3xf32> -> tensor<2x2xf32>
    return %0 : tensor<2x2xf32>
  }`;
  const [result] = interpretMain(text, new ShapedData([3], [1, 2, 3]), 9, ShapedData.filled([2, 2], 0));
  assert.deepEqual(result.elements, [1, 2, 3, 9]);
});

test("partial tiles without padding are undefined, even in an empty tensor", () => {
  const text = `func.func @main(%x: tensor<0x?xf32>, %d: tensor<0x?x2xf32>) -> tensor<0x?x2xf32> {
    %0 = linalg.pack %x inner_dims_pos = [1] inner_tiles = [2] into %d : tensor<0x?xf32> -> tensor<0x?x2xf32>
    return %0 : tensor<0x?x2xf32>
  }`;
  assert.throws(() => interpretMain(text, new ShapedData([0, 3], []), new ShapedData([0, 2, 2], [])), /partial tiles/);
});

test("unpack undoes pack, and both decompose, whichever sizes are dynamic", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 3, maxLength: 3 });
  const flags = fc.array(fc.boolean(), { minLength: 9, maxLength: 9 });
  const orders = fc.shuffledSubarray([0, 1, 2], { minLength: 3 });
  const holds = (shape, tileSizes, order, tiled, isDynamic) => {
    const typeOf = (each) => `tensor<${each.join("x")}xf32>`;
    const hiding = (each, first) => each.map((size, i) => (isDynamic[first + i] ? "?" : size));
    const tiles = tileSizes.slice(0, tiled.length);
    const outer = order.map((dim) => Math.ceil(shape[dim] / (tiles[tiled.indexOf(dim)] ?? 1)));
    const [FLAT, PACKED] = [typeOf(shape), typeOf([...outer, ...tiles])];
    const [flat, packed] = [typeOf(hiding(shape, 0)), typeOf([...hiding(outer, 3), ...hiding(tiles, 6)])];
    const written = tiles.map((tile, i) => (isDynamic[6 + i] ? `%t${i}` : tile));
    const layout = `outer_dims_perm = [${order}] inner_dims_pos = [${tiled}] inner_tiles = [${written}]`;
    const text = `func.func @main(%x: ${FLAT}, %y: ${FLAT}, %z: ${PACKED}, %pad: f32) -> (${flat}, ${flat}, ${packed}) {
      ${tiles.map((tile, i) => `%t${i} = arith.constant ${tile} : index`).join("\n")}
      %source = tensor.cast %x : ${FLAT} to ${flat}
      %flat = tensor.cast %y : ${FLAT} to ${flat}
      %packed = tensor.cast %z : ${PACKED} to ${packed}
      %0 = linalg.pack %source padding_value(%pad : f32) ${layout} into %packed : ${flat} -> ${packed}
      %1 = linalg.unpack %0 ${layout} into %flat : ${packed} -> ${flat}
      return %source, %1, %0 : ${flat}, ${flat}, ${packed}
    }`;
    const outcome = outcomeOf(text);
    assert.deepEqual(outcome[1], outcome[0]);
    assert.deepEqual(outcomeOf(decomposed(text)), outcome);
  };
  fc.assert(fc.property(sizes, sizes, orders, fc.shuffledSubarray([0, 1, 2]), flags, holds), { seed: 1, numRuns: 60 });
});
