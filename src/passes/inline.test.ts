import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, runPasses } from "../api/ir.ts";
import { symbolIn } from "../ir/symbols.ts";
import { assertRewrites, interpretMain, optimized } from "../testing/ir.ts";

const callsIn = (text) => text.match(/call @\w+/g) ?? [];
const double = (header) => `func.func ${header} { %y = arith.addi %x, %x : i8 \n return %y : i8 }`;
const main = (attributes = "") =>
  `func.func @main(%x: i8) -> i8 { %y = call @f(%x) ${attributes} : (i8) -> i8 \n return %y : i8 }`;

test("a private callee goes with its last call, and a public one stays", () => {
  const inlined = double("@main(%x: i8) -> i8");
  assertRewrites(double("private @f(%x: i8) -> i8") + main(), inlined, "inline");
  assertRewrites(double("@f(%x: i8) -> i8") + main(), double("@f(%x: i8) -> i8") + inlined, "inline");
});

test("no_inline holds on a callee and on a call", () => {
  for (const text of [
    double("private @f(%x: i8) -> i8 attributes {no_inline}") + main(),
    double("private @f(%x: i8) -> i8") + main("{no_inline}"),
  ])
    assertRewrites(text, text, "inline");
});

test("inlined ops are located at their call site", () => {
  const module = parse(double("private @f(%x: i8) -> i8") + main());
  runPasses(module, "inline");
  assert.match(String(symbolIn(module, "main").regions[0].body.first.location), /^loc\(callsite\(.* at .*\)\)$/);
});

test("each return of a callee with branches continues after the call", () => {
  const text = `func.func private @f(%x: i8) -> i8 {
    %zero = arith.constant 0 : i8
    %negative = arith.cmpi slt, %x, %zero : i8
    cf.cond_br %negative, ^flip, ^keep
  ^flip:
    %y = arith.subi %zero, %x : i8
    return %y : i8
  ^keep:
    return %x : i8
  } ${main()}`;
  const inlined = optimized(text, "inline");
  assert.deepEqual(callsIn(inlined), []);
  for (const x of [-3n, 3n]) assert.deepEqual(interpretMain(inlined, x), [3n]);
});

test("recursion ends", () => {
  const calling = (name, callee) =>
    `func.func private @${name}(%x: i8) -> i8 { %y = call @${callee}(%x) : (i8) -> i8 \n return %y : i8 }`;
  assertRewrites(calling("f", "f") + main(), calling("f", "f") + main(), "inline");
  const ring = calling("f", "g") + calling("g", "h") + calling("h", "f") + main();
  assert.notDeepEqual(callsIn(optimized(ring, "inline")), []);
});

test("a chain of calls of any length is inlined", () => {
  const link = (_, i) => `func.func ${i ? "private" : ""} @f${i}() { call @f${i + 1}() : () -> () \n return }`;
  const text = `${Array.from({ length: 5000 }, link).join("\n")} func.func private @f5000() { return }`;
  assertRewrites(text, "func.func @f0() { return }", "inline");
});

test("symbol-dce erases a dead cycle and keeps what a nested reference names", () => {
  const live = `module @inner { func.func nested @used() }
    func.func @main() attributes {test.ref = @inner::@used} { return }`;
  const dead = `func.func private @a() { call @b() : () -> () \n return }
    func.func private @b() { call @a() : () -> () \n return }`;
  assertRewrites(live.replace("@used() }", "@used() func.func nested @unused() }") + dead, live, "symbol-dce");
});

function chain(length, attributesAt = (_) => "") {
  const link = (
    i,
  ) => `func.func ${i > 0 ? "private" : ""} @${i > 0 ? `f${i}` : "main"}(%x: i16) -> i16 ${attributesAt(i)} {
    %c = arith.constant 1 : i16
    %y = arith.addi %x, %c : i16
    ${i + 1 < length ? `%r = call @f${i + 1}(%y) : (i16) -> i16 \n return %r : i16` : "return %y : i16"}
  }`;
  return Array.from({ length }, (_, i) => link(i)).join("\n");
}

test("a long chain of calls is inlined with a bounded number of copies of each op", () => {
  const module = parse(chain(300).replaceAll("arith.addi %x, %c", "arith.muli %x, %x"));
  let copied = 0;
  const afterRewrite = (rule, _op, journal) => (copied += rule === "inline-call" ? journal.placedOps.length : 0);
  runPasses(module, "inline", { instrumentations: [{ afterRewrite }] });
  assert.equal(symbolIn(module, "main").regions[0].body.ops.length, 301);
  assert.ok(copied > 300 && copied < 3000, `${copied} ops were copied`);
});

test("a link that must stay a call still gets the rest of its chain", () => {
  const inlined = optimized(
    chain(60, (i) => (i === 20 ? "attributes {no_inline}" : "")),
    "inline",
  );
  assert.deepEqual(callsIn(inlined), ["call @f20"]);
  assert.deepEqual(interpretMain(inlined, 0n), [60n]);
});
