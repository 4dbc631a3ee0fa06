import assert from "node:assert/strict";
import { test } from "node:test";
import { generic, main, namedOp, opsOfEquivalent, outcomeOf } from "../../../testing/linalg.ts";
import { failureOfStep, matching, opsAfterStep, structuredStep, transformed } from "../../../testing/scripts.ts";

const vectorize = (options = "") => `transform.structured.vectorize %op ${options} : OP`;
const vectorizeAll = (text, options = "") =>
  opsAfterStep(text, "func.func", structuredStep("vectorize_children_and_apply_patterns", `{${options}}`));

test("a product becomes a reduction, or a contraction", () => {
  const text = namedOp("matmul", "2x3 3x4 2x4");
  assert.match(opsAfterStep(text, "linalg.matmul", vectorize()), /mulf multi_reduction transfer_write$/);
  assert.match(
    opsAfterStep(text, "linalg.matmul", vectorize("{create_named_contraction}")),
    /contract transfer_write$/,
  );
  assert.equal(vectorizeAll(text), "transfer_read transfer_read transfer_read contract transfer_write");
});

test("a contraction may widen its own factors", () => {
  const text = namedOp("matmul", "2x3 3x4 2x4").replaceAll(/(2x3|3x4)xf32/g, "$1xf16");
  assert.match(vectorizeAll(text), /extf/);
  assert.doesNotMatch(vectorizeAll(text, "fold_type_extensions_into_contract"), /extf/);
});

test("dynamic sizes need vector sizes, and are masked", () => {
  const text = namedOp("matmul", "?x? ?x2 ?x2", "memref");
  assert.match(failureOfStep(text, "linalg.matmul", vectorize()), /dynamic sizes need vector sizes/);
  assert.match(
    failureOfStep(text, "linalg.matmul", vectorize("vector_sizes [4, 1, 4]")),
    /1 is less than the static size 2/,
  );
  const checked = transformed(text, `${matching("op", "linalg.matmul")}\n${vectorize("vector_sizes [8, 2, 8]")}`);
  assert.deepEqual(outcomeOf(checked, 7), outcomeOf(text, 7));
  assert.throws(() => outcomeOf(checked, 9), /does not suit the vector size/);
});

test("a tile is proved to fit its vector", () => {
  for (const sizes of ["[2, 2, 2]", "[2, [2], 2]"]) {
    const steps = `${matching("all", "linalg.matmul")}
      %op, %loops:3 = transform.structured.tile_using_for %all tile_sizes ${sizes} : (OP) -> (OP, OP, OP, OP)
      ${vectorize(`vector_sizes ${sizes}`)}`;
    const text = namedOp("matmul", "?x? ?x? ?x?");
    const vectorized = transformed(text, steps);
    assert.doesNotMatch(vectorized, /assert|matmul/);
    opsOfEquivalent(text, vectorized);
  }
});

test("lanes that are masked off divide by nothing", () => {
  const V = "tensor<?xindex>";
  const body = `(%x: index, %s: index): %one = arith.constant 1 : index
    %odd = arith.ori %x, %one : index
    %q = arith.divui %s, %odd : index
    linalg.yield %q : index`;
  const text = main(`%a: ${V}, %b: ${V}`, `%r = ${generic("i: i; i", `ins(%a : ${V}) outs(%b : ${V})`, body, V)}`, V);
  assert.match(opsAfterStep(text, "linalg.generic", vectorize("vector_sizes [8]")), /select divui/);
});

test("an extraction becomes an element, a row or a gather", () => {
  const M = "tensor<3x3xf32>";
  const after = (indices) => {
    const body = `(%s: f32): %i = linalg.index 0 : index\n%j = linalg.index 1 : index\n%one = arith.constant 1 : index
      %x = tensor.extract %t[${indices}] : ${M}\nlinalg.yield %x : f32`;
    const text = main(`%t: ${M}, %m: ${M}`, `%r = ${generic("i, j: i, j", `outs(%m : ${M})`, body, M)}`, M);
    return vectorizeAll(text, "vectorize_nd_extract");
  };
  assert.equal(after("%one, %one"), "extract broadcast transfer_write");
  assert.match(after("%one, %j"), /transfer_read broadcast transfer_write$/);
  assert.match(after("%j, %i"), /gather/);
});

const WINDOW = "{strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}";

for (const [name, shapes, op, options] of [
  ["conv_1d", "5 3 3", "outerproduct"],
  [`conv_1d_nwc_wcf ${WINDOW}`, "1x5x2 2x2x3 1x2x3", "contract"],
  ["conv_1d_ncw_fcw", "2x2x4 3x2x2 2x3x3", "contract"],
  [`depthwise_conv_1d_nwc_wc ${WINDOW}`, "1x5x2 2x2 1x2x2", "fma"],
  ["depthwise_conv_1d_nwc_wc", "1x4x2 2x2 1x3x2", "shuffle", "flatten_1d_depthwise_conv"],
  [`pooling_nwc_max ${WINDOW}`, "1x5x2 2 1x2x2", "maximumf"],
])
  test(`${name.split(" ")[0]} is unrolled into ${op}`, () => {
    assert.ok(vectorizeAll(namedOp(name, shapes), options).includes(op));
  });

