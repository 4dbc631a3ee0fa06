import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, launchesOf, mainOf, textAfter } from "../../../../testing/compiled.ts";

const MAPS = `indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"]`;
const CONSTANTS = [0, 1, 2, 8].map((n) => `%c${n} = arith.constant ${n} : index`).join("\n");

/** A product in tiles of 2 by 8, which stay in vectors while the inner loop runs. */
function tiledProduct(element, bounds) {
  const whole = `tensor<?x?x${element}>`;
  const vector = (shape) => `vector<${shape}x${element}>`;
  const read = (place, shape) => `vector.transfer_read ${place}, %pad ${bounds} : ${whole}, ${vector(shape)}`;
  return mainOf(
    `%a: ${whole}, %b: ${whole}, %c: ${whole}`,
    whole,
    `${CONSTANTS}
    %pad = arith.constant ${element[0] === "f" ? "0.0" : "0"} : ${element}
    %m = tensor.dim %c, %c0 : ${whole}
    %n = tensor.dim %c, %c1 : ${whole}
    %depth = tensor.dim %a, %c1 : ${whole}
    %r = scf.for %i = %c0 to %m step %c2 iter_args(%rows = %c) -> ${whole} {
      %row = scf.for %j = %c0 to %n step %c8 iter_args(%out = %rows) -> ${whole} {
        %start = ${read("%out[%i, %j]", "2x8")}
        %tile = scf.for %k = %c0 to %depth step %c2 iter_args(%sum = %start) -> ${vector("2x8")} {
          %x = ${read("%a[%i, %k]", "2x2")}
          %y = ${read("%b[%k, %j]", "2x8")}
          %next = vector.contract {${MAPS}} %x, %y, %sum : ${vector("2x2")}, ${vector("2x8")} into ${vector("2x8")}
          scf.yield %next : ${vector("2x8")}
        }
        %written = vector.transfer_write %tile, %out[%i, %j] ${bounds} : ${vector("2x8")}, ${whole}
        scf.yield %written : ${whole}
      }
      scf.yield %row : ${whole}
    }`,
  );
}

const IN_BOUNDS = "{in_bounds = [true, true]}";
const sizes = (m, n, k) => [m, k, k, n, m, n];

test("a tile is held in the machine's vectors, and no kernel is launched for it", () => {
  const [text] = textAfter(tiledProduct("f32", IN_BOUNDS), "schedule").split("tessera.kernel");
  assert.equal(text.match(/arith\.mulf .* fastmath<contract> : vector<4xf32>/g).length, 8);
  assert.equal(text.match(/vector\.store/g).length, 4);
  // The one launch copies the argument that is updated.
  assert.equal(launchesOf(tiledProduct("f32", IN_BOUNDS)).length, 1);
});

for (const element of ["f32", "i32", "f64", "i8"])
  test(`a tiled product of ${element}`, () => assertCompiles(tiledProduct(element, IN_BOUNDS), [sizes(4, 16, 6)]));

test("tiles at the edges are padded", () => assertCompiles(tiledProduct("f32", ""), [sizes(3, 19, 5), sizes(1, 2, 1)]));

test("a tile that was promised to be in bounds is checked", () =>
  assertFails(tiledProduct("f32", IN_BOUNDS), sizes(4, 12, 2), /out of range along dimension 1/));

const ROW = "memref<?xf32, strided<[?]>>";

test("a buffer's elements may have gaps that only the run knows", () =>
  assertCompiles(
    mainOf(
      "%t: tensor<?xf32>, %u: tensor<?xf32>",
      "tensor<?xf32>",
      `${CONSTANTS}
      %pad = arith.constant 0.0 : f32
      %step = tensor.dim %u, %c0 : tensor<?xf32>
      %all = bufferization.to_buffer %t : tensor<?xf32> to memref<?xf32>
      %row = memref.subview %all[0][%c8][%step] : memref<?xf32> to ${ROW}
      %v = vector.transfer_read %row[%c0], %pad {in_bounds = [true]} : ${ROW}, vector<6xf32>
      %w = math.exp %v : vector<6xf32>
      %less = arith.cmpf olt, %v, %w : vector<6xf32>
      %x = arith.select %less, %w, %v : vector<6xi1>, vector<6xf32>
      vector.transfer_write %x, %row[%c1] {in_bounds = [true]} : vector<6xf32>, ${ROW}
      %r = bufferization.to_tensor %all : memref<?xf32> to tensor<?xf32>`,
    ),
    [
      [24, 1],
      [24, 3],
    ],
  ));

test("a load is made where it stands, however late its lanes are used", () =>
  assertCompiles(
    mainOf(
      "%t: tensor<8xi32>, %v: vector<8xi32>",
      "vector<8xi32>",
      `${CONSTANTS}
      %m = bufferization.to_buffer %t : tensor<8xi32> to memref<8xi32>
      %old = vector.load %m[%c0] : memref<8xi32>, vector<8xi32>
      vector.store %v, %m[%c0] : memref<8xi32>, vector<8xi32>
      %new = vector.load %m[%c0] : memref<8xi32>, vector<8xi32>
      %r = vector.shuffle %old, %new [7, 8, 1, 2, 15, 3, 3, 0] : vector<8xi32>, vector<8xi32>`,
    ),
  ));

test("a long chain of ops needs no deep stack", () => {
  const chain = Array.from({ length: 3000 }, (_, i) => `%v${i + 1} = arith.addi %v${i}, %v0 : vector<4xi32>`);
  return assertCompiles(mainOf("%v0: vector<4xi32>", "vector<4xi32>", chain.join("\n"), "%v3000"));
});
