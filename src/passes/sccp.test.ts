import assert from "node:assert/strict";
import { test } from "node:test";
import { interpretMain, optimized } from "../testing/ir.ts";

const loop = (step) => `func.func @main(%n: i8) -> i8 {
  %one = arith.constant 1 : i8
  %step = arith.constant ${step} : i8
  cf.br ^head(%one, %n : i8, i8)
^head(%x: i8, %left: i8):
  %y = arith.muli %x, %step : i8
  %rest = arith.subi %left, %one : i8
  %more = arith.cmpi sge, %rest, %one : i8
  cf.cond_br %more, ^head(%y, %rest : i8, i8), ^done
^done:
  return %y : i8
}`;

test("a value that a loop keeps is constant, and one that it changes is not", () => {
  assert.match(optimized(loop(1), "sccp"), /return %c1_i8/);
  assert.deepEqual(interpretMain(optimized(loop(2), "sccp"), 3n), [8n]);
});

test("a branch that cannot be taken adds nothing", () => {
  const text = `func.func @main(%x: i8) -> i8 {
    %seven = arith.constant 7 : i8
    %yes = arith.cmpi eq, %seven, %seven : i8
    cf.cond_br %yes, ^done(%seven : i8), ^done(%x : i8)
  ^done(%r: i8):
    return %r : i8
  }`;
  assert.match(optimized(text, "sccp"), /return %c7_i8/);
});

test("arguments are known only in a function whose callers are all known", () => {
  const program = (visibility, extra = "") => `func.func ${visibility} @f(%x: i8) -> i8 {
      %y = arith.addi %x, %x : i8
      return %y : i8
    }
    func.func @main() -> i8 { ${extra}
      %two = arith.constant 2 : i8
      %r = call @f(%two) : (i8) -> i8
      return %r : i8
    }`;
  assert.equal(optimized(program("private"), "sccp").match(/return %c4_i8/g).length, 2);
  assert.doesNotMatch(optimized(program(""), "sccp"), /%c4_i8/);
  assert.doesNotMatch(optimized(program("private", "%p = func.constant @f : (i8) -> i8"), "sccp"), /%c4_i8/);
});
