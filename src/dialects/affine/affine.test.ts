import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { Block, Builder, indexType, poison } from "../kit.ts";
import { Apply, foldedApply, foldedMax, foldedMin } from "./ops.ts";

const main = (body) => `func.func @main(%x: index, %y: index) -> index { ${body} \n return %r : index }`;

test("every op prints as it was written", () => {
  assertRoundTrips(`#map = affine_map<(d0)[s0] -> (d0 + s0)>
  #map1 = affine_map<(d0)[s0] -> (d0, s0)>
  #set = affine_set<(d0) : (d0 - 2 >= 0)>
  func.func @f(%arg0: memref<9xf32>, %arg1: memref<1xi32>, %arg2: index) {
    affine.for %arg3 = 1 to %arg2 step 3 {
      %0 = affine.apply #map(%arg3)[%arg2]
      %1 = affine.min #map1(%arg3)[%arg2]
      %2 = affine.max #map1(%arg3)[%arg2]
      %3:2 = affine.delinearize_index %0 into (%arg2, 4) : index, index
      %4 = affine.linearize_index disjoint [%1, %2] by (4) : index
      %5 = affine.load %arg0[%arg3 mod 2 + symbol(%arg2)] : memref<9xf32>
      %6 = affine.vector_load %arg0[%arg3] : memref<9xf32>, vector<2xf32>
      affine.vector_store %6, %arg0[0] : memref<9xf32>, vector<2xf32>
      affine.prefetch %arg0[%arg3], write, locality<1>, instr : memref<9xf32>
      affine.dma_start %arg0[%arg3], %arg0[0], %arg1[0], %arg2 : memref<9xf32>, memref<9xf32>, memref<1xi32>
      affine.dma_wait %arg1[0], %arg2 : memref<1xi32>
      affine.if #set(%arg3) {
        affine.store %5, %arg0[%arg3] : memref<9xf32>
      }
      %7 = affine.parallel (%arg4) = (max(%arg3, 0)) to (symbol(%arg2)) step (2) reduce ("mulf") -> (f32) {
        affine.yield %5 : f32
      }
    }
    return
  }`);
});

test("the verifier checks dimensions, symbols and counts", () => {
  const inLoop = (op) => `func.func @f(%m: memref<4xindex>) { affine.for %i = 0 to 4 { ${op} } return }`;
  const loaded = "%v = affine.load %m[%i] : memref<4xindex>";
  for (const [op, message] of [
    ["affine.load %m[symbol(%i)] : memref<4xindex>", /cannot be used as a symbol/],
    [`${loaded} affine.load %m[%v] : memref<4xindex>`, /cannot be used as a dimension id/],
    ["affine.apply affine_map<()[s0] -> (s0)>()[%i]", /dimensional operand cannot be used as a symbol/],
    ["affine.load %m[%i, 0] : memref<4xindex>", /num results must equal memref rank/],
    ["affine.delinearize_index %i into (2, 0) : index, index", /statically non-positive/],
    ["affine.yield %i : index", /same number of results/],
    ['"affine.dma_wait"(%i) : (index) -> ()', /requires attribute 'tag_map'/],
  ])
    assert.match(errorOf(inLoop(op)), message);
});

test("division rounds down, and needs a positive divisor", () => {
  const quotient = main("%r = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%x)[%y]");
  assert.deepEqual(interpretMain(quotient, -7n, 2n), [-4n]);
  assert.throws(() => interpretMain(quotient, 7n, 0n), /not positive/);
});

test("an index beyond a promised bound gives poison", () => {
  const joined = main("%r = affine.linearize_index disjoint [%x, %y] by (3, 4) : index");
  assert.deepEqual(interpretMain(joined, 2n, 3n), [11n]);
  assert.deepEqual(interpretMain(joined, 1n, 4n), [poison]);
  const split = main("%q, %r = affine.delinearize_index %x into (3, %y) : index, index");
  assert.deepEqual(interpretMain(split, 11n, 4n), [3n]);
  assert.deepEqual(interpretMain(split, 12n, 4n), [poison]);
});

test("the builders compose and fold", () => {
  const block = new Block([indexType]);
  const [b, [x]] = [new Builder(block), block.arguments];
  const next = foldedApply(b, (value) => value.add(1), [x]);
  const difference = (lhs, rhs) => foldedApply(b, (a, c) => a.sub(c), [lhs, rhs]);
  assert.equal(difference(next, x), 1);
  assert.equal(difference(next, 1), x);
  assert.equal(Apply.view(difference(next, 3).definingOp).map.spellBody(), "()[s0] -> (s0 - 2)");
  const both = (...values) => values;
  assert.deepEqual([foldedMin(b, both, [5, 3]), foldedMax(b, both, [5, 3])], [3, 5]);
  assert.equal(foldedMin(b, both, [next, 3]).definingOp.name, "affine.min");
});
