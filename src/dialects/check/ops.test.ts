import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, interpretMain } from "../../testing/ir.ts";
import { ShapedData } from "../kit.ts";

const vector = (...elements) => new ShapedData([elements.length], elements);
const FLOATS = "tensor<1xf32>";
const TEN = `dense<1.000000e+01> : ${FLOATS}`;

/** Each check, the type of its argument, an argument that passes and one that fails. */
const CHECKS = [
  ["expect_true(%arg0)", "i32", 2n, 0n],
  ["expect_false(%arg0)", "i32", 0n, 2n],
  ["expect_all_true(%arg0)", "tensor<2xi8>", vector(1n, 2n), vector(1n, 0n)],
  ["expect_eq(%arg0, %cst)", FLOATS, vector(10), vector(Number.NaN)],
  [`expect_eq_const(%arg0, ${TEN})`, FLOATS, vector(10), vector(10.5)],
  ["expect_almost_eq(%arg0, %cst)", FLOATS, vector(10.00005), vector(10.001)],
  ["expect_almost_eq(%arg0, %cst, atol 5.000000e-01)", FLOATS, vector(10.5), vector(Number.NaN)],
  [`expect_almost_eq_const(%arg0, ${TEN}, atol 0.000000e+00, rtol 2.500000e-01)`, FLOATS, vector(12), vector(13)],
];

for (const [check, type, passing, failing] of CHECKS)
  test(check, () => {
    const text = `func.func @main(%arg0: ${type}) {
      %cst = arith.constant ${TEN}
      check.${check} : ${type}
      return
    }`;
    assertRoundTrips(text);
    assert.deepEqual(interpretMain(text, passing), []);
    assert.throws(() => interpretMain(text, failing), /failed: /);
  });
