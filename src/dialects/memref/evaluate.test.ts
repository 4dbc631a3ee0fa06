import assert from "node:assert/strict";
import { test } from "node:test";
import { interpretMain } from "../../testing/ir.ts";
import { MemRefData, poison, range, ShapedData } from "../kit.ts";

/** Runs `body` with the constants %c0 to %c8, and with %m holding 0 to 11. Gives the elements of %r. */
function elementsOf(type, body, globals = "") {
  const constants = range(9)
    .map((i) => `%c${i} = arith.constant ${i} : index`)
    .join("\n");
  const text = `${globals} func.func @main(%m: memref<3x4xi32>) -> ${type} {\n${constants}\n${body}\nreturn %r : ${type} }`;
  const [result] = interpretMain(text, MemRefData.holding(ShapedData.generate([3, 4], (_, i) => BigInt(i))));
  const elements = result instanceof MemRefData ? Array.from(result.snapshot().elements) : [result];
  return elements.map((element) => (element === poison ? element : Number(element)));
}

for (const [op, type, expected] of [
  ["subview %m[1, 3] [2, 1] [1, 1] : memref<3x4xi32> to", "memref<2xi32, strided<[4], offset: 7>>", [7, 11]],
  ["subview %m[2, 1] [3, 1] [-1, 1] : memref<3x4xi32> to", "memref<3xi32, strided<[-4], offset: 9>>", [9, 5, 1]],
  [
    "reinterpret_cast %m to offset: [2], sizes: [3], strides: [3] : memref<3x4xi32> to",
    "memref<3xi32, strided<[3], offset: 2>>",
    [2, 5, 8],
  ],
  [
    "transpose %m (i, j) -> (j, i) : memref<3x4xi32> to",
    "memref<4x3xi32, strided<[1, 4]>>",
    [0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11],
  ],
  ["collapse_shape %m [[0, 1]] : memref<3x4xi32> into", "memref<12xi32>", range(12)],
  ["expand_shape %m [[0], [1, 2]] output_shape [3, 2, 2] : memref<3x4xi32> into", "memref<3x2x2xi32>", range(12)],
])
  test(`memref.${op} ${type}`, () => assert.deepEqual(elementsOf(type, `%r = memref.${op} ${type}`), expected));

test("views of one byte buffer alias as they do in memory", () => {
  const body = `%bytes = memref.alloc() : memref<12xi8>
    %floats = memref.view %bytes[%c4][] : memref<12xi8> to memref<2xf32>
    %one = arith.constant 1.0 : f32
    memref.store %one, %floats[%c1] : memref<2xf32>
    %r = memref.view %bytes[%c6][%c3] : memref<12xi8> to memref<?xi16>`;
  assert.deepEqual(elementsOf("memref<?xi16>", body), [poison, 0, 0x3f80]);
});

test("the offset of a reinterpreted view counts from the view", () => {
  const body = `%bytes = memref.get_global @g : memref<6xi8>
    %v = memref.view %bytes[%c2][] : memref<6xi8> to memref<1x2xi16>
    %r = memref.reinterpret_cast %v to offset: [0], sizes: [2], strides: [1] : memref<1x2xi16> to memref<2xi16>`;
  const global = "memref.global constant @g : memref<6xi8> = dense<[9, 9, 1, 1, -1, -1]>";
  assert.deepEqual(elementsOf("memref<2xi16>", body, global), [257, -1]);
});

test("realloc keeps what fits, and the rest is poison", () => {
  const body = `%flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xi32> into memref<12xi32>
    %r = memref.realloc %flat : memref<12xi32> to memref<13xi32>`;
  assert.deepEqual(elementsOf("memref<13xi32>", body), [...range(12), poison]);
});

test("an atomic update stores the combination and gives the old element", () => {
  const body = `%minus = arith.constant -1 : i32
    %old = memref.atomic_rmw maxu %minus, %m[%c1, %c1] : (i32, memref<3x4xi32>) -> i32
    %new = memref.load %m[%c1, %c1] : memref<3x4xi32>
    %r = arith.muli %old, %new : i32`;
  assert.deepEqual(elementsOf("i32", body), [-5]);
});

test("a strided transfer gathers runs", () => {
  const body = `%r = memref.alloc() : memref<4xi32, 1>
    memref.dma_start %m[%c0, %c1], %r[%c0], %c4, %m[%c0, %c0], %c4, %c2 : memref<3x4xi32>, memref<4xi32, 1>, memref<3x4xi32>`;
  assert.deepEqual(elementsOf("memref<4xi32, 1>", body), [1, 2, 5, 6]);
});

test("an allocation has the layout that its symbols give", () => {
  const body = `%a = memref.alloc()[%c5, %c3] : memref<2xi32, strided<[?], offset: ?>>
    %base, %offset, %size, %stride = memref.extract_strided_metadata %a : memref<2xi32, strided<[?], offset: ?>> -> memref<i32>, index, index, index
    %r = arith.subi %offset, %stride : index`;
  assert.deepEqual(elementsOf("index", body), [2]);
});

for (const [body, message] of [
  ["%r = memref.load %m[%c0, %c4] : memref<3x4xi32>", /out of bounds/],
  ["memref.dealloc %m : memref<3x4xi32>\n%r = memref.load %m[%c0, %c0] : memref<3x4xi32>", /freed/],
  [
    `%bytes = memref.alloc() : memref<7xi8>
     %v = memref.view %bytes[%c4][] : memref<7xi8> to memref<i32>
     %r = memref.load %v[] : memref<i32>`,
    /outside the allocation/,
  ],
  [
    `%shape = memref.alloca() : memref<1xindex>
     %size = arith.constant 13 : index
     memref.store %size, %shape[%c0] : memref<1xindex>
     %v = memref.reshape %m(%shape) : (memref<3x4xi32>, memref<1xindex>) -> memref<?xi32>
     %r = memref.load %v[%c0] : memref<?xi32>`,
    /more elements/,
  ],
  ["%a = memref.alloca() : memref<i32>\n%r = memref.load %a[] : memref<i32>\nmemref.dealloc %a : memref<i32>", /stack/],
])
  test(`undefined behaviour: ${message}`, () => assert.throws(() => elementsOf("i32", body), message));

test("a size that a number would round is refused", () => {
  const body = `%huge = arith.constant ${2n ** 60n + 1n} : index
    %view = memref.reinterpret_cast %m to offset: [0], sizes: [%huge], strides: [1] : memref<3x4xi32> to memref<?xi32>
    %r = memref.dim %view, %c0 : memref<?xi32>`;
  assert.throws(() => elementsOf("index", body), /no size of 2\^53/);
});
