import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { interpret } from "../../interpreter/interpreter.ts";
import { assertRewrites, interpretMain } from "../../testing/ir.ts";
import { poison, ShapedData, symbolIn } from "../kit.ts";

const INPUTS = `
  %row = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %grid = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi8>
  %nine = arith.constant 9 : i8
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %odd = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %table = arith.constant dense<[[10, 11, 12], [13, 14, 15]]> : tensor<2x3xi8>
  %buffer = memref.alloca() : memref<4xi8>
  vector.store %row, %buffer[%c0] : memref<4xi8>, vector<4xi8>`;

const RELOAD = "%r = vector.load %buffer[%c0] : memref<4xi8>, vector<4xi8>";
const MASKED = "memref<4xi8>, vector<4xi1>, vector<4xi8>";
const GRAM = `{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"]}`;

/** The elements of `%r`, which has `type`. */
function run(type, body) {
  const [data] = interpretMain(`func.func @main() -> ${type} { ${INPUTS} \n ${body} \n return %r : ${type} }`);
  return Array.from(data instanceof ShapedData ? data.elements : [data], (x) => (x === poison ? x : Number(x)));
}

// biome-ignore format: one case a line
const CASES = [
  ["vector<2x4xi8>", "%r = vector.broadcast %row : vector<4xi8> to vector<2x4xi8>", [1, 2, 3, 4, 1, 2, 3, 4]],
  ["vector<3xi8>", "%r = vector.extract %grid[%c1] : vector<3xi8> from vector<2x3xi8>", [4, 5, 6]],
  ["f32", "%v = arith.constant dense<[1.0, 0x7FC00000]> : vector<2xf32> \n %r = vector.reduction <maxnumf>, %v fastmath<nnan> : vector<2xf32> into f32", [poison]],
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
  ["vector<2x1xi8>", "%r = vector.extract_strided_slice %grid {offsets = [0, 2], sizes = [2, 1], strides = [1, 1]} : vector<2x3xi8> to vector<2x1xi8>", [3, 6]],
  ["vector<2x3xi8>", "%p = arith.constant dense<0> : vector<2xi8> \n %r = vector.insert_strided_slice %p, %grid {offsets = [1, 1], strides = [1]} : vector<2xi8> into vector<2x3xi8>", [1, 2, 3, 4, 0, 0]],
  ["vector<2xi8>", "%p = ub.poison : vector<[4]xi8> \n %s = vector.scalable.insert %row, %p[0] : vector<4xi8> into vector<[4]xi8> \n %r = vector.scalable.extract %s[2] : vector<2xi8> from vector<[4]xi8>", [3, 4]],
  ["vector<2x2xi1>", "%s = vector.vscale \n %r = vector.create_mask %c7, %s : vector<2x2xi1>", [-1, 0, -1, 0]],
  ["vector<3xi1>", "%r = vector.constant_mask [2] : vector<3xi1>", [-1, -1, 0]],
  ["vector<f32>", "%a = arith.constant dense<4097.0> : vector<f32> \n %c = arith.constant dense<-16785408.0> : vector<f32> \n %r = vector.fma %a, %a, %c : vector<f32>", [1]],
  ["i8", "%r = vector.mask %odd { vector.reduction <add>, %row : vector<4xi8> into i8 } : vector<4xi1> -> i8", [6]],
  ["i8", "%m = vector.constant_mask [0] : vector<4xi1> \n %r = vector.mask %m { vector.reduction <minsi>, %row : vector<4xi8> into i8 } : vector<4xi1> -> i8", [127]],
  ["vector<2xi8>", "%a = arith.constant dense<10> : vector<2xi8> \n %r = vector.multi_reduction <add>, %grid, %a [1] : vector<2x3xi8> to vector<2xi8>", [16, 25]],
  ["vector<4xi8>", "%a = arith.constant dense<5> : vector<i8> \n %r, %last = vector.scan <add>, %row, %a {inclusive = false, reduction_dim = 0} : vector<4xi8>, vector<i8>", [5, 6, 8, 11]],
  ["vector<4xi8>", "%z = arith.constant dense<0> : vector<4xi8> \n %r = vector.mask %odd, %z { vector.yield %row : vector<4xi8> } : vector<4xi1> -> vector<4xi8>", [0, 2, 0, 4]],
  ["vector<4xi8>", "%r = vector.outerproduct %row, %nine, %row : vector<4xi8>, i8", [10, 20, 30, 40]],
  ["vector<2x2xi32>", `%a = arith.constant dense<100> : vector<2x2xi32> \n %r = vector.contract ${GRAM} %grid, %grid, %a : vector<2x3xi8>, vector<2x3xi8> into vector<2x2xi32>`, [114, 132, 132, 177]],
  ["vector<4xi8>", `%r = vector.expandload %buffer[%c0], %odd, %row : ${MASKED} into vector<4xi8>`, [1, 1, 3, 2]],
  ["vector<4xi8>", `vector.compressstore %buffer[%c0], %odd, %row : ${MASKED} \n ${RELOAD}`, [2, 4, 3, 4]],
  ["vector<4xi8>", `%z = arith.constant dense<0> : vector<4xi8> \n vector.maskedstore %buffer[%c0], %odd, %z : ${MASKED} \n ${RELOAD}`, [1, 0, 3, 0]],
  ["vector<4xi8>", "%r = vector.gather %table[%c0, %c1] [%row], %odd, %row : tensor<2x3xi8>, vector<4xi8>, vector<4xi1>, vector<4xi8> into vector<4xi8>", [1, 13, 3, 15]],
  ["tensor<2x3xi8>", "%r = vector.scatter %table[%c0, %c0] [%row], %odd, %row : tensor<2x3xi8>, vector<4xi8>, vector<4xi1>, vector<4xi8> -> tensor<2x3xi8>", [10, 11, 2, 13, 4, 15]],
  ["vector<3x2xi8>", "%r = vector.transfer_read %table[%c0, %c1], %nine {permutation_map = affine_map<(i, j) -> (i, 0)>} : tensor<2x3xi8>, vector<3x2xi8>", [11, 11, 14, 14, 9, 9]],
  ["vector<4xi8>", "%r = vector.mask %odd, %row { vector.transfer_read %table[%c0, %c0], %nine : tensor<2x3xi8>, vector<4xi8> } : vector<4xi1> -> vector<4xi8>", [1, 11, 3, 9]],
  ["tensor<2x3xi8>", "%r = vector.transfer_write %row, %table[%c0, %c1] : vector<4xi8>, tensor<2x3xi8>", [10, 1, 2, 13, 14, 15]],
  ["vector<4xi8>", `%m = vector.type_cast %buffer : memref<4xi8> to memref<vector<4xi8>> \n %v = memref.load %m[] : memref<vector<4xi8>> \n %w = arith.addi %v, %v : vector<4xi8> \n memref.store %w, %m[] : memref<vector<4xi8>> \n ${RELOAD}`, [2, 4, 6, 8]],
];