test("a pack, an unpack, an insertion and a copy only move lanes", () => {
  const [A, B] = ["tensor<3x4xf32>", "tensor<2x2x2x2xf32>"];
  const layout = "outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2]";
  const body = `%p = linalg.pack %a padding_value(%v : f32) ${layout} into %b : ${A} -> ${B}
    %q = tensor.insert_slice %row into %p[0, 1, 0, 0] [1, 1, 2, 1] [1, 1, 1, 1] : tensor<2xf32> into ${B}
    %r = linalg.unpack %q ${layout} into %a : ${B} -> ${A}
    memref.copy %m, %n : memref<2xf32> to memref<2xf32>`;
  const text = main(`%a: ${A}, %b: ${B}, %v: f32, %row: tensor<2xf32>, %m: memref<2xf32>, %n: memref<2xf32>`, body, A);
  assert.doesNotMatch(vectorizeAll(text), /pack|insert_slice|copy/);
});

const [SHORT, FULL] = ["tensor<?xf32>", "tensor<4xf32>"];
const padded = (rest, type) =>
  main(
    `%t: ${SHORT}, %v: f32, %u: tensor<6xf32>`,
    `%c0 = arith.constant 0 : index
    %n = tensor.dim %t, %c0 : ${SHORT}
    %high = affine.apply affine_map<()[n] -> (4 - n)>()[%n]
    %p = tensor.pad %t low[0] high[%high] { ^bb0(%i: index): tensor.yield %v : f32 } : ${SHORT} to ${FULL}
    ${rest}`,
    type,
  );

test("transfers take over the pads next to them", () => {
  const after = (rest, type) => vectorizeAll(padded(rest, type), "vectorize_padding");
  const square = `%s = linalg.square ins(%p : ${FULL}) outs(%p : ${FULL}) -> ${FULL}`;
  const trim = `%r = tensor.extract_slice %s[0] [%n] [1] : ${FULL} to ${SHORT}`;
  assert.equal(after(`${square}\n${trim}`, SHORT), "transfer_read mulf transfer_write");
  const insertion = `%r = tensor.insert_slice %p into %u[1] [4] [1] : ${FULL} into tensor<6xf32>`;
  assert.equal(after(insertion, "tensor<6xf32>"), "transfer_read transfer_write");
});

test("a pad of a source of bounded size becomes a read", () => {
  const body = `%size = affine.min affine_map<()[n] -> (n mod 4, 3)>()[%n]
    %t = tensor.extract_slice %u[0] [%size] [1] : ${FULL} to ${SHORT}
    %high = affine.apply affine_map<()[n] -> (3 - n)>()[%size]
    %r = tensor.pad %t low[1] high[%high] { ^bb0(%i: index): tensor.yield %v : f32 } : ${SHORT} to ${FULL}`;
  const text = main(`%n: index, %u: ${FULL}, %v: f32`, body, FULL);
  assert.match(vectorizeAll(text, "vectorize_padding"), /transfer_read transfer_write$/);
});

test("a pad becomes a masked read", () => {
  const text = padded(`%r = tensor.cast %p : ${FULL} to ${FULL}`, FULL);
  assert.match(
    opsAfterStep(text, "tensor.pad", vectorize("vector_sizes [4]")),
    /create_mask mask empty transfer_write/,
  );
});

test("an op that reads what it writes is left alone", () => {
  const M = "memref<2x2xf32>";
  assert.equal(vectorizeAll(main(`%m: ${M}`, `linalg.matmul ins(%m, %m : ${M}, ${M}) outs(%m : ${M})`)), "matmul");
});

test("an affine.apply may be what a reduction adds", () => {
  const body = `(%x: index, %total: index):
    %k = linalg.index 1 : index
    %term = affine.apply affine_map<(k) -> (k * 3 + 1)>(%k)
    %sum = arith.addi %term, %total : index
    linalg.yield %sum : index`;
  const op = generic(
    "i, K: i, K; i",
    "ins(%a : tensor<2x3xindex>) outs(%b : tensor<2xindex>)",
    body,
    "tensor<2xindex>",
  );
  const text = main("%a: tensor<2x3xindex>, %b: tensor<2xindex>", `%r = ${op}`, "tensor<2xindex>");
  assert.match(opsAfterStep(text, "linalg.generic", vectorize()), /multi_reduction/);
});
