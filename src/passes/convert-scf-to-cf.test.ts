import assert from "node:assert/strict";
import { test } from "node:test";
import { interpretMain, optimized } from "../testing/ir.ts";

const PROGRAMS = {
  "nested loops and an if": `%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c1) -> index {
      %few = arith.cmpi slt, %i, %c2 : index
      %b = scf.if %few -> index { scf.yield %c2 : index } else {
        %s = scf.execute_region -> index { %m = arith.muli %a, %i : index scf.yield %m : index }
        scf.yield %s : index
      }
      scf.yield %b : index
    }`,
  "a while": `%r = scf.while (%a = %c1) : (index) -> index { %k = arith.cmpi slt, %a, %n : index scf.condition(%k) %a : index }
    do { ^bb0(%b: index): %s = arith.addi %b, %b : index scf.yield %s : index }`,
  "a do-while": `%r = scf.while (%a = %c1) : (index) -> index {
      %s = arith.addi %a, %a : index %k = arith.cmpi slt, %s, %n : index scf.condition(%k) %s : index
    } do { ^bb0(%b: index): scf.yield %b : index }`,
  "a switch whose cases agree in their low bits": `%r = scf.index_switch %n -> index
    case 4294967301 { scf.yield %c1 : index } case 5 { scf.yield %c2 : index } default { scf.yield %c0 : index }`,
  "a reduction": `%r = scf.parallel (%i, %j) = (%c0, %c1) to (%c2, %n) step (%c1, %c2) init (%c1) -> index {
      scf.reduce(%j : index) { ^bb0(%a: index, %b: index): %s = arith.addi %a, %b : index scf.reduce.return %s : index }
    }`,
  "a forall": `%t = arith.constant dense<7> : tensor<8xindex>
    %f = scf.forall (%i) in (%n) shared_outs(%o = %t) -> tensor<8xindex> {
      %s = tensor.splat %i : tensor<1xindex>
      scf.forall.in_parallel { tensor.parallel_insert_slice %s into %o[%i] [1] [1] : tensor<1xindex> into tensor<8xindex> }
    }
    %r = tensor.extract %f[%c2] : tensor<8xindex>`,
  "a narrow loop that lands on its bound, near the largest number": `%k = arith.index_cast %n : index to i8
    %far = arith.constant 107 : i8
    %lo = arith.addi %k, %far : i8
    %span = arith.constant 15 : i8
    %hi = arith.addi %lo, %span : i8
    %by = arith.constant 5 : i8
    %r = scf.for %i = %lo to %hi step %by iter_args(%a = %c0) -> index : i8 { %s = arith.addi %a, %c1 : index scf.yield %s : index }`,
  "a narrow loop whose last step would wrap": `%lo = arith.index_cast %n : index to i8
    %hi = arith.constant 127 : i8
    %by = arith.constant 50 : i8
    %r = scf.for %i = %lo to %hi step %by iter_args(%a = %c0) -> index : i8 { %s = arith.addi %a, %c1 : index scf.yield %s : index }`,
};

for (const [name, body] of Object.entries(PROGRAMS))
  test(`${name} gives the same results as branches`, () => {
    const text = `func.func @main(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      ${body}
      return %r : index
    }`;
    const lowered = optimized(text, "convert-scf-to-cf");
    assert.doesNotMatch(lowered, /scf\./);
    for (const n of [0n, 1n, 5n]) assert.deepEqual(interpretMain(lowered, n), interpretMain(text, n));
  });

test("an op inside a region of one block is refused", () => {
  const text = "func.func @f(%c: i1) { affine.for %i = 0 to 2 { scf.if %c {} } return }";
  assert.throws(() => optimized(text, "convert-scf-to-cf"), /cannot become branches inside 'affine.for'/);
});
