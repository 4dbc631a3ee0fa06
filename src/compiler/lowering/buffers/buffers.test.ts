import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, mainOf, modelOf, textAfter } from "../../../testing/compiled.ts";

const INDICES = [0, 1, 2, 3].map((i) => `%c${i} = arith.constant ${i} : index`).join("\n");
const ANY = "strided<[?, ?], offset: ?>";

/** A program that has its argument in the buffer `%m`, and returns what that holds in the end. */
const onBuffer = (shape, body) =>
  mainOf(
    `%a: tensor<${shape}>`,
    `tensor<${shape}>`,
    `${INDICES}
  %m = bufferization.to_buffer %a : tensor<${shape}> to memref<${shape}>
  ${body}
  %r = bufferization.to_tensor %m : memref<${shape}> to tensor<${shape}>`,
  );

test("copies between views that overlap", async () => {
  const text = onBuffer(
    "?x6xf32",
    `
    %from = memref.subview %m[0, 0] [3, 3] [1, 2] : memref<?x6xf32> to memref<3x3xf32, strided<[6, 2]>>
    %to = memref.subview %m[%c1, 1] [3, 3] [1, 1] : memref<?x6xf32> to memref<3x3xf32, strided<[6, 1], offset: ?>>
    %turned = memref.transpose %to (i, j) -> (j, i) : memref<3x3xf32, strided<[6, 1], offset: ?>> to memref<3x3xf32, strided<[1, 6], offset: ?>>
    memref.copy %from, %turned : memref<3x3xf32, strided<[6, 2]>> to memref<3x3xf32, strided<[1, 6], offset: ?>>`,
  );
  await assertCompiles(text, [[4], [9]]);
  await assertFails(text, [3], /slice is out of range along dimension 0/);
});

test("reshapes, reinterpretations and queries", async () => {
  const text = onBuffer(
    "?x6xindex",
    `
    %n = memref.dim %m, %c0 : memref<?x6xindex>
    %flat = memref.collapse_shape %m [[0, 1]] : memref<?x6xindex> into memref<?xindex>
    %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [%n, 2, 3] : memref<?xindex> into memref<?x2x3xindex>
    memref.store %n, %cube[%c1, %c1, %c2] : memref<?x2x3xindex>
    %base, %offset, %sizes:3, %strides:3 = memref.extract_strided_metadata %cube : memref<?x2x3xindex> -> memref<index>, index, index, index, index, index, index, index
    %odd = memref.reinterpret_cast %base to offset: [1], sizes: [4], strides: [%strides#1] : memref<index> to memref<4xindex, strided<[?], offset: 1>>
    memref.store %strides#0, %odd[%c3] : memref<4xindex, strided<[?], offset: 1>>
    %shape = memref.alloca() : memref<2xindex>
    memref.store %c2, %shape[%c0] : memref<2xindex>
    memref.store %c3, %shape[%c1] : memref<2xindex>
    %any = memref.cast %m : memref<?x6xindex> to memref<*xindex>
    %rank = memref.rank %any : memref<*xindex>
    %other = memref.reshape %any(%shape) : (memref<*xindex>, memref<2xindex>) -> memref<?x?xindex>
    memref.store %rank, %other[%c1, %c0] : memref<?x?xindex>`,
  );
  await assertCompiles(text, [[2], [5]]);
  await assertFails(text, [1], /index is out of range along dimension 0/);
});

test("an element outside its allocation is an error", () =>
  assertFails(
    onBuffer(
      "4xf32",
      `
    %wide = memref.reinterpret_cast %m to offset: [2], sizes: [4], strides: [1] : memref<4xf32> to memref<4xf32, strided<[1], offset: 2>>
    %x = memref.load %wide[%c3] : memref<4xf32, strided<[1], offset: 2>>`,
    ),
    [],
    /outside its allocation/,
  ));

test("a cast to a wrong size or layout is an error", async () => {
  const casting = (type) =>
    onBuffer(
      "?x?xf32",
      `
    %any = memref.cast %m : memref<?x?xf32> to memref<?x?xf32, ${ANY}>
    %x = memref.cast %any : memref<?x?xf32, ${ANY}> to ${type}`,
    );
  await assertFails(casting("memref<2x?xf32>"), [3, 3], /disagree at dimension 0/);
  await assertFails(casting("memref<?x?xf32, strided<[4, 1]>>"), [3, 3], /does not have the layout/);
});

