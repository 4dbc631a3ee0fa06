import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRewrites, assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { poison } from "../kit.ts";

const unary = (type, body) => `func.func @main(%x: ${type}) -> ${type} { ${body} \n return %r : ${type} }`;

test("flags print as they were written", () => {
  assertRoundTrips(`func.func @f(%arg0: i8, %arg1: f32) {
    %0 = arith.addi %arg0, %arg0 overflow<nsw, nuw> : i8
    %1 = arith.mulf %arg1, %arg1 fastmath<nnan,ninf> : f32
    return
  }`);
});

test("a widening cast must widen", () => {
  assert.match(errorOf(unary("i8", "%r = arith.extsi %x : i8 to i8")), /cast incompatible/);
});

test("nsw makes overflow poison, and division by zero is undefined", () => {
  assert.deepEqual(interpretMain(unary("i8", "%r = arith.addi %x, %x : i8"), 100n), [-56n]);
  assert.deepEqual(interpretMain(unary("i8", "%r = arith.addi %x, %x overflow<nsw> : i8"), 100n), [poison]);
  assert.throws(() => interpretMain(unary("i8", "%r = arith.divsi %x, %x : i8"), 0n), /division by zero/);
});

test("add-constants drops nsw when the constants wrap", () => {
  assertRewrites(
    unary(
      "i8",
      `%c = arith.constant 100 : i8
      %y = arith.addi %x, %c overflow<nsw> : i8
      %r = arith.addi %y, %c overflow<nsw> : i8`,
    ),
    unary(
      "i8",
      `%c = arith.constant -56 : i8
      %r = arith.addi %x, %c : i8`,
    ),
  );
});
