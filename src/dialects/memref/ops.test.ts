import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf } from "../../testing/ir.ts";

const ARGS = "%arg0: memref<4x6xf32>, %arg1: index, %arg2: f32, %arg3: memref<64xi8>, %arg4: memref<2xindex>";
const inFunction = (body) => `func.func @f(${ARGS}) {\n${body}\nreturn\n}`;

test("globals round-trip", () => {
  assertRoundTrips(`memref.global "private" constant @table : memref<2xi32> = dense<[3, 4]> {alignment = 64 : i64}
    memref.global @scratch : memref<2xf32> = uninitialized
    memref.global @outside : memref<f32>
    ${inFunction("%0 = memref.get_global @table : memref<2xi32>")}`);
});

for (const text of [
  "%alloc = memref.alloc(%arg1)[%arg1] {alignment = 8 : i64} : memref<?xf32, strided<[1], offset: ?>>",
  "%alloca = memref.alloca() : memref<f32>",
  "%0 = memref.realloc %arg3(%arg1) : memref<64xi8> to memref<?xi8>",
  "memref.dealloc %arg0 : memref<4x6xf32>",
  "%0 = memref.alloca_scope  -> (f32) {\nmemref.alloca_scope.return %arg2 : f32\n}",
  "%0 = memref.load %arg0[%arg1, %arg1] {nontemporal = true} : memref<4x6xf32>",
  "memref.store %arg2, %arg0[%arg1, %arg1] : memref<4x6xf32>",
  "memref.copy %arg0, %arg0 : memref<4x6xf32> to memref<4x6xf32>",
  "memref.prefetch %arg3[%arg1], write, locality<2>, instr : memref<64xi8>",
  "%0 = memref.atomic_rmw maxnumf %arg2, %arg0[%arg1, %arg1] : (f32, memref<4x6xf32>) -> f32",
  "%0 = memref.generic_atomic_rmw %arg3[%arg1] : memref<64xi8> {\n^bb0(%arg5: i8):\nmemref.atomic_yield %arg5 : i8\n}",
  "memref.dma_start %arg3[%arg1], %arg3[%arg1], %arg1, %arg4[%arg1], %arg1, %arg1 : memref<64xi8>, memref<64xi8>, memref<2xindex>",
  "memref.dma_wait %arg4[%arg1], %arg1 : memref<2xindex>",
  "%cast = memref.cast %arg0 : memref<4x6xf32> to memref<*xf32>",
  "%memspacecast = memref.memory_space_cast %arg3 : memref<64xi8> to memref<64xi8, 3>",
  "%assume_align = memref.assume_alignment %arg3, 16 : memref<64xi8>",
  "%0:2 = memref.distinct_objects %arg0, %arg3 : memref<4x6xf32>, memref<64xi8>",
  "%dim = memref.dim %arg0, %arg1 : memref<4x6xf32>",
  "%0 = memref.rank %arg0 : memref<4x6xf32>",
  "%intptr = memref.extract_aligned_pointer_as_index %arg3 : memref<64xi8> -> index",
  "%base_buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %arg0 : memref<4x6xf32> -> memref<f32>, index, index, index, index, index",
  "%view = memref.view %arg3[%arg1][%arg1] : memref<64xi8> to memref<?x2xf32>",
  "%reshape = memref.reshape %arg3(%arg4) : (memref<64xi8>, memref<2xindex>) -> memref<?x?xi8>",
  "%transpose = memref.transpose %arg0 (d0, d1) -> (d1, d0) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>",
  "%subview = memref.subview %arg0[%arg1, 1] [1, 2] [1, 2] : memref<4x6xf32> to memref<2xf32, strided<[2], offset: ?>>",
  "%reinterpret_cast = memref.reinterpret_cast %arg0 to offset: [0], sizes: [%arg1], strides: [1] : memref<4x6xf32> to memref<?xf32>",
  "%expand_shape = memref.expand_shape %arg3 [[0, 1]] output_shape [8, 8] : memref<64xi8> into memref<8x8xi8>",
  "%collapse_shape = memref.collapse_shape %arg0 [[0, 1]] : memref<4x6xf32> into memref<24xf32>",
])
  test(`${text.match(/memref\.\w+/)} round-trips`, () => assertRoundTrips(inFunction(text)));

for (const [text, message] of [
  ["%0 = memref.alloc() : memref<?xf32>", /dynamic sizes, has 0, expected 1/],
  ["%0 = memref.alloc() : memref<2xf32, strided<[?]>>", /symbol count: expected 1, got 0/],
  ["%0 = memref.alloc() {alignment = 12} : memref<f32>", /power of two/],
  ["%0 = memref.realloc %arg3 : memref<64xi8> to memref<?xi8>", /missing dimension operand/],
  ["%0 = memref.get_global @none : memref<f32>", /does not reference a valid global/],
  ["%0 = memref.load %arg0[%arg1] : memref<4x6xf32>", /expected 2 but got 1/],
  ["%0 = memref.atomic_rmw addi %arg2, %arg0[%arg1, %arg1] : (f32, memref<4x6xf32>) -> f32", /an integer type/],
  [
    '"memref.dma_start"(%arg0, %arg1, %arg1, %arg3) : (memref<4x6xf32>, index, index, memref<64xi8>) -> ()',
    /at least 6/,
  ],
  ["%0 = memref.cast %arg0 : memref<4x6xf32> to memref<4x6xf32, strided<[7, 1]>>", /cast incompatible/],
  ["%0 = memref.view %arg3[%arg1][] : memref<64xi8> to memref<2xf32, strided<[2]>>", /unsupported map/],
  ["%0 = memref.transpose %arg0 (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32>", /not equivalent/],
  ["%0 = memref.subview %arg0[1, 0] [2, 6] [1, 1] : memref<4x6xf32> to memref<2x6xf32>", /result layout/],
  ["%0 = memref.subview %arg0[0, 0] [5, 6] [1, 1] : memref<4x6xf32> to memref<5x6xf32>", /out-of-bounds/],
  [
    "%0 = memref.reinterpret_cast %arg3 to offset: [2], sizes: [4], strides: [1] : memref<64xi8> to memref<4xi8>",
    /offset = 2 instead of 0/,
  ],
  [
    `%0 = memref.subview %arg0[0, 0] [4, 3] [1, 1] : memref<4x6xf32> to memref<4x3xf32, strided<[6, 1]>>
     %1 = memref.collapse_shape %0 [[0, 1]] : memref<4x3xf32, strided<[6, 1]>> into memref<12xf32>`,
    /non-contiguous/,
  ],
])
  test(`the verifier reports ${message}`, () => assert.match(errorOf(inFunction(text)), message));
