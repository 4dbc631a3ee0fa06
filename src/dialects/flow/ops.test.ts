import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";

const TIED = `func.func @main(%arg0: index) -> tensor<?xi8> {
  %0 = flow.tensor.dynamic_constant dense<[1, 2]> : tensor<2xi8> -> tensor<?xi8>
  %1 = flow.tensor.tie_shape %0 : tensor<?xi8>{%arg0}
  return %1 : tensor<?xi8>
}`;

test("ops and parameters round-trip", () => {
  assertRoundTrips(TIED);
  assertRoundTrips(`%0 = flow.tensor.constant #flow.parameter.named<"model"::"w"> : tensor<2xf32>
    util.global private @b = #stream.parameter.named<"b", {offset = 8 : i64}> : tensor<2xf32>`);
});

test("a tied shape must be the tensor's own", () => {
  assert.deepEqual(interpretMain(TIED, 2n)[0].shape, [2]);
  assert.throws(() => interpretMain(TIED, 3n), /ties the shape \[3\]/);
  assert.match(errorOf(TIED.replace("{%arg0}", "")), /has 0 dynamic sizes/);
});
