import assert from "node:assert/strict";
import { test } from "node:test";
import { range } from "../../ir/lists.ts";
import { optimized } from "../../testing/ir.ts";
import { countRules, formatDiff, formatTrace, RewriteLimit, type TraceOptions, Tracer } from "./index.ts";

function traceOf(text: string, pipeline: string, options?: TraceOptions) {
  const tracer = new Tracer(options);
  optimized(text, pipeline, { instrumentations: [tracer] });
  return tracer.trace;
}

const REPEATED = `func.func @f(%x: i8) -> i8 {
  %a = arith.muli %x, %x : i8
  %b = arith.muli %x, %x : i8
  %c = arith.subi %a, %b : i8
  return %c : i8
}`;

test("each rewrite is a small diff, and names last through a pass", () => {
  assert.equal(
    [...formatTrace(traceOf(REPEATED, "func.func(cse, canonicalize)"))].join(""),
    `=== cse on func.func @f: 1 rewrite

#1 cse  in @f at <input>:3:8
  - %1 = arith.muli %arg0, %arg0 : i8
  = %1 -> %0

=== canonicalize on func.func @f: 2 rewrites

#2 arith.subi.fold  in @f at <input>:4:8
    %0 = arith.muli %arg0, %arg0 : i8
  - %1 = arith.subi %0, %0 : i8
  + %new1 = arith.constant 0 : i8
  = %1 -> %new1

#3 erase-dead-op  in @f at <input>:2:8
  - %0 = arith.muli %arg0, %arg0 : i8

=== 3 rewrites by 3 rules
  1  arith.subi.fold
  1  cse
  1  erase-dead-op
`,
  );
});

test("an op is shown as it was just before the rewrite, after earlier ones changed its operands", () => {
  const text = `func.func @f(%x: i8) -> i8 {
    %zero = arith.constant 0 : i8
    %a = arith.addi %x, %zero : i8
    %b = arith.ori %a, %zero : i8
    return %b : i8
  }`;
  const [, second] = traceOf(text, "canonicalize").passes[0].rewrites;
  assert.deepEqual(second.before, ["%1 = arith.ori %arg0, %c0_i8 : i8"]);
});

test("values of regions that are merged keep distinct names", () => {
  const text = `func.func @f(%n: i8) {
    scf.while (%a = %n) : (i8) -> i8 {
      %more = "t.more"(%a) : (i8) -> i1
      scf.condition(%more) %a : i8
    } do {
    ^bb0(%b: i8):
      %next = "t.next"(%b) : (i8) -> i8
      scf.yield %next : i8
    }
    return
  }`;
  const [{ after }] = traceOf(text, "convert-scf-to-cf").passes[0].rewrites;
  const defined = [...after.join("\n").matchAll(/([%^][\w.]+)(?: =|: i8|:$|\(.*:$)/gm)].map((match) => match[1]);
  assert.ok(defined.length >= 6);
  assert.deepEqual(defined, [...new Set(defined)]);
});

test("a diff does not grow with the program", () => {
  const body = range(2000).map((i) => `"t.use"(%x) {n = ${i}} : (i8) -> ()`);
  const text = `func.func @f(%x: i8) {\n%true = arith.constant true\nscf.if %true {\n${body.join("\n")}\n}\nreturn\n}`;
  const { rewrites } = traceOf(text, "canonicalize").passes[0];
  assert.deepEqual(rewrites[0].before, ["scf.if %true { ... }"]);
  assert.ok(rewrites.every((rewrite) => formatDiff(rewrite).length < 20));
});

test("rewrites that are not kept are still counted, and the trace is plain data", () => {
  const { passes } = traceOf(REPEATED, "cse, canonicalize", { keep: (rule) => rule === "cse", withText: true });
  assert.deepEqual(passes[1].rewrites, []);
  assert.ok(countRules(passes).some(([rule, count]) => rule === "arith.subi.fold" && count === 1));
  assert.equal(passes[0].after, passes[1].before);
  assert.deepEqual(structuredClone(passes), passes);
});

test("a limit stops after the rewrite of that number", () => {
  const limit = new RewriteLimit(1);
  assert.match(optimized(REPEATED, "cse, canonicalize", { instrumentations: [limit] }), /arith.subi %0, %0/);
  assert.deepEqual([limit.lastRule, limit.nextRule], ["cse", "arith.subi.fold"]);
});
