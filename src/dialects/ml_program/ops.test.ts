import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";

const COUNTER = `ml_program.global private mutable @count(1 : i32) : i32
  ml_program.global public @step(5 : i32) : i32
  func.func @main() -> (i32, i32) {
    %count = ml_program.global_load @count : i32
    %step = ml_program.global_load_const @step : i32
    ml_program.global_store @count = %step : i32
    %count_0 = ml_program.global_load @count : i32
    return %count, %count_0 : i32, i32
  }`;

test("globals round-trip, and hold what is stored", () => {
  assertRoundTrips(COUNTER);
  assert.deepEqual(interpretMain(COUNTER), [1n, 5n]);
});

test("mutability is checked", () => {
  assert.match(errorOf(COUNTER.replace("mutable ", "")), /cannot store to an immutable global @count/);
  assert.match(errorOf(COUNTER.replace("public", "public mutable")), /cannot load as const from mutable global/);
  assert.match(errorOf("ml_program.global private @g : i32"), /must have an initial value/);
});
