import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { tensorMain } from "../../testing/tensors.ts";
import { poison, range, ShapedData } from "../kit.ts";

test("every op round-trips", () => {
  assertRoundTrips(`func.func @all(%arg0: tensor<6x?xi32>, %arg1: index, %arg2: i32, %arg3: tensor<2x1xindex>) {
    %0 = tensor.empty(%arg1) : tensor<?x2xi32>
    %1 = tensor.bitcast %arg0 : tensor<6x?xi32> to tensor<6x?xf32>
    %cast = tensor.cast %arg0 : tensor<6x?xi32> to tensor<*xi32>
    %dim = tensor.dim %cast, %arg1 : tensor<*xi32>
    %rank = tensor.rank %cast : tensor<*xi32>
    %splat = tensor.splat %arg2[%arg1] : tensor<?xi32>
    %from_elements = tensor.from_elements %dim, %rank : tensor<2xindex>
    %reshape = tensor.reshape %cast(%from_elements) : (tensor<*xi32>, tensor<2xindex>) -> tensor<?x?xi32>
    %extracted = tensor.extract %splat[%arg1] : tensor<?xi32>
    %inserted = tensor.insert %arg2 into %splat[%arg1] : tensor<?xi32>
    %concat = tensor.concat dim(0) %arg0, %0 : (tensor<6x?xi32>, tensor<?x2xi32>) -> tensor<?x2xi32>
    %extracted_slice = tensor.extract_slice %arg0[5, 0] [1, %arg1] [1, 2] : tensor<6x?xi32> to tensor<?xi32>
    %inserted_slice = tensor.insert_slice %splat into %arg0[0, %arg1] [1, %dim] [1, 1] : tensor<?xi32> into tensor<6x?xi32>
    %expanded = tensor.expand_shape %arg0 [[0, 1], [2]] output_shape [2, 3, %dim] : tensor<6x?xi32> into tensor<2x3x?xi32>
    %collapsed = tensor.collapse_shape %arg0 [[0, 1]] : tensor<6x?xi32> into tensor<?xi32>
    %gather = tensor.gather %arg0[%arg3] gather_dims([0]) : (tensor<6x?xi32>, tensor<2x1xindex>) -> tensor<2x?xi32>
    %scatter = tensor.scatter %gather into %arg0[%arg3] scatter_dims([0]) unique : (tensor<2x?xi32>, tensor<6x?xi32>, tensor<2x1xindex>) -> tensor<6x?xi32>
    %generated = tensor.generate %arg1 {
    ^bb0(%arg4: index):
      tensor.yield %arg2 : i32
    } : tensor<?xi32>
    %padded = tensor.pad %splat nofold low[1] high[%arg1] {
    ^bb0(%arg4: index):
      tensor.yield %arg2 : i32
    } : tensor<?xi32> to tensor<?xi32>
    return
  }`);
});

const onGrid = (body: string) => tensorMain("%t: T<2x3xi32>", body);

for (const [body, message] of [
  ["%r = tensor.cast %t : T<2x3xi32> to T<3x?xi32>", /cast incompatible/],
  ["%r = tensor.bitcast %t : T<2x3xi32> to T<2x3xf16>", /cast incompatible/],
  ["%r = tensor.empty() : T<?xi32>", /dynamic sizes, has 0, expected 1/],
  ["%r = tensor.extract_slice %t[0, 1] [1, 2] [1, 2] : T<2x3xi32> to T<2xi32>", /runs out-of-bounds: 3 >= 3/],
  ["%r = tensor.extract_slice %t[0, 0] [2, 2] [1, 1] : T<2x3xi32> to T<2xi32>", /size mismatch/],
  ["%r = tensor.extract_slice %t[0, -1] [1, 1] [1, 1] : T<2x3xi32> to T<i32>", /offsets to be non-negative/],
  ["%r = tensor.collapse_shape %t [[1, 0]] : T<2x3xi32> into T<6xi32>", /valid and contiguous/],
  ["%r = tensor.collapse_shape %t [[0, 1]] : T<2x3xi32> into T<?xi32>", /static value of 6/],
  ["%r = tensor.concat dim(-1) %t : (T<2x3xi32>) -> T<2x3xi32>", /less than the tensor rank/],
  [
    "%r = tensor.pad %t low[0] high[0] { ^b(%i: index): tensor.yield %i : index } : T<2x3xi32> to T<2x3xi32>",
    /failed to infer/,
  ],
  ['%r = "tensor.from_elements"() : () -> T<1000000x1000000xi8>', /operand types match/],
] as const)
  test(`refuses ${body}`, () => assert.match(errorOf(onGrid(body)), message));

