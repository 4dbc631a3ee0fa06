import assert from "node:assert/strict";
import { test } from "node:test";
import { generic, main, namedOp, opsOfEquivalent } from "../../../testing/linalg.ts";
import { optimized } from "../../../testing/on-demand.ts";

const after = (pipeline, text) => opsOfEquivalent(text, optimized(text, pipeline));

test("an elementwise op on tensors becomes a generic", () => {
  const body = `%less = arith.cmpf olt, %a, %b : tensor<?x2xf32>
    %r = arith.select %less, %a, %b : tensor<?x2xi1>, tensor<?x2xf32>`;
  const text = main("%a: tensor<?x2xf32>, %b: tensor<?x2xf32>", body, "tensor<?x2xf32>");
  assert.equal(after("convert-elementwise-to-linalg", text), "empty generic generic");
});

test("one condition that chooses between tensors of unknown sizes stays a select", () => {
  const body = "%r = arith.select %p, %a, %b : tensor<?xf32>";
  const text = main("%p: i1, %a: tensor<?xf32>, %b: tensor<?xf32>", body, "tensor<?xf32>");
  assert.doesNotMatch(optimized(text, "convert-elementwise-to-linalg"), /generic/);
});

test("a pad becomes a background and an insertion, also if it takes elements away", () => {
  const pad = (low, yielded, type) =>
    main(
      "%t: tensor<?xindex>, %v: index",
      `%r = tensor.pad %t low[${low}] high[2] { ^bb0(%i: index): tensor.yield ${yielded} : index } : tensor<?xindex> to ${type}`,
      type,
    );
  assert.equal(after("convert-tensor-to-linalg", pad(1, "%v", "tensor<6xindex>")), "empty fill insert_slice");
  assert.equal(after("convert-tensor-to-linalg", pad(1, "%i", "tensor<?xindex>")), "addi addi generate insert_slice");
  for (const low of [-1, "%v"])
    assert.match(after("convert-tensor-to-linalg", pad(low, "%v", "tensor<?xindex>")), /extract_slice insert_slice$/);
});

test("structured ops on buffers become affine or parallel loops", () => {
  const product = namedOp("matmul", "?x2 2x? ?x?", "memref");
  assert.equal(after("convert-linalg-to-affine-loops", product), "for");
  assert.equal(optimized(product, "convert-linalg-to-affine-loops").match(/affine\.for/g).length, 3);
  assert.equal(after("convert-linalg-to-parallel-loops", product), "parallel");
  assert.match(optimized(product, "convert-linalg-to-parallel-loops"), /scf\.parallel \(%\w+, %\w+\).*\n *scf\.for/);
});

for (const [name, shapes] of [
  ["copy", "2x3 2x3"],
  ["exp", "2 2"],
  ["sub", "? ? ?"],
  ["matmul", "2x3 3x4 2x4"],
  ["batch_matmul", "2x1x3 2x3x2 2x1x2"],
  ["conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}", "1x5x2 3x2x2 1x2x2"],
  ["pooling_nhwc_max", "1x3x3x2 2x2 1x2x2x2"],
])
  test(`a generalized ${name} is recognised`, () => {
    const text = namedOp(name, shapes);
    assert.equal(after("linalg-morph-ops{named-to-generic}", text), "generic");
    assert.equal(after("linalg-generalize-named-ops,linalg-specialize-generic-ops", text), name.split(" ")[0]);
  });

test("a generic that only looks like a product stays", () => {
  const body =
    "(%x: f32, %y: f32, %s: f32): %p = arith.mulf %x, %x : f32\n%t = arith.addf %s, %p : f32\nlinalg.yield %t : f32";
  const M = "tensor<2x2xf32>";
  const op = generic("i, j, K: i, K; K, j; i, j", `ins(%a, %b : ${M}, ${M}) outs(%a : ${M})`, body, M);
  assert.equal(after("linalg-specialize-generic-ops", main(`%a: ${M}, %b: ${M}`, `%r = ${op}`, M)), "generic");
});

test("transposed and broadcast inputs become ops of their own", () => {
  const [A, B] = ["tensor<4x2xf32>", "tensor<2x3x4xf32>"];
  const body = "(%x: f32, %y: f32, %s: f32): %p = arith.mulf %x, %y : f32\nlinalg.yield %p : f32";
  const op = generic("i, j, k: k, i; i, j, k; i, j, k", `ins(%a, %b : ${A}, ${B}) outs(%b : ${B})`, body, B);
  const text = main(`%a: ${A}, %b: ${B}`, `%r = ${op}`, B);
  assert.equal(after("linalg-specialize-generic-ops", text), "empty transpose empty broadcast mul");
});

test("a named op becomes one of its category", () => {
  assert.equal(after("linalg-morph-ops{named-to-category}", namedOp("add", "2 2 2")), "elementwise");
});

test("a convolution widens real and narrow factors to its complex result", () => {
  const text = namedOp("conv_1d", "4 2 3", "tensor", "complex<f32>")
    .replaceAll("4xcomplex<f32>", "4xcomplex<f16>")
    .replaceAll("2xcomplex<f32>", "2xf32");
  const ops = optimized(text, "linalg-morph-ops{named-to-generic}").match(/(complex|arith)\.\w+/g);
  assert.equal(ops.map((name) => name.split(".")[1]).join(" "), "constant re im extf extf create create mul add");
});