test("buffers with layouts pass through loops and recursive calls", () =>
  assertCompiles(`func.func private @clear(%m: memref<?x?xi8, ${ANY}>, %i: index) {
      ${INDICES}
      %more = arith.cmpi slt, %i, %c2 : index
      scf.if %more {
        %zero = arith.constant 0 : i8
        memref.store %zero, %m[%i, %c0] : memref<?x?xi8, ${ANY}>
        %next = arith.addi %i, %c1 : index
        func.call @clear(%m, %next) : (memref<?x?xi8, ${ANY}>, index) -> ()
      }
      return
    }
    ${onBuffer(
      "4x5xi8",
      `
    %any = memref.cast %m : memref<4x5xi8> to memref<?x?xi8, ${ANY}>
    %own = bufferization.clone %any : memref<?x?xi8, ${ANY}> to memref<?x?xi8, ${ANY}>
    %turned = scf.for %i = %c0 to %c3 step %c1 iter_args(%v = %own) -> memref<?x?xi8, ${ANY}> {
      %t = memref.transpose %v (i, j) -> (j, i) : memref<?x?xi8, ${ANY}> to memref<?x?xi8, ${ANY}>
      scf.yield %t : memref<?x?xi8, ${ANY}>
    }
    func.call @clear(%turned, %c0) : (memref<?x?xi8, ${ANY}>, index) -> ()
    memref.copy %own, %m : memref<?x?xi8, ${ANY}> to memref<4x5xi8>
    %yes = arith.constant true
    %owns = bufferization.dealloc (%own, %turned, %any : memref<?x?xi8, ${ANY}>, memref<?x?xi8, ${ANY}>, memref<?x?xi8, ${ANY}>) if (%yes, %yes, %yes) retain (%m : memref<4x5xi8>)
    cf.assert %owns, "the retained buffer is owned"`,
    )}`));

test("linalg on buffers becomes kernels, unless they overlap", async () => {
  const multiplying = (target) =>
    onBuffer(
      "9x9xi32",
      `
    %copy = bufferization.clone %m : memref<9x9xi32> to memref<9x9xi32>
    linalg.matmul ins(%copy, ${target} : memref<9x9xi32>, memref<9x9xi32>) outs(%m : memref<9x9xi32>)`,
    );
  assert.match(textAfter(multiplying("%copy"), "input"), /linalg.matmul/);
  for (const target of ["%copy", "%m"]) await assertCompiles(multiplying(target));
});

test("a parallel loop that updates in place, and one with atomics", () =>
  assertCompiles(
    onBuffer(
      "?xi32",
      `
    %n = memref.dim %m, %c0 : memref<?xi32>
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %x = memref.load %m[%i] : memref<?xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %m[%i] : memref<?xi32>
    }
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %x = arith.index_cast %i : index to i32
      %old = memref.atomic_rmw addi %x, %m[%c0] : (i32, memref<?xi32>) -> i32
    }
    %before = memref.generic_atomic_rmw %m[%c1] : memref<?xi32> {
    ^bb0(%x: i32):
      %y = arith.muli %x, %x : i32
      memref.atomic_yield %y : i32
    }`,
    ),
    [[2], [37]],
  ));

test("globals, byte views, realloc and scopes", () =>
  assertCompiles(`memref.global "private" constant @table : memref<2x2xi16> = dense<[[1, 2], [3, -4]]>
    ${onBuffer(
      "16xi8",
      `
    %table = memref.get_global @table : memref<2x2xi16>
    %words = memref.view %m[%c2][] : memref<16xi8> to memref<2x2xi16>
    memref.copy %table, %words : memref<2x2xi16> to memref<2x2xi16>
    memref.alloca_scope {
      %small = bufferization.clone %m : memref<16xi8> to memref<16xi8>
      %large = memref.realloc %small : memref<16xi8> to memref<32xi8>
      %aligned = memref.assume_alignment %large, 4 : memref<32xi8>
      %x = memref.load %aligned[%c2] : memref<32xi8>
      memref.store %x, %m[%c0] : memref<16xi8>
      memref.dealloc %large : memref<32xi8>
    }`,
    )}`));

test("buffers are passed as tensors, and a call leaves none behind", async () => {
  const model = await modelOf(
    mainOf(
      "%m: memref<2x?xf32, strided<[?, 2], offset: 3>>",
      "memref<2x?xf32, strided<[?, 2], offset: 3>>",
      `${INDICES}
    %x = memref.load %m[%c1, %c1] : memref<2x?xf32, strided<[?, 2], offset: 3>>
    memref.store %x, %m[%c0, %c0] : memref<2x?xf32, strided<[?, 2], offset: 3>>`,
      "%m",
    ),
  );
  const before = model.usedBytes;
  const [result] = await model.run([{ shape: [2, 2], data: Float32Array.of(1, 2, 3, 4) }]);
  assert.deepEqual([...(await result.toData()).data], [4, 2, 3, 4]);
  result.dispose();
  assert.equal(model.usedBytes, before);
});

test("a buffer of vectors is one of their lanes", () =>
  assertCompiles(`func.func @main(%v: vector<2x4xf32>) -> vector<4xf32> {
    %c1 = arith.constant 1 : index
    %whole = memref.alloca() : memref<vector<2x4xf32>>
    memref.store %v, %whole[] : memref<vector<2x4xf32>>
    %rows = vector.type_cast %whole : memref<vector<2x4xf32>> to memref<2xvector<4xf32>>
    %r = memref.load %rows[%c1] : memref<2xvector<4xf32>>
    return %r : vector<4xf32>
  }`));
