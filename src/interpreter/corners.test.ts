import assert from "node:assert/strict";
import { test } from "node:test";
import { MemRefData, poison, ShapedData } from "../ir/data.ts";
import { interpretMain, optimized } from "../testing/ir.ts";

test("a static poison tensor is poison element by element", () => {
  const text = `func.func @main(%x: f32, %i: index) -> tensor<2xf32> {
    %p = ub.poison : tensor<2xf32>
    %t = tensor.insert %x into %p[%i] : tensor<2xf32>
    return %t : tensor<2xf32>
  }`;
  assert.deepEqual(interpretMain(text, 5, 1n), [new ShapedData([2], [poison, 5])]);
});

test("arithmetic on a dynamic poison tensor gives no shape either", () => {
  const text = `func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
    %p = ub.poison : tensor<?xf32>
    %t = arith.subf %p, %p : tensor<?xf32>
    return %t : tensor<?xf32>
  }`;
  assert.deepEqual(interpretMain(text, new ShapedData([1], [1])), [poison]);
});

test("a structured op on a poison memref is undefined", () => {
  const text = `func.func @main(%x: memref<1xf32>) {
    %p = ub.poison : memref<1xf32>
    linalg.copy ins(%p : memref<1xf32>) outs(%x : memref<1xf32>)
    return
  }`;
  assert.throws(() => interpretMain(text, MemRefData.allocate([1])), /operand #0 is poison/);
});

test("sizes wrap as indices do, and an unknown extent is an error", () => {
  const text = `func.func @main(%n: index, %s: tensor<1xindex>) -> (!shape.size, i1) {
    %size = shape.index_to_size %n
    %square = shape.mul %size, %size : !shape.size, !shape.size -> !shape.size
    %fits = shape.is_broadcastable %s, %s : tensor<1xindex>, tensor<1xindex>
    return %square, %fits : !shape.size, i1
  }`;
  assert.deepEqual(interpretMain(text, 2n ** 32n, new ShapedData([1], [-(2n ** 63n)])), [0n, poison]);
});

test("dividing poison by zero is undefined", () => {
  const text = `func.func @main(%y: i8) -> i8 {
    %p = ub.poison : i8
    %q = arith.divui %p, %y : i8
    return %q : i8
  }`;
  assert.deepEqual(interpretMain(text, 2n), [poison]);
  assert.throws(() => interpretMain(text, 0n), /zero/);
});

test("a clone into another element type has no meaning", () => {
  const text = `func.func @main(%x: memref<1xi8>) {
    %y = bufferization.clone %x : memref<1xi8> to memref<1xf32>
    return
  }`;
  assert.throws(() => interpretMain(text, MemRefData.allocate([1])), /changes the element type/);
});

test("a scatter that gives another type than its base has no meaning", () => {
  const text = `func.func @main() {
    %c0 = arith.constant 0 : index
    %base = arith.constant dense<true> : tensor<4xi1>
    %v = arith.constant dense<false> : vector<4xi1>
    %r = "vector.scatter"(%base, %c0, %v, %v, %v) : (tensor<4xi1>, index, vector<4xi1>, vector<4xi1>, vector<4xi1>) -> tensor<4xf32>
    return
  }`;
  assert.throws(() => interpretMain(text), /another type than its base/);
});

test("a constant of a buffer's type has no meaning", () => {
  const text = "func.func @main() { %m = arith.constant dense<1> : memref<2xi8>\n return }";
  assert.throws(() => interpretMain(text), /a constant has no memory/);
});

for (const line of [
  "%r = tensor.scatter %t into %t[%i] scatter_dims([0]) unique : (tensor<1xf32>, tensor<1xf32>, tensor<1xi32>) -> tensor<1xi64>",
  "%r:2 = vector.scan <add>, %v, %w {inclusive = true, reduction_dim = 0} : vector<3x1xi8>, vector<1xf32>",
])
  test(`${line.split(" ")[2]} into another element type has no meaning`, () => {
    const text = `func.func @main() {
      %t = arith.constant dense<1.0> : tensor<1xf32>
      %i = arith.constant dense<0> : tensor<1xi32>
      %v = arith.constant dense<1> : vector<3x1xi8>
      %w = arith.constant dense<1.0> : vector<1xf32>
      ${line}
      return
    }`;
    assert.throws(() => interpretMain(text), /changes the element type/);
  });

test("a parallel insertion takes a poison tensor of a static shape element by element", () => {
  const [result] = interpretMain(`func.func @main() -> tensor<2xi8> {
    %part = ub.poison : tensor<1xi8>
    %whole = arith.constant dense<7> : tensor<2xi8>
    %r = scf.forall (%i) in (1) shared_outs(%out = %whole) -> tensor<2xi8> {
      scf.forall.in_parallel { tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xi8> into tensor<2xi8> }
    }
    return %r : tensor<2xi8>
  }`);
  assert.deepEqual(result.elements, [poison, 7n]);
});

test("a poison shape or position is undefined only for an op that some shape or position would fail", () => {
  const run = (op, type) =>
    interpretMain(`func.func @main() -> ${type} {
      %t = ub.poison : tensor<?xi8>
      %i = ub.poison : index
      %s = arith.constant dense<7> : tensor<2xi8>
      %r = ${op}
      return %r : ${type}
    }`);
  assert.deepEqual(run("tensor.cast %t : tensor<?xi8> to tensor<*xi8>", "tensor<*xi8>"), [poison]);
  assert.throws(() => run("tensor.cast %t : tensor<?xi8> to tensor<2xi8>", "tensor<2xi8>"), /is poison/);
  assert.throws(() => run("tensor.extract %s[%i] : tensor<2xi8>", "i8"), /is poison/);
});

test("any dimension of a poison tensor or buffer is poison, if its type has it", () => {
  for (const kind of ["tensor", "memref"]) {
    const text = `func.func @main(%i: index) -> index {
      %p = ub.poison : ${kind}<2x?xf32>
      %d = ${kind}.dim %p, %i : ${kind}<2x?xf32>
      return %d : index
    }`;
    assert.deepEqual(interpretMain(text, 1n), [poison]);
    assert.throws(() => interpretMain(text, 2n), /has no dimension 2/);
  }
});

test("the identity layout promises contiguous rows, also of a dynamic length", () => {
  const text = `func.func @main(%x: memref<?x?xf32, strided<[?, 1]>>) -> memref<?x?xf32> {
    %y = memref.cast %x : memref<?x?xf32, strided<[?, 1]>> to memref<?x?xf32>
    return %y : memref<?x?xf32>
  }`;
  const whole = MemRefData.allocate([2, 3]);
  assert.deepEqual(interpretMain(text, whole), [whole]);
  assert.throws(() => interpretMain(text, new MemRefData(whole.storage, 0, [2, 2], [3, 1])), /gives strides \[3, 1\]/);
});

test("a tensor is materialized only in a destination of its own sizes", () => {
  const text = `func.func @main(%x: tensor<?xf32>, %d: tensor<?xf32>) -> tensor<?xf32> {
    %r = bufferization.materialize_in_destination %x in %d : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    return %r : tensor<?xf32>
  }`;
  const pair = new ShapedData([2], [1, 2]);
  assert.deepEqual(interpretMain(text, pair, new ShapedData([2], [0, 0])), [pair]);
  assert.throws(() => interpretMain(text, pair, new ShapedData([1], [0])), /copies shape \[2\] to \[1\]/);
});

test("a read that may pad does not take the vector of a write that may have broken its promise", () => {
  const text = `func.func @main(%pad: f32, %i: index, %v: vector<1xf32>, %t: tensor<1xf32>) -> vector<1xf32> {
    %w = vector.transfer_write %v, %t[%i] {in_bounds = [true]} : vector<1xf32>, tensor<1xf32>
    %r = vector.transfer_read %w[%i], %pad : tensor<1xf32>, vector<1xf32>
    return %r : vector<1xf32>
  }`;
  const one = new ShapedData([1], [1]);
  assert.deepEqual(interpretMain(optimized(text, "canonicalize"), 7, 1n, one, one), [new ShapedData([1], [7])]);
});

test("a byte that no store of an i1 leaves is poison as one", () => {
  const text = `func.func @main(%x: i8) -> i1 {
    %c0 = arith.constant 0 : index
    %bytes = memref.alloca() : memref<1xi8>
    memref.store %x, %bytes[%c0] : memref<1xi8>
    %view = memref.view %bytes[%c0][] : memref<1xi8> to memref<i1>
    %r = memref.load %view[] : memref<i1>
    return %r : i1
  }`;
  assert.deepEqual(
    [0n, 2n].flatMap((byte) => interpretMain(text, byte)),
    [0n, poison],
  );
});

test("a pad of a poison tensor is undefined only if it crops", () => {
  const text = `func.func @main(%n: index, %x: f32) -> tensor<?xf32> {
    %p = ub.poison : tensor<?xf32>
    %t = tensor.pad %p low[%n] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
    return %t : tensor<?xf32>
  }`;
  assert.deepEqual(interpretMain(text, 2n, 0), [poison]);
  assert.throws(() => interpretMain(text, -2n, 0), /is poison/);
});

for (const name of ["dim", "get_extent"])
  test(`shape.${name} past the rank is an error as a size, and undefined as an index`, () => {
    const giving = (type) => `func.func @main(%s: tensor<1xindex>, %i: index) -> ${type} {
      %e = shape.${name} %s, %i : tensor<1xindex>, index -> ${type}
      return %e : ${type}
    }`;
    const shape = new ShapedData([1], [1n]);
    assert.deepEqual(interpretMain(giving("index"), shape, 0n), [1n]);
    assert.deepEqual(interpretMain(giving("!shape.size"), shape, 1n), [poison]);
    assert.throws(() => interpretMain(giving("index"), shape, 1n), /not in the shape/);
  });

test("a transposition that claims the identity layout must have it", () => {
  const M = "memref<?x?x?xf32>";
  const text = `func.func @main(%m: ${M}) -> ${M} {
    %t = memref.transpose %m (i, j, k) -> (j, i, k) : ${M} to ${M}
    return %t : ${M}
  }`;
  assert.deepEqual(interpretMain(text, MemRefData.allocate([1, 2, 2]))[0].shape, [2, 1, 2]);
  assert.throws(() => interpretMain(text, MemRefData.allocate([2, 2, 2])), /gives strides/);
});

test("collapsing an empty buffer keeps the strides of the dimensions that stay", () => {
  const text = `func.func @main(%m: memref<?x?x?xf32>) -> memref<?x?xf32> {
    %c = memref.collapse_shape %m [[0], [1, 2]] : memref<?x?x?xf32> into memref<?x?xf32>
    return %c : memref<?x?xf32>
  }`;
  assert.deepEqual(interpretMain(text, MemRefData.allocate([0, 3, 2]))[0].strides, [6, 1]);
});
