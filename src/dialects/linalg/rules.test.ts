import assert from "node:assert/strict";
import { test } from "node:test";
import { optimized } from "../../testing/ir.ts";
import { generic, opsAfter } from "../../testing/linalg.ts";

const [V, M, D, B] = ["tensor<3xf32>", "tensor<3x3xf32>", "tensor<?x?xf32>", "tensor<3x3x3xf32>"];
const PARAMETERS = `%s: f32, %t: f32, %v: ${V}, %m: ${M}, %n: ${M}, %d: ${D}, %b: ${B}`;
const main = (body, type, more = "") =>
  `func.func @main(${PARAMETERS}${more}) -> ${type} {\n${body}\nreturn %r : ${type}\n}`;
const left = (body, type = M, more = "") => opsAfter("canonicalize", main(body, type, more));
const fill = (name, init, type, value = "%s") =>
  `${name} = linalg.fill ins(${value} : f32) outs(${init} : ${type}) -> ${type}\n`;
const copy = (input, init, from = M, to = from) =>
  `%r = linalg.copy ins(${input} : ${from}) outs(${init} : ${to}) -> ${to}`;
const transpose = (name, input, init, type, order) =>
  `${name} = linalg.transpose ins(${input} : ${type}) outs(${init} : ${type}) permutation = [${order}]\n`;
const broadcast = (name, input, from, init, to, axes) =>
  `${name} = linalg.broadcast ins(${input} : ${from}) outs(${init} : ${to}) dimensions = [${axes}]\n`;
const PASS_ON = "(%x: f32, %y: f32): linalg.yield %x : f32";

test("a copy of everything disappears, and a copy of the diagonal does not", () => {
  assert.equal(left(`%r = ${generic("i, j: j, i; j, i", `ins(%m : ${M}) outs(%n : ${M})`, PASS_ON, M)}`), "");
  assert.equal(left(`%r = ${generic("i: i, i; i, i", `ins(%m : ${M}) outs(%n : ${M})`, PASS_ON, M)}`), "generic");
  assert.equal(left(copy("%m", "%m")), "");
});

test("transposes and broadcasts merge", () => {
  assert.equal(
    left(transpose("%0", "%b", "%b", B, [1, 2, 0]) + transpose("%r", "%0", "%b", B, [1, 0, 2]), B),
    "transpose",
  );
  assert.equal(left(transpose("%0", "%m", "%n", M, [1, 0]) + transpose("%r", "%0", "%n", M, [1, 0])), "");
  assert.equal(left(broadcast("%0", "%v", V, "%m", M, 1) + broadcast("%r", "%0", M, "%b", B, 0), B), "broadcast");
  const widened = broadcast("%0", "%m", M, "%b", B, 1) + transpose("%r", "%0", "%b", B, [2, 0, 1]);
  assert.equal(left(widened, B), "empty transpose broadcast");
});

test("static sizes spread through casts and loops", () => {
  const hidden = `%0 = tensor.cast %m : ${M} to ${D}\n`;
  assert.equal(left(hidden + transpose("%r", "%0", "%d", D, [1, 0]), D), "cast transpose cast");
  assert.equal(left(`${fill("%0", "%d", D)}%r = tensor.cast %0 : ${D} to ${M}`), "cast fill");
  assert.equal(left(copy("%d", "%m", D, M)), "cast copy");
});

test("sizes that disagree stay out of the types", () => {
  const text = main(
    `%0 = tensor.cast %w : tensor<4x4xf32> to ${D}\n${copy("%0", "%m", D, M)}`,
    M,
    ", %w: tensor<4x4xf32>",
  );
  assert.match(optimized(text, "canonicalize"), /linalg.copy/);
});

test("ops on buffers drop casts, and vanish with an empty buffer", () => {
  const onBuffer = (type, body) =>
    opsAfter("canonicalize", `func.func @main(%m: ${type}, %s: f32) {\n${body}\nreturn\n}`);
  const throughCast =
    "%0 = memref.cast %m : memref<2xf32> to memref<?xf32>\nlinalg.fill ins(%s : f32) outs(%0 : memref<?xf32>)";
  assert.equal(onBuffer("memref<2xf32>", throughCast), "fill");
  assert.equal(onBuffer("memref<0xf32>", "linalg.fill ins(%s : f32) outs(%m : memref<0xf32>)"), "");
});

test("a fill moves past the ops that only move its elements", () => {
  const filled = fill("%0", "%m", M);
  assert.equal(
    left(`${filled}%r = tensor.collapse_shape %0 [[0, 1]] : ${M} into tensor<9xf32>`, "tensor<9xf32>"),
    "collapse_shape fill",
  );
  assert.equal(left(`${filled}%i = arith.constant 1 : index\n%r = tensor.extract %0[%i, %i] : ${M}`, "f32"), "");
  assert.equal(left(filled + copy("%0", "%n")), "fill");
  assert.equal(left(filled + copy("%n", "%0")), "copy");
  assert.equal(left(filled + transpose("%r", "%0", "%n", M, [1, 0])), "fill");
  const joined = `%r = tensor.concat dim(0) %0, %1 : (${M}, ${M}) -> tensor<6x3xf32>`;
  assert.equal(left(filled + fill("%1", "%n", M) + joined, "tensor<6x3xf32>"), "concat fill");
  assert.equal(left(filled + fill("%1", "%n", M, "%t") + joined, "tensor<6x3xf32>"), "fill fill concat");
});