for (const [type, body, expected] of CASES) test(body, () => assert.deepEqual(run(type, body), expected));

test("a load past the end of a memref is undefined", () => {
  assert.throws(() => run("vector<4xi8>", RELOAD.replace("%c0", "%c1")), /out of bounds/);
});

test("print writes rows in parentheses", () => {
  const main = symbolIn(
    parse(`func.func @main() { ${INPUTS} \n vector.print %grid : vector<2x3xi8> \n return }`),
    "main",
  );
  const printed = [];
  interpret(main, [], { print: (text) => printed.push(text) });
  assert.deepEqual(printed, ["( ( 1, 2, 3 ), ( 4, 5, 6 ) )\n"]);
});

test("the scalar in a 0-d vector is not the vector", () => {
  const text = `func.func @f(%v: vector<f32>) -> f32 {
    %r = vector.extract %v[] : f32 from vector<f32>
    return %r : f32
  }`;
  assertRewrites(text, text);
});

test("a long chain of type casts reads the first buffer", () => {
  const casts = Array.from(
    { length: 30 },
    (_, i) => `%rows${i} = vector.type_cast %flat${i} : memref<4xi8> to memref<vector<4xi8>>
      %flat${i + 1} = vector.type_cast %rows${i} : memref<vector<4xi8>> to memref<4xi8>`,
  );
  const body = `%flat0 = memref.cast %buffer : memref<4xi8> to memref<4xi8>
    ${casts.join("\n")}
    memref.store %nine, %flat30[%c1] : memref<4xi8>
    ${RELOAD}`;
  assert.deepEqual(run("vector<4xi8>", body), [1, 9, 3, 4]);
});
