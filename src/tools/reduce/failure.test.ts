import assert from "node:assert/strict";
import { test } from "node:test";
import { isSameFailure, OutputScanner, outcomeOf } from "./failure.ts";

/** Feeds the text a few characters at a time, as a pipe may. */
function outcome(ending, errors, { printed = "", wanted } = {}) {
  const scan = (stream, text) => {
    const scanner = new OutputScanner(stream, "/errors/in.mlir", wanted);
    for (const piece of text.match(/.{1,3}/gs) ?? []) scanner.add(piece);
    scanner.endLine();
    return scanner;
  };
  return outcomeOf(ending, scan("stdout", printed), scan("stderr", errors));
}

test("the message is the first error, past warnings and the IR that they quote", () => {
  const errors = `/errors/in.mlir:1:1: warning: odd\n  cf.assert %0, "fatal"\nrunning\nmodel.py:4:2: error: wrong\nerror: later`;
  assert.equal(outcome(1, errors).message, "error: wrong");
  assert.equal(outcome(1, "it broke\nbadly").message, "it broke");
  assert.equal(outcome(1, "", { printed: `cf.assert %0, "error: no"\nerror: yes` }).message, "error: yes");
  assert.equal(outcome("SIGSEGV", "Stack dump:\n0. Program arguments: opt /errors/in.mlir").message, undefined);
});

test("names, sizes and numbers may differ, but not words, element types or endings", () => {
  const same = (a, b, ending = 1) => isSameFailure(outcome(1, a), outcome(ending, b));
  assert.ok(
    same(
      "error: operand #2 of %cst_3 in ^bb4 is tensor<12x768xf32>",
      "error: operand #0 of %0 in ^bb1 is tensor<1x1xf32>",
    ),
  );
  assert.ok(same("error: got -1.5e-3 at 0x7ffe", "error: got 2 at 0x10"));
  assert.ok(!same("error: tensor<1xf32>", "error: tensor<1xf16>"));
  assert.ok(!same("error: 'a.b' op failed", "error: 'a.c' op failed"));
  assert.ok(!same("error: failed", "error: failed", 2));
});

test("wanted text is found across pieces, and takes the place of the message", () => {
  const wanted = "a long needle";
  const failure = outcome(1, "error: one\nwith a long needle", { wanted });
  assert.ok(isSameFailure(failure, outcome(1, "error: two", { wanted, printed: wanted })));
  assert.ok(!isSameFailure(failure, outcome(1, "error: one", { wanted })));
});
