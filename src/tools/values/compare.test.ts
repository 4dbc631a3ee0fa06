import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { compareModules, describeComparison, type ValueOptions } from "./index.ts";

function report(signature: string, before: string, after: string, options: ValueOptions = {}) {
  const [a, b] = [before, after].map((body) =>
    parse(`func.func private @sink(i32) -> i32\nfunc.func @f${signature} {\n${body}\n}`, { allowUnregistered: true }),
  );
  return compareModules(a, b, options)
    .map((each) => describeComparison(each))
    .join("\n");
}

const ADD = "%r = arith.addi %a, %a : i8\n return %r : i8";
const ADD_NSW = "%r = arith.addi %a, %a overflow<nsw> : i8\n return %r : i8";

test("poison may be refined, but not added", () => {
  assert.match(report("(%a: i8) -> i8", ADD_NSW, ADD), /^@f: agree on 256 inputs \(all that there are\)/);
  assert.equal(
    report("(%a: i8) -> i8", ADD, ADD_NSW),
    "@f: result #0 becomes poison\n  input:  %arg0 = 64 : i8\n  before: -128\n  after:  poison",
  );
});

test("undefined behaviour may be refined, but not added", () => {
  const [divide, one] = ["%r = arith.divui %a, %a : i64", "%r = arith.constant 1 : i64"].map(
    (op) => `${op}\n return %r : i64`,
  );
  assert.match(
    report("(%a: i64) -> i64", divide, one),
    /agree on 300 inputs; skipped \d+ on which the original is undefined/,
  );
  assert.match(report("(%a: i64) -> i64", one, divide), /becomes undefined\n.*%arg0 = 0 /);
});

test("the sign of zero counts, unless there is a tolerance", () => {
  const add = "%z = arith.constant 0.0 : f32\n %r = arith.addf %a, %z : f32\n return %r : f32";
  assert.match(report("(%a: f32) -> f32", add, "return %a : f32"), /%arg0 = -0 /);
  assert.match(report("(%a: f32) -> f32", add, "return %a : f32", { tolerance: 1e-6 }), /agree/);
});

test("memref arguments are compared after the call, whatever their layout", () => {
  const type = "memref<?x2xi32, strided<[?, 3], offset: ?>>";
  const store = (column: number) =>
    `%i = arith.constant 0 : index\n %j = arith.constant ${column} : index\n memref.store %x, %m[%i, %j] : ${type}\n return`;
  assert.match(report(`(%m: ${type}, %x: i32)`, store(0), store(0)), /agree/);
  assert.match(report(`(%m: ${type}, %x: i32)`, store(0), store(1)), /%arg0 afterwards differs/);
});

test("a returned buffer on the stack is gone, so there is nothing to compare", () => {
  const holding = (op: string, value: string) =>
    `%m = memref.${op}() : memref<i32>\n memref.store ${value}, %m[] : memref<i32>\n return %m : memref<i32>`;
  const signature = "(%x: i32, %y: i32) -> memref<i32>";
  assert.doesNotMatch(report(signature, holding("alloca", "%x"), holding("alloca", "%y")), /differs/);
  assert.match(report(signature, holding("alloc", "%x"), holding("alloca", "%x")), /becomes poison/);
});

test("calls of external functions and prints are compared in order", () => {
  const [call, print] = ["%r = call @sink(%a) : (i32) -> i32", "vector.print %a : i32"];
  const body = (...ops: string[]) => `${ops.join("\n")}\n return %r : i32`;
  assert.match(report("(%a: i32) -> i32", body(call, print), body(call, print)), /agree/);
  assert.match(
    report("(%a: i32) -> i32", body(call, print), body(print, call)),
    /before: calls @sink\(0\)\n.*prints "0\\n"/,
  );
  assert.match(report("(%a: i32) -> i32", body(call, print), body(call)), /after: +nothing more/);
});

test("dynamic sizes that the program accepts are found", () => {
  const body = `%c = tensor.concat dim(0) %a, %b : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
    %r = arith.addi %c, %sum : tensor<?xi8>
    %s = tensor.cast %wide : tensor<?xf32> to tensor<19xf32>
    return %r : tensor<?xi8>`;
  const signature = "(%a: tensor<?xi8>, %b: tensor<?xi8>, %sum: tensor<?xi8>, %wide: tensor<?xf32>) -> tensor<?xi8>";
  assert.match(report(signature, body, body), /agree/);
});

test("what could not be tested is never reported as agreement", () => {
  const [unknown, spin] = ['"other.op"() : () -> ()\n return', "cf.br ^again\n^again:\n cf.br ^again"];
  assert.match(report("()", unknown, "return"), /not tested, because the original cannot be interpreted: .*'other.op'/);
  assert.match(report("()", "return", unknown), /not tested, because the new version cannot be interpreted/);
  assert.match(report("()", "return", spin), /not tested, because the new version does not finish/);
  assert.match(report("()", spin, spin, { maxSteps: 10_000 }), /not tested, because the original does not finish/);
  assert.match(report("(%a: !other.type)", "return", "return"), /no values can be made of the type '!other.type'/);
  const [narrow, wide] = ["i8", "i16"].map((type) => parse(`func.func @f(%a: ${type}) { return }`));
  assert.match(describeComparison(compareModules(narrow, wide)[0]), /the signatures differ/);
});

test("globals are compared after the call", () => {
  for (const [global, store] of [
    ["ml_program.global private mutable @g(1 : i8) : i8", "ml_program.global_store @g = %a : i8"],
    [
      "memref.global @g : memref<i8> = dense<1>",
      "%g = memref.get_global @g : memref<i8>\n memref.store %a, %g[] : memref<i8>",
    ],
  ]) {
    const [stores, idles] = [store, ""].map((body) => parse(`${global}\nfunc.func @f(%a: i8) {\n${body}\nreturn\n}`));
    assert.equal(compareModules(stores, stores)[0].outcome, "agree");
    assert.match(
      describeComparison(compareModules(stores, idles)[0]),
      /@g afterwards differs\n.*\n +before: 0\n +after: +1/,
    );
  }
});

test("the bits of a NaN give no counterexample, since the interpreter does not keep them", () => {
  const through = "%f = arith.bitcast %a : i16 to f16\n %r = arith.bitcast %f : f16 to i16\n return %r : i16";
  assert.match(report("(%a: i16) -> i16", through, "return %a : i16"), /agree.*skipped.*the bits of a NaN/);
});

test("dividing poison is undefined where some dividend would be", () => {
  const divide = (by: number) =>
    `%p = ub.poison : i8\n %c = arith.constant ${by} : i8\n %r = arith.divsi %p, %c : i8\n return %r : i8`;
  for (const by of [0, -1]) assert.match(report("() -> i8", divide(2), divide(by)), /becomes undefined/);
});
