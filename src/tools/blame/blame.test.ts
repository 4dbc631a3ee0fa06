import assert from "node:assert/strict";
import { test } from "node:test";
import {
  applyGreedily,
  arith,
  blamePasses,
  definePass,
  formatBlame,
  func,
  parse,
  print,
  producer,
  type Rule,
  rule,
} from "../../index.ts";

const PROGRAM = `func.func private @log(i32)
func.func @main(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %square = arith.muli %same, %same : i32
  call @log(%square) : (i32) -> ()
  %half = arith.shrui %square, %y : i32
  %back = arith.shli %half, %y : i32
  %sum = arith.xori %back, %x : i32
  return %sum : i32
}`;
const always = () => true;
const turn = (name, from, to) =>
  rule(name, from, { match: always, build: (_, b, { lhs, rhs }) => b.create(to, { lhs, rhs }) });

function blameOf(run, values?) {
  const module = parse(PROGRAM);
  const before = print(module);
  const passes = [definePass({ name: "planted", summary: "A pass with a fault", run })];
  const found = blamePasses(module, "canonicalize, planted, cse", { passes, values });
  assert.equal(print(module), before);
  return found;
}

const applying =
  (...rules: Rule[]) =>
  (op, rewriter) =>
    void applyGreedily(rewriter, op, rules);
const namesOf = ({ rules }) => rules.map(({ name }) => name).sort();

const cancelShifts = rule("cancel-shifts", arith.ShLI, {
  match({ lhs, rhs }) {
    const inner = producer(lhs, arith.ShRUI);
    return inner?.rhs === rhs && inner.lhs;
  },
  build: (value) => value,
});

test("a rule that changes a value is named, among sound ones, with a reproducer of five lines", () => {
  const found = blameOf(applying(cancelShifts), {});
  assert.deepEqual([found.fault, found.pass, namesOf(found)], ["wrong-value", "planted", ["cancel-shifts"]]);
  assert.equal(found.diagnostic.location.position.line, 8);
  assert.deepEqual(found.rewrites[0].replaced, [["%2", "%0"]]);
  assert.equal(found.reproducer.text.split("\n").length, 5);
  assert.match(formatBlame(found), /rewrite: #3 .*--rewrite-limit=2/);
});

test("sound passes are not blamed, and values count only if they are asked for", () => {
  assert.equal(blameOf(applying(), {}), undefined);
  assert.equal(blameOf(applying(cancelShifts)), undefined);
});

test("an invalid rewrite is shown before it is undone", () => {
  const found = blameOf(applying(turn("xor-as-float", arith.XOrI, arith.AddF)));
  assert.equal(found.fault, "invalid-rewrite");
  assert.match(found.rewrites[0].before[0], /%3 = arith.xori %2, %arg0/);
  assert.match(found.rewrites[0].after[0], /%new1 = "arith.addf"\(%2, %arg0\)/);
  assert.equal(found.reproducer.text.split("\n").length, 4);
});

test("a rule that throws while it matches has a reproducer too", () => {
  const found = blameOf(applying(rule("throws", arith.XOrI, { match: () => assert.fail("oops"), build: () => [] })));
  assert.deepEqual([namesOf(found), found.rewrites], [["throws"], []]);
  assert.match(found.reproducer.text, /arith.xori/);
});

test("what only the verifier after the pass sees is traced back to its rewrite", () => {
  const dropLog = rule("drop-log", func.Func, {
    match: ({ body }) => body.isEmpty,
    rewrite: (_, __, { op }) => op.erase(),
  });
  const found = blameOf(applying(dropLog, cancelShifts));
  assert.deepEqual([found.fault, namesOf(found)], ["invalid-ir", ["drop-log"]]);
  assert.doesNotMatch(found.reproducer.text, /arith/);
});

test("a cycle is shown for one turn", () => {
  const found = blameOf(applying(turn("there", arith.XOrI, arith.OrI), turn("back", arith.OrI, arith.XOrI)));
  assert.deepEqual([found.fault, namesOf(found)], ["cycle", ["back", "there"]]);
  assert.deepEqual(found.rewrites.map(({ rule }) => rule).sort(), ["back", "there"]);
});

test("a change that bypasses the rewriter is blamed on the pass", () => {
  const found = blameOf((module) => module.walk((op) => op.def === arith.XOrI && op.setOperand(0, op.operand(1))), {});
  assert.deepEqual([found.pass, found.rules], ["planted", []]);
  assert.match(formatBlame(found), /outside 'rewriter.apply'/);
});
