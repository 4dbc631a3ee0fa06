import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRewrites, interpretMain } from "../../testing/ir.ts";
import { poison, ShapedData } from "../kit.ts";

const INPUTS = `
  %row = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %grid = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi8>
  %nine = arith.constant 9 : i8
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index`;

/** The elements of `%r`, which has `type`. */
function run(type, body) {
  const [data] = interpretMain(`func.func @main() -> ${type} { ${INPUTS} \n ${body} \n return %r : ${type} }`);
  return Array.from(data instanceof ShapedData ? data.elements : [data], (x) => (x === poison ? x : Number(x)));
}

// biome-ignore format: one case a line
const CASES = [
  ["vector<2x4xi8>", "%r = vector.broadcast %row : vector<4xi8> to vector<2x4xi8>", [1, 2, 3, 4, 1, 2, 3, 4]],
  ["vector<3xi8>", "%r = vector.extract %grid[%c1] : vector<3xi8> from vector<2x3xi8>", [4, 5, 6]],
  ["i8", "%r = vector.extract %row[%c7] : i8 from vector<4xi8>", [poison]],
  ["vector<2xi8>", "%p = ub.poison : vector<2xi8> \n %r = vector.insert %nine, %p[1] : i8 into vector<2xi8>", [poison, 9]],
  ["vector<2xi8>", "%e:4 = vector.to_elements %row : vector<4xi8> \n %r = vector.from_elements %e#3, %e#0 : vector<2xi8>", [4, 1]],
  ["vector<3xi8>", "%r = vector.shuffle %row, %row [6, -1, 0] : vector<4xi8>, vector<4xi8>", [3, poison, 1]],
  ["vector<8xi8>", "%r = vector.interleave %row, %row : vector<4xi8> -> vector<8xi8>", [1, 1, 2, 2, 3, 3, 4, 4]],
  ["vector<2xi8>", "%even, %r = vector.deinterleave %row : vector<4xi8> -> vector<2xi8>", [2, 4]],
  ["vector<[3]xindex>", "%r = vector.step : vector<[3]xindex>", [0, 1, 2]],
  ["i8", "%r = vector.reduction <mul>, %row, %nine : vector<4xi8> into i8", [-40]],
  ["vector<2xi16>", "%r = vector.bitcast %row : vector<4xi8> to vector<2xi16>", [0x0201, 0x0403]],
  ["vector<8xi4>", "%r = vector.bitcast %row : vector<4xi8> to vector<8xi4>", [1, 0, 2, 0, 3, 0, 4, 0]],
  ["vector<6xi8>", "%r = vector.shape_cast %grid : vector<2x3xi8> to vector<6xi8>", [1, 2, 3, 4, 5, 6]],
  ["vector<3x2xi8>", "%r = vector.transpose %grid, [1, 0] : vector<2x3xi8> to vector<3x2xi8>", [1, 4, 2, 5, 3, 6]],
];

for (const [type, body, expected] of CASES) test(body, () => assert.deepEqual(run(type, body), expected));

test("the scalar in a 0-d vector is not the vector", () => {
  const text = `func.func @f(%v: vector<f32>) -> f32 {
    %r = vector.extract %v[] : f32 from vector<f32>
    return %r : f32
  }`;
  assertRewrites(text, text);
});