const grid = new ShapedData([2, 3], range(6).map(BigInt));
const rows = "%i = arith.constant dense<[[1], [0]]> : T<2x1xi8>;";

for (const [body, shape, elements] of [
  ["%r = tensor.extract_slice %t[1, 2] [1, 2] [1, -2] : T<2x3xi32> to T<2xi32>", [2], [5, 3]],
  [
    "%s = arith.constant dense<9> : T<2xi32>; %r = tensor.insert_slice %s into %t[0, 1] [2, 1] [1, 1] : T<2xi32> into T<2x3xi32>",
    [2, 3],
    [0, 9, 2, 3, 9, 5],
  ],
  [
    "%e = tensor.extract %t[%c1, %c2] : T<2x3xi32>; %r = tensor.insert %e into %t[%c0, %c0] : T<2x3xi32>",
    [2, 3],
    [5, 1, 2, 3, 4, 5],
  ],
  [
    "%r = tensor.concat dim(1) %t, %t : (T<2x3xi32>, T<2x3xi32>) -> T<2x?xi32>",
    [2, 6],
    [0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5],
  ],
  [
    "%r = tensor.pad %t low[0, -2] high[0, %c1] { ^b(%i: index, %j: index): %v = arith.index_cast %i : index to i32; tensor.yield %v : i32 } : T<2x3xi32> to T<2x?xi32>",
    [2, 2],
    [2, 0, 5, 1],
  ],
  [
    "%s = tensor.from_elements %c3, %c2 : T<2xindex>; %r = tensor.reshape %t(%s) : (T<2x3xi32>, T<2xindex>) -> T<?x?xi32>",
    [3, 2],
    range(6),
  ],
  [`${rows} %r = tensor.gather %t[%i] gather_dims([1]) : (T<2x3xi32>, T<2x1xi8>) -> T<2x2xi32>`, [2, 2], [1, 4, 0, 3]],
  [
    `${rows} %r = tensor.scatter %t into %t[%i] scatter_dims([0]) unique : (T<2x3xi32>, T<2x3xi32>, T<2x1xi8>) -> T<2x3xi32>`,
    [2, 3],
    [3, 4, 5, 0, 1, 2],
  ],
  ["%f = arith.constant dense<1.0> : T<1xf32>; %r = tensor.bitcast %f : T<1xf32> to T<1xi32>", [1], [0x3f800000]],
  ["%r = tensor.generate %c3 { ^b(%i: index): tensor.yield %i : index } : T<?xindex>", [3], [0, 1, 2]],
] as const)
  test(`evaluates ${body}`, () =>
    assert.deepEqual(interpretMain(onGrid(body), grid), [new ShapedData(shape, elements.map(BigInt))]));

test("the elements of an empty tensor are poison", () => {
  assert.deepEqual(interpretMain(onGrid("%r = tensor.empty(%c2) : T<?xi8>"), grid), [ShapedData.filled([2], poison)]);
});

for (const [body, message] of [
  ["%r = tensor.empty(%cm1) : T<?xi8>", /negative size/],
  ["%r = tensor.dim %t, %c2 : T<2x3xi32> => index", /no dimension 2/],
  ["%r = tensor.extract_slice %t[0, %c2] [1, 2] [1, 1] : T<2x3xi32> to T<2xi32>", /reaches index 3/],
  ["%u = tensor.cast %t : T<2x3xi32> to T<*xi32>; %r = tensor.cast %u : T<*xi32> to T<6xi32>", /does not fit/],
  ["%r = tensor.collapse_shape %t [] : T<2x3xi32> into T<i32>", /does not collapse/],
] as const)
  test(`is undefined: ${body}`, () => assert.throws(() => interpretMain(onGrid(body), grid), message));
