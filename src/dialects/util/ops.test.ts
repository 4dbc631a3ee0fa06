import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { assertRoundTrips, errorOf, interpretMain, optimized } from "../../testing/ir.ts";

const PROGRAM = `util.global private @base : i32
  util.global public mutable @total = 3 : i32
  util.initializer {
    %0 = util.unfoldable_constant 4 : i32
    util.global.store %0, @base : i32
    util.return
  }
  util.func private @add(%arg0: i32) -> i32 {
    %base = util.global.load immutable @base : i32
    %0 = arith.addi %arg0, %base : i32
    util.return %0 : i32
  }
  util.func public @main() -> i32 {
    %total = util.global.load @total : i32
    %0 = util.optimization_barrier %total : i32
    %1 = util.call @add(%0) : (i32) -> i32
    util.return %1 : i32
  }`;

test("every op round-trips, and initializers run first", () => {
  assertRoundTrips(PROGRAM);
  assert.deepEqual(interpretMain(PROGRAM), [7n]);
});

test("nothing folds through a barrier", () => {
  const text = optimized(PROGRAM, "canonicalize,cse");
  for (const name of ["unfoldable_constant", "optimization_barrier", "initializer"]) assert.ok(text.includes(name));
});

test("only an initializer stores to an immutable global", () => {
  assert.match(errorOf(PROGRAM.replace("util.initializer", "util.func @late()")), /is not mutable/);
  assert.match(errorOf(PROGRAM.replace("load @total", "load @nothing")), /undefined global: @nothing/);
});

test("the rest of the dialect counts as unregistered", () => {
  const text = '%0 = "util.list.create"() {policy = #util.inline.never} : () -> !util.list<i32>';
  assertRoundTrips(text);
  assert.throws(() => parse(text), /unregistered operation 'util.list.create'/);
});
