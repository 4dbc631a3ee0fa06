import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { interpret } from "../../interpreter/interpreter.ts";
import { verify } from "../../ir/verifier.ts";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import * as arith from "../arith/ops.ts";
import { Builder, bool, index, ShapedData } from "../kit.ts";
import * as scf from "./ops.ts";

test("every op round-trips", () => {
  assertRoundTrips(`func.func @f(%arg0: index, %arg1: i1, %arg2: i8, %arg3: tensor<4xf32>) {
    %0 = scf.for unsigned %arg4 = %arg2 to %arg2 step %arg2 iter_args(%arg5 = %arg1) -> (i1)  : i8 {
      scf.yield %arg5 : i1
    } {tag}
    scf.if %arg1 {
    } else {
    }
    %1 = scf.while (%arg4 = %arg0) : (index) -> i8 {
      scf.condition(%arg1) %arg2 : i8
    } do {
    ^bb0(%arg4: i8):
      scf.yield %arg0 : index
    } attributes {tag}
    %2 = scf.parallel (%arg4) = (%arg0) to (%arg0) step (%arg0) init (%arg2) -> i8 {
      scf.reduce(%arg2 : i8) {
      ^bb0(%arg5: i8, %arg6: i8):
        scf.reduce.return %arg5 : i8
      }
    }
    %3 = scf.forall (%arg4) = (%arg0) to (9223372036854775807) step (2) shared_outs(%arg5 = %arg3) -> (tensor<4xf32>) {
      scf.forall.in_parallel {
      }
    }
    scf.index_switch %arg0
    case -9007199254740993 {
      scf.yield
    }
    default {
    }
    %4 = scf.execute_region -> i1 no_inline {
      scf.yield %arg1 : i1
    }
    return
  }`);
});

const INVALID = {
  "must have an else block": "%r = scf.if %c -> i8 { scf.yield %x : i8 }",
  "successor operand type #0 'i8' should match": "%r = scf.execute_region -> i1 { scf.yield %x : i8 }",
  "0-th region iter_arg and 0-th yielded value":
    "%r = scf.for %i = %n to %n step %n iter_args(%a = %c) -> i1 { scf.yield %x : i8 }",
  "'before' region to terminate": "scf.while : () -> () { scf.yield } do { scf.yield }",
  "duplicate case value: 3": "scf.index_switch %n case 3 { scf.yield } case 3 { scf.yield } default {}",
  "number of reduction regions": "scf.parallel (%i) = (%n) to (%n) step (%n) { scf.reduce(%x : i8) }",
  "expected 2 step values, got 1": "scf.forall (%i, %j) = (0, 0) to (2, 2) step (1) {}",
  "induction variable": '"scf.for"(%n, %n, %n) ({ scf.yield }) : (index, index, index) -> ()',
};
for (const [message, body] of Object.entries(INVALID))
  test(`refuses with "${message}"`, () => {
    const error = errorOf(`func.func @f(%c: i1, %x: i8, %n: index) { ${body}\n return }`);
    assert.ok(error.includes(message), error);
  });

test("a loop counts by its own signedness, and never wraps around", () => {
  const trips = (sign, ...bounds) =>
    interpretMain(
      `func.func @main(%lo: i8, %hi: i8, %by: i8) -> i32 {
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %r = scf.for ${sign} %i = %lo to %hi step %by iter_args(%n = %zero) -> i32 : i8 {
          %m = arith.addi %n, %one : i32
          scf.yield %m : i32
        }
        return %r : i32
      }`,
      ...bounds,
    )[0];
  assert.equal(trips("", 0n, -56n, 50n), 0n);
  assert.equal(trips("unsigned", 0n, -56n, 50n), 4n);
  assert.equal(trips("", 100n, 127n, 20n), 2n);
  assert.throws(() => trips("", 0n, 1n, 0n), /step is not positive/);
});

test("forall gathers every iteration's slice", () => {
  const [result] = interpretMain(
    `func.func @main(%t: tensor<4xindex>) -> tensor<4xindex> {
      %r = scf.forall (%i) = (1) to (4) step (2) shared_outs(%o = %t) -> tensor<4xindex> {
        %s = tensor.splat %i : tensor<1xindex>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %s into %o[%i] [1] [1] : tensor<1xindex> into tensor<4xindex>
        }
      }
      return %r : tensor<4xindex>
    }`,
    ShapedData.filled([4], 9n),
  );
  assert.deepEqual(result.elements, [9n, 1n, 9n, 3n]);
});

test("the builders make loops that run", () => {
  const module = parse("func.func @main(%n: index) -> index { return %n : index }");
  const main = module.regions[0].body.terminator;
  const { terminator, arguments: args } = main.regions[0].body;
  const b = Builder.before(terminator);
  const add = (at, lhs, rhs) => at.create(arith.AddI, { lhs, rhs });
  const below = (at, lhs, n) => at.create(arith.CmpI, { predicate: "slt", lhs, rhs: arith.indexValue(at, n) }).as(bool);
  const ranges = [{ upper: args[0].as(index) }, { lower: 1, upper: 3 }];
  const [nested] = scf.buildLoopNest(b, ranges, args, (at, [, j], [sum]) => [add(at, sum, j)]);
  const [reduced] = scf.buildParallel(b, ranges, (_, [i]) => [i], [{ init: nested, combine: add }]);
  const [doubled] = scf.buildWhile(
    b,
    [reduced],
    (at, [x]) => ({ condition: below(at, x, 50) }),
    (at, [x]) => [add(at, x, x)],
  );
  terminator.setOperands(
    scf.buildIf(
      b,
      below(b, doubled, 99),
      () => [doubled],
      () => args,
    ),
  );
  verify(module);
  assert.deepEqual(interpret(main, [3n]), [72n]);
});
