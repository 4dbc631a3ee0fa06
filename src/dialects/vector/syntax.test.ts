import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf } from "../../testing/ir.ts";

const wrapped = (
  body,
) => `func.func @f(%arg0: vector<4xf32>, %arg1: vector<2x4xf32>, %arg2: f32, %arg3: index, %arg4: vector<4xi1>, %arg5: memref<8x4xf32>, %arg6: tensor<8x4xf32>, %arg7: vector<[4]xf32>, %arg8: vector<4xi32>) {
  ${body}
  return
}`;

const MATVEC = "indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]";

test("every op prints as it was written", () => {
  const lines = `
    %0 = vector.broadcast %arg0 : vector<4xf32> to vector<3x4xf32>
    %0 = vector.extract %arg1[%arg3, -1] : f32 from vector<2x4xf32>
    %0 = vector.insert %arg0, %arg1 [1] : vector<4xf32> into vector<2x4xf32>
    %0 = vector.from_elements %arg2, %arg2 : vector<2x1xf32>
    %0:4 = vector.to_elements %arg0 : vector<4xf32>
    %0 = vector.shuffle %arg0, %arg0 [7, -1] : vector<4xf32>, vector<4xf32>
    %0 = vector.interleave %arg7, %arg7 : vector<[4]xf32> -> vector<[8]xf32>
    %res1, %res2 = vector.deinterleave %arg1 : vector<2x4xf32> -> vector<2x2xf32>
    %0 = vector.shape_cast %arg1 : vector<2x4xf32> to vector<8xf32>
    %0 = vector.bitcast %arg1 : vector<2x4xf32> to vector<2x16xi8>
    %0 = vector.transpose %arg1, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
    %0 = vector.extract_strided_slice %arg0 {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
    %0 = vector.insert_strided_slice %arg0, %arg1 {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
    %0 = vector.scalable.extract %arg7[2] : vector<2xf32> from vector<[4]xf32>
    %0 = vector.scalable.insert %arg0, %arg7[0] : vector<4xf32> into vector<[4]xf32>
    %0 = vector.step : vector<[2]xindex>
    %vscale = vector.vscale
    %0 = vector.fma %arg0, %arg0, %arg0 : vector<4xf32>
    %0 = vector.reduction <maximumf>, %arg0, %arg2 fastmath<nnan> : vector<4xf32> into f32
    %0 = vector.multi_reduction <mul>, %arg1, %arg0 [0] : vector<2x4xf32> to vector<4xf32>
    %dest, %accumulated_value = vector.scan <add>, %arg1, %arg0 {inclusive = false, reduction_dim = 0 : i64} : vector<2x4xf32>, vector<4xf32>
    %0 = vector.outerproduct %arg0, %arg2, %arg0 {kind = #vector.kind<add>} : vector<4xf32>, f32
    %0 = vector.constant_mask [1, 3] : vector<2x4xi1>
    %0 = vector.create_mask %arg3 : vector<i1>
    %0 = vector.mask %arg4 { vector.reduction <add>, %arg0 : vector<4xf32> into f32 } : vector<4xi1> -> f32
    %0 = vector.mask %arg4, %arg0 { vector.yield %arg0 : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
    %0 = vector.load %arg5[%arg3, %arg3] {alignment = 16 : i64} : memref<8x4xf32>, vector<4xf32>
    vector.store %arg0, %arg5[%arg3, %arg3] {nontemporal = true} : memref<8x4xf32>, vector<4xf32>
    %0 = vector.maskedload %arg5[%arg3, %arg3], %arg4, %arg0 : memref<8x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %0 = vector.expandload %arg5[%arg3, %arg3], %arg4, %arg0 : memref<8x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg5[%arg3, %arg3], %arg4, %arg0 : memref<8x4xf32>, vector<4xi1>, vector<4xf32>
    vector.compressstore %arg5[%arg3, %arg3], %arg4, %arg0 : memref<8x4xf32>, vector<4xi1>, vector<4xf32>
    %0 = vector.gather %arg6[%arg3, %arg3] [%arg8], %arg4, %arg0 : tensor<8x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %0 = vector.scatter %arg6[%arg3, %arg3] [%arg8], %arg4, %arg0 : tensor<8x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<8x4xf32>
    %0 = vector.transfer_read %arg5[%arg3, %arg3], %arg2, %arg4 : memref<8x4xf32>, vector<4xf32>
    %0 = vector.transfer_write %arg1, %arg6[%arg3, %arg3] {in_bounds = [false, true]} : vector<2x4xf32>, tensor<8x4xf32>
    %0 = vector.type_cast %arg5 : memref<8x4xf32> to memref<8xvector<4xf32>>
    vector.print %arg2 : f32 punctuation <comma>
    vector.print str "done"`;
  for (const line of lines.trim().split("\n")) assertRoundTrips(wrapped(line));
});

