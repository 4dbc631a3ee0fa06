import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../api/ir.ts";
import { allDialects } from "../dialects/all.ts";
import * as arith from "../dialects/arith/ops.ts";
import { applyGreedily, Builder, Context, i64, RewriteError, Rewriter, rule, verify } from "../index.ts";
import { print } from "../syntax/print.ts";
import { assertRewrites, optimized } from "../testing/ir.ts";

const PROGRAM = `func.func @f(%x: i32, %y: i32) -> i32 {
  %sum = arith.addi %x, %y : i32
  %square = arith.muli %sum, %sum : i32
  %rest = arith.subi %square, %sum : i32
  return %rest : i32
}`;
const rewriter = new Rewriter(new Context(allDialects));
const always = () => true;

function assertCaught(broken, reason) {
  const module = parse(PROGRAM);
  const before = print(module);
  assert.throws(
    () => applyGreedily(rewriter, module, [broken]),
    (error) => {
      assert.ok(error instanceof RewriteError);
      assert.equal(error.rule, broken.name);
      assert.match(error.diagnostic.message, new RegExp(`rule '${broken.name}'`));
      assert.match(error.diagnostic.message, reason);
      return true;
    },
  );
  assert.equal(print(module), before);
  verify(module);
}

test("a rule that changes a type is caught, undone and named", () => {
  const build = (_, b, { lhs }) => b.create(arith.ExtSI, { in: lhs, out: i64 });
  assertCaught(rule("widen", arith.AddI, { match: always, build }), /type 'i32' with one of type 'i64'/);
});

test("a rule that builds an invalid op is caught, undone and named", () => {
  const build = (_, b, { lhs, rhs }) => b.create(arith.AddF, { lhs, rhs });
  assertCaught(rule("add-as-float", arith.AddI, { match: always, build }), /must be floating-point-like/);
});

test("a rule that breaks dominance is caught, undone and named, whether it moves a definition or a use", () => {
  const sink = (_, __, { op }) => op.moveAfter(op.next);
  assertCaught(rule("sink", arith.AddI, { match: always, rewrite: sink }), /does not dominate/);
  const build = (_, __, { op, lhs, rhs }) => Builder.after(op.next).create(arith.OrI, { lhs, rhs });
  assertCaught(rule("define-late", arith.AddI, { match: always, build }), /does not dominate/);
});

test("a rule that erases a used op or a terminator is caught", () => {
  assertCaught(rule("drop", arith.AddI, { match: always, rewrite: (_, __, { op }) => op.erase() }), /erased op/);
  const rewrite = (_, __, { op }) => op.next.erase();
  assertCaught(rule("drop-return", arith.SubI, { match: always, rewrite }), /no terminator/);
});

test("a rule that throws is named, while it matches or half way through", () => {
  const fail = () => assert.fail("oops");
  assertCaught(rule("bad-match", arith.AddI, { match: fail, build: fail }), /oops/);
  const rewrite = (_, __, { op, rhs }) => {
    rewriter.apply("inner", op, () => op.setOperand(0, rhs));
    fail();
  };
  assertCaught(rule("bad-rewrite", arith.AddI, { match: always, rewrite }), /oops/);
});

test("rules that cycle are named, and others are not", () => {
  const turn = (name, from, to) =>
    rule(name, from, { match: always, build: (_, b, { lhs, rhs }) => b.create(to, { lhs, rhs }) });
  const rules = [
    turn("start", arith.AddI, arith.OrI),
    turn("there", arith.OrI, arith.AndI),
    turn("back", arith.AndI, arith.OrI),
  ];
  assert.throws(
    () => applyGreedily(rewriter, parse(PROGRAM), rules),
    /does not end; the rules that keep applying are ('there', 'back'|'back', 'there')$/m,
  );
});

test("an op that uses its own result in a graph region is left alone", () => {
  const text = "%c = arith.constant 1 : i8 \n %x = arith.addi %x, %c : i8";
  assertRewrites(text, text);
});

test("a long chain collapses without recursion", () => {
  const links = Array.from({ length: 20_000 }, (_, i) => `%v${i + 1} = arith.addi %v${i}, %one : i32`);
  const text = `func.func @f(%v0: i32) -> i32 {
    %one = arith.constant 1 : i32
    ${links.join("\n")}
    return %v${links.length} : i32
  }`;
  assert.match(optimized(text, "canonicalize"), /addi %arg0, %c20000_i32 : i32\s+return/);
});
