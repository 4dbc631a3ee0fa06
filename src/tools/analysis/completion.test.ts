import assert from "node:assert/strict";
import { test } from "node:test";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import { Analysis } from "./analysis.ts";
import { completionAt } from "./completion.ts";

const context = new Context(allDialects, true);

/** What is offered at the `|`, and the text that it would replace. */
function complete(marked) {
  const text = marked.replace("|", "");
  const { span, suggestions } = completionAt(new Analysis(context, text), marked.indexOf("|"));
  return { word: text.slice(span.start, span.end), suggestions, texts: suggestions.map((each) => each.text) };
}

const inFunction = (body) => `#map = affine_map<(d0) -> (d0)>
!pair = tuple<i8, i8>
func.func @before(%other: i8) { return }
func.func @f(%n: index, %x: f32) {
${body}
^exit:
  return
}
func.func @after() {
  cf.br ^elsewhere
^elsewhere:
  return
}`;

test("values are those in scope, the latest first, with their types", () => {
  const { word, suggestions } = complete(
    inFunction(`  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %x) -> (f32, f32) {
    scf.yield %a, %b : f32, f32
  }
  %sum = arith.addf %x, %r|
  %later = arith.negf %x : f32`),
  );
  assert.equal(word, "%r");
  assert.deepEqual(
    suggestions.map(({ text, detail }) => `${text}: ${detail}`),
    ["%r#0: f32", "%r#1: f32", "%x: f32", "%n: index"],
  );
});

test("ops are offered where one may begin", () => {
  for (const line of ["  arith.ad|", "  %y = arith.ad|", '  %y = "arith.ad|']) {
    const { word, suggestions } = complete(inFunction(line));
    assert.equal(word, "arith.ad");
    assert.match(suggestions.find(({ text }) => text === "arith.addf").detail, /lhs, rhs/);
  }
  assert.deepEqual(complete(inFunction("  // arith.ad|")).texts, []);
});

test("blocks, symbols and aliases are offered from after the cursor too", () => {
  assert.deepEqual(complete(inFunction("  cf.br ^|")).texts, ["^exit"]);
  assert.deepEqual(complete(inFunction("  call @a|")).texts, ["@before", "@f", "@after"]);
  assert.deepEqual(complete(inFunction("  affine.apply #|")).texts.slice(0, 1), ["#map"]);
  assert.deepEqual(complete(inFunction("  ub.poison : !|")).texts.slice(0, 1), ["!pair"]);
});

test("types and an op's attributes", () => {
  const { word, texts } = complete(inFunction("  %t = tensor.empty() : tensor<4x8xf|"));
  assert.equal(word, "f");
  assert.ok(texts.includes("f32"));
  assert.ok(complete(inFunction("  %m = memref.alloc() {al|")).texts.includes("alignment"));
});

test("completion goes on past an unknown op", () => {
  assert.deepEqual(complete(inFunction("  %k = my.op %x <fast>\n  arith.addf %|")).texts, ["%k", "%x", "%n"]);
});