test("a contraction spells its iterator types as strings", () => {
  assertRoundTrips(`#map = affine_map<(d0) -> (d0)>
    #map1 = affine_map<(d0) -> ()>
    ${wrapped(`%0 = vector.contract {indexing_maps = [#map, #map, #map1], iterator_types = ["reduction"], kind = #vector.kind<mul>} %arg0, %arg0, %arg2 : vector<4xf32>, vector<4xf32> into f32`)}`);
});

// biome-ignore format: one case a line
const ERRORS = [
  ["vector.broadcast %arg0 : vector<4xf32> to vector<[4]xf32>", /dimension mismatch \(4 vs. \[4\]\)/],
  ["vector.extract %arg1[2] : vector<4xf32> from vector<2x4xf32>", /position attribute #1/],
  ["vector.extract %arg0[0] : vector<f32> from vector<4xf32>", /expected a scalar instead of a 0-d vector/],
  ["vector.insert %arg2, %arg1[0] : f32 into vector<2x4xf32>", /rank to match the dest vector rank/],
  ["vector.shuffle %arg0, %arg0 [8] : vector<4xf32>, vector<4xf32>", /mask index #1 out of range/],
  ["vector.shuffle %arg0, %arg0 [] : vector<4xf32>, vector<4xf32>", /invalid mask length/],
  ["vector.shape_cast %arg7 : vector<[4]xf32> to vector<4xf32>", /different number of scalable dims/],
  ["vector.bitcast %arg0 : vector<4xf32> to vector<4xi8>", /bitwidth of the minor 1-D vectors/],
  ["vector.transpose %arg1, [0, 0] : vector<2x4xf32> to vector<2x2xf32>", /duplicate position index: 0/],
  ["vector.extract_strided_slice %arg0 {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>", /sum\(offsets, sizes\)/],
  ["vector.scalable.extract %arg7[1] : vector<2xf32> from vector<[4]xf32>", /multiple of the result length/],
  ["vector.reduction <xor>, %arg0 : vector<4xf32> into f32", /unsupported reduction type/],
  [`vector.contract {${MATVEC}, iterator_types = ["parallel", "parallel"]} %arg1, %arg0, %arg0 : vector<2x4xf32>, vector<4xf32> into vector<4xf32>`, /at least one contracting/],
  [`vector.contract {${MATVEC}, iterator_types = ["parallel", "reduction"]} %arg1, %arg0, %arg0 : vector<2x4xf32>, vector<4xf32> into vector<4xf32>`, /expected: 'vector<2xf32>'/],
  [`vector.contract {${MATVEC}, iterator_types = ["window"]} %arg1, %arg0, %arg0 : vector<2x4xf32>, vector<4xf32> into vector<4xf32>`, /unexpected iterator_type \(window\)/],
  ["vector.outerproduct %arg7, %arg0 : vector<[4]xf32>, vector<4xf32>", /both or only #2 operand dim to be scalable/],
  ["vector.constant_mask [0, 1] : vector<2x4xi1>", /all mask dim sizes to be zeros/],
  ["vector.mask %arg4 { vector.step : vector<4xindex> } : vector<4xi1> -> vector<4xindex>", /expects a MaskableOpInterface/],
  ["vector.load %arg5[%arg3] : memref<8x4xf32>, vector<4xf32>", /requires 2 indices/],
  ["vector.transfer_read %arg5[%arg3, %arg3], %arg2 {permutation_map = affine_map<(i, j) -> (i + j)>} : memref<8x4xf32>, vector<4xf32>", /projected permutation_map/],
  ["vector.transfer_write %arg0, %arg5[%arg3, %arg3] {permutation_map = affine_map<(i, j) -> (0)>} : vector<4xf32>, memref<8x4xf32>", /should not have broadcast/],
  ["vector.type_cast %arg5 : memref<8x4xf32> to memref<vector<32xf32>>", /concatenated result and operand shapes/],
];

for (const [line, message] of ERRORS) test(`refuses ${line}`, () => assert.match(errorOf(wrapped(line)), message));
