import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModules, parse } from "../index.ts";
import { interpretMain, optimized } from "../testing/ir.ts";

function assertLowers(type, body, input, expected) {
  const text = `func.func @main(%x: index) -> ${type} { ${body} \n return %r : ${type} }`;
  const lowered = optimized(text, "lower-affine");
  assert.doesNotMatch(lowered, /affine/);
  for (const version of [text, lowered]) assert.deepEqual(interpretMain(version, input), [expected]);
}

test("a vector whose lanes lie apart is moved by transfers", () => {
  const column = "memref<2xindex, strided<[3]>>";
  const body = `%m = memref.alloca() : memref<6xindex>
    %column = memref.subview %m[0] [2] [3] : memref<6xindex> to ${column}
    %both = vector.broadcast %x : index to vector<2xindex>
    affine.vector_store %both, %column[0] : ${column}, vector<2xindex>
    %lanes = affine.vector_load %column[0] : ${column}, vector<2xindex>
    %sum = vector.reduction <add>, %lanes : vector<2xindex> into index
    %last = affine.load %m[3] : memref<6xindex>
    %r = arith.addi %sum, %last : index`;
  assertLowers("index", body, 5n, 15n);
});

test("divisions keep their rounding", () => {
  for (const [operator, ofNegative, ofPositive] of [
    ["mod", 2n, 1n],
    ["floordiv", -3n, 2n],
    ["ceildiv", -2n, 3n],
  ]) {
    const body = `%r = affine.apply affine_map<(d0) -> (d0 ${operator} 3)>(%x)`;
    assertLowers("index", body, -7n, ofNegative);
    assertLowers("index", body, 7n, ofPositive);
  }
});

test("divisions are right at both ends of the range", () => {
  const [lowest, highest] = [-(2n ** 63n), 2n ** 63n - 1n];
  for (const [operator, ofLowest, ofHighest] of [
    ["mod", 2n, 2n],
    ["floordiv", -1844674407370955162n, 1844674407370955161n],
    ["ceildiv", -1844674407370955161n, 1844674407370955162n],
  ]) {
    const body = `%r = affine.apply affine_map<(d0) -> (d0 ${operator} 5)>(%x)`;
    assertLowers("index", body, lowest, ofLowest);
    assertLowers("index", body, highest, ofHighest);
  }
});

test("loops and conditions carry their values", () => {
  const sumOfEvens = `%r = affine.for %i = 1 to min affine_map<()[s0] -> (s0, 11)>()[%x] step 3 iter_args(%sum = %x) -> (index) {
    %next = affine.if affine_set<(d0) : (d0 mod 2 == 0, d0 >= 0)>(%i) -> index {
      %more = arith.addi %sum, %i : index
      affine.yield %more : index
    } else { affine.yield %sum : index }
    affine.yield %next : index
  }`;
  assertLowers("index", sumOfEvens, 100n, 114n);
});

test("accesses, transfers and reductions reach the same elements", () => {
  const body = `%m = memref.alloc() : memref<8xi32>
    %tag = memref.alloc() : memref<1xi32>
    %pair = arith.constant dense<[2, 3]> : vector<2xi32>
    affine.vector_store %pair, %m[0] : memref<8xi32>, vector<2xi32>
    affine.dma_start %m[0], %m[symbol(%x)], %tag[0], %x : memref<8xi32>, memref<8xi32>, memref<1xi32>
    affine.dma_wait %tag[0], %x : memref<1xi32>
    affine.prefetch %m[2], read, locality<0>, data : memref<8xi32>
    %copy = affine.vector_load %m[2] : memref<8xi32>, vector<2xi32>
    affine.vector_store %copy, %m[4] : memref<8xi32>, vector<2xi32>
    %five = arith.constant 5 : i32
    affine.parallel () = () to () { affine.store %five, %m[0] : memref<8xi32> }
    %r = affine.parallel (%i, %j) = (0, 0) to (3, %x) reduce ("muli") -> i32 {
      %each = affine.load %m[%i * 2 + %j] : memref<8xi32>
      affine.yield %each : i32
    }`;
  assertLowers("i32", body, 2n, 540n);
});

test("an op with no counterpart is an error", () => {
  assert.throws(() => optimized("affine.for %i = 0 to 4 step 0 { }", "lower-affine"), /failed to legalize/);
});

test("an input on which a map overflows is no counterexample to composing or lowering it", () => {
  const text = `func.func @main(%x: index) -> index {
    %next = affine.apply affine_map<()[s] -> (s * 2 + 1)>()[%x]
    %r = affine.apply affine_map<()[s] -> (s floordiv 3)>()[%next]
    return %r : index
  }`;
  for (const pipeline of ["canonicalize", "lower-affine"]) {
    const [comparison] = compareModules(parse(text), parse(optimized(text, pipeline)), { samples: 40 });
    assert.equal(comparison.outcome, "agree");
  }
});