test("a copy that converts does not become a fill", () => {
  const H = "tensor<3x3xf16>";
  assert.equal(left(fill("%0", "%m", M) + copy("%0", "%h", M, H), H, `, %h: ${H}`), "fill copy");
});

test("padding merges with a fill of the same value, whatever the stride", () => {
  const [P, L] = ["tensor<5xf32>", "tensor<12xf32>"];
  const pad = (name, source, value) => `${name} = tensor.pad ${source} low[2] high[0] {
    ^bb0(%i: index): tensor.yield ${value} : f32 } : ${V} to ${P}\n`;
  assert.equal(left(fill("%0", "%v", V) + pad("%r", "%0", "%s"), P), "empty fill");
  assert.equal(left(fill("%0", "%v", V) + pad("%r", "%0", "%t"), P), "fill pad");
  const inserted = `%r = tensor.insert_slice %1 into %0[1] [5] [2] : ${P} into ${L}`;
  assert.equal(left(fill("%0", "%l", L) + pad("%1", "%v", "%s") + inserted, L, `, %l: ${L}`), "fill insert_slice");
});

test("an unpack cancels a pack of a dynamic size only if it keeps the last tile whole", () => {
  const [F, P] = ["tensor<?xf32>", "tensor<1x3xf32>"];
  const into = (dest) => `%c0 = arith.constant 0 : index
    %size = tensor.dim %f, %c0 : ${F}
    %same = tensor.empty(%size) : ${F}
    %0 = linalg.pack %f inner_dims_pos = [0] inner_tiles = [3] into %p : ${F} -> ${P}
    %r = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [3] into ${dest} : ${P} -> ${F}`;
  const more = `, %f: ${F}, %other: ${F}, %p: ${P}`;
  assert.equal(left(into("%same"), F, more), "");
  assert.equal(left(into("%other"), F, more), "pack unpack");
});

test("pack and unpack cancel and simplify", () => {
  const [F, P] = ["tensor<6xf32>", "tensor<3x2xf32>"];
  const more = `, %f: ${F}, %p: ${P}`;
  const LAYOUT = "inner_dims_pos = [0] inner_tiles = [2]";
  const pack = (name, source, padding = "", from = F) =>
    `${name} = linalg.pack ${source} ${padding} ${LAYOUT} into %p : ${from} -> ${P}\n`;
  const unpack = (name, source, dest = "%f") =>
    `${name} = linalg.unpack ${source} ${LAYOUT} into ${dest} : ${P} -> ${F}\n`;
  assert.equal(left(pack("%0", "%f", "padding_value(%s : f32)") + unpack("%r", "%0"), F, more), "");
  assert.equal(left(unpack("%0", "%p") + pack("%r", "%0"), P, more), "");
  assert.equal(left(fill("%0", "%f", F) + pack("%r", "%0"), P, more), "fill");
  assert.equal(left(fill("%0", "%f", F) + unpack("%r", "%p", "%0"), F, more), "unpack");
  const sliced = (size) =>
    left(
      `${unpack("%0", "%p")}%r = tensor.extract_slice %0[0] [${size}] [1] : ${F} to tensor<${size}xf32>`,
      `tensor<${size}xf32>`,
      more,
    );
  assert.equal(sliced(5), "extract_slice unpack");
  assert.equal(sliced(4), "unpack extract_slice");
  const splat = (type) => `%0 = arith.constant dense<1.0> : ${type}\n`;
  assert.equal(left(splat(F) + pack("%r", "%0"), P, more), "");
  assert.equal(
    left(splat("tensor<5xf32>") + pack("%r", "%0", "padding_value(%s : f32)", "tensor<5xf32>"), P, more),
    "pack",
  );
});

test("a padded fill keeps its type when a padding turns out to be constant", () => {
  const text = `func.func @f(%x: f32, %t: tensor<2x2x?xf32>) -> tensor<5x?x?xf32> {
    %f = linalg.fill ins(%x : f32) outs(%t : tensor<2x2x?xf32>) -> tensor<2x2x?xf32>
    %c0 = arith.constant 0 : index
    %p = tensor.pad %f low[2, 0, 0] high[1, %c0, %c0] {
    ^bb0(%i: index, %j: index, %k: index):
      tensor.yield %x : f32
    } : tensor<2x2x?xf32> to tensor<5x?x?xf32>
    return %p : tensor<5x?x?xf32>
  }`;
  assert.doesNotMatch(optimized(text, "canonicalize"), /tensor\.pad/);
});
