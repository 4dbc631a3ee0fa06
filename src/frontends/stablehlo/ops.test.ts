// The expected values are the specification's, worked out by hand, or are those of XLA where it leaves them open.
import { test } from "node:test";
import { applying, assertExample, type Example } from "../../testing/stablehlo.ts";

const C = "complex<f32>";
const CONVOLVE = "convolution(%0, %1) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window =";
const groups = (features, batches) => `{feature_group_count = ${features}, batch_group_count = ${batches}}`;
const ROWS = "#stablehlo.scatter<update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>";
const NORMALIZE = "{epsilon = 0.0 : f32, feature_index = 1}";
const solve = (side, how) =>
  `triangular_solve {left_side = ${side}, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose ${how}>}`;

// biome-ignore format: a table
const EXAMPLES: Record<string, readonly Example[]> = {
  "integers never trap": [
    ["divide", ["4xi32=7 -7 5 -2147483648", "4xi32=2 2 0 -1"], ["4xi32=3 -3 -1 -2147483648"]],
    ["remainder", ["3xi8=-7 5 -128", "3xi8=2 0 -1"], ["3xi8=-1 5 0"]],
    ["divide", ["2xui8=200 1", "2xui8=3 0"], ["2xui8=66 255"]],
    ["shift_left", ["3xi16=1 1 1", "3xi16=15 16 -1"], ["3xi16=-32768 0 0"]],
    ["shift_right_arithmetic", ["2xui8=128 128", "2xui8=1 9"], ["2xui8=192 255"]],
    ["power", ["4xi8=3 2 -1 2", "4xi8=4 -1 -3 64"], ["4xi8=81 0 -1 0"]],
    ["chlo.mulhi", ["2xi8=-128 100", "2xi8=127 100"], ["2xi8=-64 39"]],
  ],
  "conversions saturate, and bits are kept": [
    ["convert", ["5xf32=nan inf -1e10 2147483648 -2.9"], ["5xi32=0 2147483647 -2147483648 2147483647 -2"]],
    ["convert", ["3xf16=-1 300 7.5"], ["3xui8=0 255 7"]],
    ["bitcast_convert", ["1xf32=1"], ["1x4xui8=0 0 128 63"]],
    ["bitcast_convert", ["2xui16=1 2"], ["ui32=131073"]],
    ["reduce_precision %0, format = e5m2", ["5xf32=1.125 1.375 65504 1e-6 nan"], ["5xf32=1 1.5 inf 0 nan"]],
    ["chlo.next_after", ["3xf32=0 1 -1", "3xf32=-1 2 -1"], ["3xf32=-1e-45 1.0000001 -1"], 0],
    ["compare LT, %0, %1, TOTALORDER", ["3xf32=-0 inf nan", "3xf32=0 nan nan"], ["3xi1=1 1 0"]],
  ],
  "special functions are exact to float64": [
    ["chlo.lgamma", ["5xf64=0.5 2 -2.5 100 0"], ["5xf64=0.5723649429247001 0 -0.05624371649767405 359.1342053695754 inf"], 1e-12],
    ["chlo.digamma", ["3xf64=1 -0.5 -2"], ["3xf64=-0.5772156649015329 0.03648997397857652 nan"], 1e-12],
    ["chlo.zeta", ["2xf64=2 1", "2xf64=1 1"], [`2xf64=${Math.PI ** 2 / 6} inf`], 1e-13],
    ["chlo.erf_inv", ["4xf64=0.8427007929497149 -1e-30 -1 2"], ["4xf64=1 -8.86226925452758e-31 -inf nan"], 1e-13],
    ["chlo.bessel_i1e", ["2xf64=-1 100"], ["2xf64=-0.2079104153497085 0.03974415302513025"], 1e-13],
  ],
  "complex numbers": [
    ["sqrt", [`3x${C}=(-4,0) (-4,-0) (3e38,3e38)`], [`3x${C}=(0,2) (0,-2) (1.9029767e19,7.882388e18)`]],
    ["divide", [`3x${C}=(1e30,1e30) (1,1) (1,1)`, `3x${C}=(1e30,0) (0,0) (inf,inf)`], [`3x${C}=(1,1) (inf,inf) (0,0)`]],
    ["chlo.asin", [`${C}=(2,0)`], [`${C}=(1.5707964,1.316958)`]],
    ["maximum", [`2x${C}=(1,5) (1,5)`, `2x${C}=(2,0) (1,4)`], [`2x${C}=(2,0) (1,5)`]],
    ["dot", [`2x${C}=(1,2) (0,1)`, `2x${C}=(3,4) (0,1)`], [`${C}=(-6,10)`]],
    ["fft %0, type = RFFT, length = [4]", ["4xf32=1 2 3 4"], [`3x${C}=(10,0) (-2,2) (-2,0)`]],
    ["fft %0, type = IFFT, length = [2, 2]", [`2x2x${C}=(10,0) (-2,0) (-4,0) (0,4)`], [`2x2x${C}=(1,1) (2,-1) (3,-1) (4,1)`]],
  ],
  "slices move to fit, and scatters that do not fit are dropped whole": [
    ["dynamic_slice %0, %1, sizes = [2]", ["3xi8=1 2 3", "ui64=18446744073709551615"], ["2xi8=2 3"]],
    ["dynamic_update_slice", ["3xi8=1 2 3", "2xi8=8 9", "i32=-5"], ["3xi8=8 9 3"]],
    ["dynamic_update_slice", ["1xi8=1", "0xi8", "i32=5"], ["1xi8=1"]],
    ["pad %0, %1, low = [-1], high = [2], interior = [1]", ["3xi8=1 2 3", "i8=9"], ["6xi8=9 2 9 3 9 9"]],
    ["gather {slice_sizes = array<i64: 2>, dimension_numbers = #stablehlo.gather<offset_dims = [0], start_index_map = [0], index_vector_dim = 1>}",
      ["4xi8=1 2 3 4", "3xi32=7 -1 1"], ["2x3xi8=3 1 2 4 2 3"]],
    [`scatter (${applying("add", "i8")}) {scatter_dimension_numbers = ${ROWS}}`,
      ["4xi8=0", "4xi32=0 1 3 -1", "4x2xi8=1 2 3 4 5 6 7 8"], ["4xi8=1 5 4 0"]],
    ["torch_index_select {dim = 1, batch_dims = 1}", ["2x2xi8=1 2 3 4", "2xi32=1 0"], ["2xi8=2 3"]],
  ],
  "sizes that are operands": [
    ["real_dynamic_slice", ["5xi8=1 2 3 4 5", "1xi32=1", "1xi32=5", "1xi32=2"], ["2xi8=2 4"]],
    ["dynamic_pad", ["2xi8=1 2", "i8=0", "1xi32=1", "1xi32=-1", "1xi32=2"], ["4xi8=0 1 0 0"]],
    ["dynamic_broadcast_in_dim %0, %1, dims = [1]", ["2xi8=1 2", "2xi32=2 2"], ["2x2xi8=1 2 1 2"]],
    [`dynamic_conv {dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>, ${groups(1, 1).slice(1)}`,
      ["1x1x2xf32=1 2", "1x1x2xf32=1 10", "1x2xi32=1 0"], ["1x1x2xf32=10 21"]],
    ["chlo.broadcast_subtract {broadcast_dimensions = array<i64: 0>}", ["2x2xi8=5 6 7 8", "2xi8=1 2"], ["2x2xi8=4 5 5 6"]],
  ],
  "reductions and windows": [
    ["reduce(%0 init: %1) applies stablehlo.add across dimensions = [0]", ["300xbf16=1", "bf16=0"], ["bf16=300"]],
    [`reduce_window (${applying("add", "i32")}) {window_dimensions = array<i64: 3>, padding = dense<[[0, 2]]> : tensor<1x2xi64>}`,
      ["3xi32=1 2 3", "i32=10"], ["3xi32=16 25 33"]],
    [`reduce_window (${applying("maximum", "i8")}) {window_dimensions = array<i64: 2>, base_dilations = array<i64: 2>, window_dilations = array<i64: 3>}`,
      ["3xi8=1 2 3", "i8=0"], ["2xi8=1 3"]],
    [`select_and_scatter (${applying("compare GE,", "f32", "i1")}, ${applying("add", "f32")}) {window_dimensions = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}`,
      ["3xf32=-1 -5 -5", "4xf32=1 2 4 8", "f32=0"], ["3xf32=3 4 8"]],
    [`sort (${applying("compare GT,", "ui8", "i1")}) {dimension = 0}`, ["3x2xui8=1 200 3 4 2 5"], ["3x2xui8=3 200 2 5 1 4"]],
    ["chlo.top_k {k = 2}", ["4xf32=1 7 nan 7"], ["2xf32=nan 7", "2xi32=2 1"]],
    [`map (${applying("subtract", "i8")}) {dimensions = array<i64: 0>}`, ["2xi8=5 6", "2xi8=1 3"], ["2xi8=4 3"]],
  ],
  products: [
    ["dot_general %0, %1, batching_dims = [1] x [0], contracting_dims = [0] x [1], precision = [HIGH, HIGH]",
      ["2x2xi8=100 2 100 4", "2x2xi8=100 100 1 2"], ["2xi32=20000 10"]],
    ['einsum %0, %1, config = "ab,cb->ca"', ["2x2xf32=1 2 3 4", "1x2xf32=1 10"], ["1x2xf32=21 43"]],
    [`${CONVOLVE} {lhs_dilate = [2], pad = [[1, -1]], reverse = [true]} ${groups(1, 1)}`,
      ["1x1x3xf32=1 2 3", "1x1x2xf32=1 10"], ["1x1x4xf32=1 10 2 20"]],
    [`${CONVOLVE} {} ${groups(1, 2)}`, ["2x1x1xf32=1 2", "2x1x1xf32=10 100"], ["1x2x1xf32=10 200"]],
    ["chlo.ragged_dot {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}",
      ["4x1xf32=1 2 3 4", "2x1x1xf32=10 100", "2xi32=1 2"], ["4x1xf32=10 200 300 0"]],
  ],
  "normalization and linear algebra": [
    [`batch_norm_training ${NORMALIZE}`, ["2x1xf32=1 5", "1xf32=3", "1xf32=1"], ["2x1xf32=-2 4", "1xf32=3", "1xf32=4"]],
    [`batch_norm_grad ${NORMALIZE}`, ["4x1xf32=1 5 1 5", "1xf32=2", "1xf32=3", "1xf32=4", "4x1xf32=4 0 0 0"],
      ["4x1xf32=2 0 -2 0", "1xf32=-4", "1xf32=4"]],
    ["cholesky %0, lower = true", ["2x2xf32=4 99 2 10"], ["2x2xf32=2 0 1 3"]],
    ["cholesky %0", [`2x2x${C}=(4,0) (0,2) (9,9) (10,0)`], [`2x2x${C}=(2,0) (0,1) (0,0) (3,0)`]],
    [solve(true, "TRANSPOSE"), ["2x2xf32=2 99 1 4", "2x1xf32=4 8"], ["2x1xf32=1 2"]],
    [solve(false, "NO_TRANSPOSE"), ["2x2xf32=2 99 1 4", "1x2xf32=4 8"], ["1x2xf32=1 2"]],
    ["custom_call @lapack_sgetrf_ffi(%0)", ["2x2xf32=1 2 4 4"], ["2x2xf32=4 4 0.25 1", "2xi32=2 2", "i32=0"]],
    ["custom_call @lapack_sgeqrf_ffi(%0)", ["2x1xf32=3 4"], ["2x1xf32=-5 0.5", "1xf32=1.6"]],
  ],
  // The known answers of the generators' authors, for a key and a counter of zero.
  "random bits": [
    ["rng_bit_generator %0, algorithm = THREE_FRY", ["2xui64=0"], ["2xui64=0 1", "2xui32=0x6b200159 0x99ba4efe"]],
    ["rng_bit_generator %0, algorithm = PHILOX", ["3xui64=0"], ["3xui64=0 1 0", "3xui32=0x6627e8d5 0xe169c58d 0xbc57ac4c"]],
  ],
};

for (const [name, examples] of Object.entries(EXAMPLES))
  test(name, async () => {
    for (const example of examples) await assertExample(example);
  });
