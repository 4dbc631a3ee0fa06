import assert from "node:assert/strict";
import { test } from "node:test";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import { Analysis } from "./analysis.ts";
import { rename } from "./rename.ts";

const context = new Context(allDialects, true);

const TEXT = `#map = affine_map<(d0) -> (d0)>
my.global private @weights {layout = #map} : !my.buffer<4>{8}
my.func public @main(%input: f32, %size: index) -> f32 attributes {pure} {
  %w = my.load @weights[%size]
      : !my.buffer<4>{%size} -> f32
  %r:2 = my.loop (%acc = %w) {
    %next = arith.addf %acc, %input : f32
    my.yield %next
  } else {
  ^bb0(%other: f32):
    my.pack slices({
      [0, 1] = %other
    })
    yield %other
  }
  %last = arith.mulf %r#1, %w : f32
  my.return %last : f32
}
func.func @bad(%x: f32) -> i32 {
  return %x : f32
}
`;

const problemsOf = (text) =>
  new Analysis(context, text).problems.map(({ severity, span }) => `${severity}: ${text.slice(span.start, span.end)}`);

test("an unknown dialect is one warning, and other functions are still verified", () => {
  for (const text of [TEXT, TEXT.replaceAll("\n", "\r\n")])
    assert.deepEqual(problemsOf(text), ["warning: my.global", "error: return"]);
});

test("each misspelt op of a known dialect is an error, and so is a syntax error after them", () => {
  const text = "func.func @f(%x: f32) {\n  %a = arith.adf %x, %x : f32\n  %b = arith.mlf %a\n  arith.negf ]\n}";
  assert.deepEqual(problemsOf(text).slice(0, 2), ["error: arith.adf", "error: arith.mlf"]);
  assert.equal(problemsOf(text).length, 3);
});

test("names in and after unknown ops are followed", () => {
  const analysis = new Analysis(context, TEXT);
  for (const name of ["%input", "%size", "%w", "%acc", "%next", "%other", "%last", "@weights", "#map"]) {
    const mentions = [...TEXT.matchAll(new RegExp(`${name}\\b`, "g"))].map(({ index }) => index);
    assert.equal(analysis.definitionAt(mentions.at(-1))?.start, mentions[0], name);
    assert.equal(rename(analysis, mentions[0], "renamed").length, mentions.length, name);
  }
});

test("no beginning of such a file stops the analysis", () => {
  for (let end = 0; end < TEXT.length; end++)
    for (const { message } of new Analysis(context, TEXT.slice(0, end)).problems)
      assert.doesNotMatch(message, /internal error/);
});
