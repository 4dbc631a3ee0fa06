import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, mainOf, modelOf } from "../../../testing/compiled.ts";

const V = "vector<4xf32>";
const M = "vector<3x4xf32>";
const BUFFER = "memref<5x6xf32>";
const PRELUDE = `
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %on = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %steps = arith.constant dense<[7, 0, -1, 2]> : vector<4xi32>
  %corner = vector.create_mask %c1, %c3 : vector<3x4xi1>
  %b = bufferization.to_buffer %t : tensor<5x6xf32> to ${BUFFER}`;
const STORED = `\n%r = bufferization.to_tensor %b : ${BUFFER} to tensor<5x6xf32>`;
const TURNED = "{permutation_map = affine_map<(i, j) -> (j, i)>}";

const CASES = [
  [M, `%r = vector.broadcast %v : ${V} to ${M}`],
  [M, `%r = vector.broadcast %x : f32 to ${M}`],
  ["vector<2x6xf32>", `%r = vector.shape_cast %m : ${M} to vector<2x6xf32>`],
  ["vector<4x3xf32>", `%r = vector.transpose %m, [1, 0] : ${M} to vector<4x3xf32>`],
  ["vector<3xf32>", `%w = arith.negf %v : ${V}\n%r = vector.shuffle %v, %w [6, -1, 1] : ${V}, ${V}`],
  ["vector<8xf32>", `%r = vector.interleave %v, %v : ${V} -> vector<8xf32>`],
  ["vector<3x2xf32>", `%even, %r = vector.deinterleave %m : ${M} -> vector<3x2xf32>`],
  [
    "vector<2x2xf32>",
    `%r = vector.extract_strided_slice %m {offsets = [1, 2], sizes = [2, 2], strides = [1, 1]} : ${M} to vector<2x2xf32>`,
  ],
  [M, `%r = vector.insert_strided_slice %v, %m {offsets = [2, 0], strides = [1]} : ${V} into ${M}`],
  [V, `%r = vector.extract %m[%c1] : ${V} from ${M}`],
  ["f32", `%r = vector.extract %m[2, %c3] : f32 from ${M}`],
  [M, `%n = vector.insert %v, %m[%c1] : ${V} into ${M}\n%r = vector.insert %x, %n[2, 1] : f32 into ${M}`],
  ["vector<2xf32>", `%e:4 = vector.to_elements %v : ${V}\n%r = vector.from_elements %e#3, %x : vector<2xf32>`],
  ["vector<3x16xi8>", `%r = vector.bitcast %m : ${M} to vector<3x16xi8>`],
  ["vector<2xi64>", `%r = vector.bitcast %v : ${V} to vector<2xi64>`],
  [
    "vector<[4]xindex>",
    "%s = vector.step : vector<[4]xindex>\n%n = vector.vscale\n%w = vector.broadcast %n : index to vector<[4]xindex>\n%r = arith.addi %s, %w : vector<[4]xindex>",
  ],
  ["vector<3x4xi1>", "%k = vector.constant_mask [2, 1] : vector<3x4xi1>\n%r = arith.xori %k, %corner : vector<3x4xi1>"],
  [V, `%r = vector.fma %v, %v, %v : ${V}`],
  ["f32", `%r = vector.reduction <maxnumf>, %v : ${V} into f32`],
  ["f32", `%r = vector.mask %on { vector.reduction <add>, %v, %x : ${V} into f32 } : vector<4xi1> -> f32`],
  [V, `%r = vector.mask %corner { vector.multi_reduction <mul>, %m, %v [0] : ${M} to ${V} } : vector<3x4xi1> -> ${V}`],
  [V, `%w = arith.negf %v : ${V}\n%r = vector.mask %on, %w { vector.yield %v : ${V} } : vector<4xi1> -> ${V}`],
  [
    V,
    `%r = vector.contract {indexing_maps = [affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %m, %m, %v : ${M}, ${M} into ${V}`,
  ],
  ["vector<4x4xf32>", `%o = vector.outerproduct %v, %v : ${V}, ${V}\n%r = vector.outerproduct %v, %v, %o : ${V}, ${V}`],
  [M, `%r, %last = vector.scan <add>, %m, %v {inclusive = false, reduction_dim = 0} : ${M}, ${V}`],
  [M, `%r = vector.load %b[%c1, %c3] : ${BUFFER}, ${M}`],
  ...["maskedload", "expandload"].map((op) => [
    V,
    `%r = vector.${op} %b[%c1, %c1], %on, %v : ${BUFFER}, vector<4xi1>, ${V} into ${V}`,
  ]),
  [
    V,
    `%r = vector.gather %t[%c1, %c1][%steps], %on, %v : tensor<5x6xf32>, vector<4xi32>, vector<4xi1>, ${V} into ${V}`,
  ],
  [M, `%r = vector.transfer_read %t[%c3, %c3], %x ${TURNED} : tensor<5x6xf32>, ${M}`],
  [
    M,
    `%r = vector.transfer_read %b[%c1, %c3], %x, %on {in_bounds = [true, false], permutation_map = affine_map<(i, j) -> (0, i)>} : ${BUFFER}, ${M}`,
  ],
  [
    M,
    `%r = vector.mask %corner, %m { vector.transfer_read %b[%c1, %c1], %x : ${BUFFER}, ${M} } : vector<3x4xi1> -> ${M}`,
  ],
  ...[
    `vector.store %m, %b[%c1, %c1] : ${BUFFER}, ${M}${STORED}`,
    ...["maskedstore", "compressstore"].map(
      (op) => `vector.${op} %b[%c1, %c1], %on, %v : ${BUFFER}, vector<4xi1>, ${V}${STORED}`,
    ),
    `vector.scatter %b[%c1, %c1][%steps], %on, %v : ${BUFFER}, vector<4xi32>, vector<4xi1>, ${V}${STORED}`,
    `%r = vector.scatter %t[%c1, %c1][%steps], %on, %v : tensor<5x6xf32>, vector<4xi32>, vector<4xi1>, ${V} -> tensor<5x6xf32>`,
    `vector.transfer_write %m, %b[%c3, %c3] ${TURNED} : ${M}, ${BUFFER}${STORED}`,
    `%r = vector.mask %corner { vector.transfer_write %m, %t[%c3, %c1] : ${M}, tensor<5x6xf32> } : vector<3x4xi1> -> tensor<5x6xf32>`,
  ].map((body) => ["tensor<5x6xf32>", body]),
];

const program = (type, body) => mainOf(`%x: f32, %v: ${V}, %m: ${M}, %t: tensor<5x6xf32>`, type, `${PRELUDE}\n${body}`);

for (const [type, body] of CASES)
  test(`${body.match(/vector\.\w+/g).join(", ")} to ${type}`, () => assertCompiles(program(type, body)));

test("where a vector does not fit registers, all of them are computed as tensors", async () => {
  const hidden = `%hidden = util.optimization_barrier %v : ${V}\n`;
  for (const [type, body] of CASES) await assertCompiles(program(type, hidden + body));
});

test("a lane past the end of a buffer is an error", () =>
  assertFails(program(M, `%r = vector.load %b[%c3, %c1] : ${BUFFER}, ${M}`), [], /out of range/));

test("printing is refused", () =>
  assert.rejects(
    modelOf(program("f32", "vector.print %x : f32\n%r = arith.negf %x : f32")),
    /'vector.print' op cannot be compiled/,
  ));
