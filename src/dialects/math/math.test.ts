import assert from "node:assert/strict";
import { test } from "node:test";
import { canonicalBody, mainOf } from "../../testing/expressions.ts";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { poison } from "../kit.ts";
import { dialect } from "./index.ts";

function run(name, type, ...args) {
  const names = args.map((_, i) => `%x${i}`);
  const text = mainOf(names.map((each) => `${each}: ${type}`).join(), `%r = math.${name} ${names.join()} : ${type}`);
  return interpretMain(text, ...args)[0];
}

test("each shape of op round-trips", () => {
  assertRoundTrips(`func.func @f(%arg0: f32, %arg1: i32) {
    %0 = math.tanh %arg0 fastmath<afn> : f32
    %1 = math.fpowi %arg0, %arg1 : f32, i32
    %2 = math.clampf %arg0 to [%0, %1] : f32
    %3 = math.isnan %arg0 : f32
    %4 = math.ipowi %arg1, %arg1 : i32
    %sin, %cos = math.sincos %arg0 : f32
    return
  }`);
  assert.match(errorOf(mainOf("%x: i8", "%r = math.exp %x : i8")), /must be floating-point-like/);
});

test("every op has a meaning", () => {
  assert.deepEqual(
    dialect.ops.filter(({ spec }) => !spec.evaluateElement),
    [],
  );
});

test("rounding treats ties and negative zero as C does", () => {
  assert.deepEqual(
    [-2.5, 2.5, -0.2].map((x) => run("round", "f32", x)),
    [-3, 3, -0],
  );
  assert.deepEqual(
    [-2.5, 3.5, -0.5].map((x) => run("roundeven", "f32", x)),
    [-2, 4, -0],
  );
  assert.equal(run("powf", "f32", 1, NaN), 1);
});

test("fma rounds once", () => {
  assert.equal(run("fma", "f64", 1 + 2 ** -52, 1 - 2 ** -52, -1), -(2 ** -104));
});

test("erf and erfc are accurate in the tails", () => {
  assert.equal(run("erf", "f64", 1), 0.8427007929497149);
  assert.equal(run("erf", "f64", -Infinity), -1);
  assert.ok(Math.abs(run("erfc", "f64", 10) / 2.088487583762545e-45 - 1) < 1e-15);
  assert.deepEqual(
    [1e300, -7, NaN].map((x) => run("erfc", "f64", x)),
    [0, 2, NaN],
  );
});

test("integer ops respect the width", () => {
  assert.deepEqual(
    ["ctlz", "cttz", "ctpop", "absi"].map((name) => run(name, "i8", -128n)),
    [0n, 7n, 1n, -128n],
  );
  assert.equal(run("ipowi", "i64", 3n, 2n ** 62n), 1n);
  assert.deepEqual(
    [-1n, 0n, 2n].map((base) => run("ipowi", "i8", base, -3n)),
    [-1n, poison, 0n],
  );
});

test("copysign reads the sign of a NaN", () => {
  const body = "%a = arith.constant 2.0 : f32; %b = arith.constant 0xFFC00000 : f32; %r = math.copysign %a, %b : f32";
  assert.equal(canonicalBody(mainOf("", body)), "constant -2.000000e+00 : f32");
});
