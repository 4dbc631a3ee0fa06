import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { generic, opsAfter, outcomeOf } from "../../testing/linalg.ts";
import { MemRefData, ShapedData } from "../kit.ts";
import { dialect } from "./index.ts";

const tensor = (shape, ...elements) => new ShapedData(shape, elements);
const inFunction = (parameters, body) => `func.func @main(${parameters}) {\n${body}\nreturn\n}`;
const M = "tensor<2x2xf32>";

/** `@main` applies one op to its arguments, the last of which is the init. */
function applying(op, types, suffix = ` -> ${types.at(-1)}`) {
  const names = types.map((_, i) => `%arg${i}`);
  return `func.func @main(${names.map((name, i) => `${name}: ${types[i]}`).join(", ")}) -> ${types.at(-1)} {
    %0 = linalg.${op} ins(${names.slice(0, -1).join(", ")} : ${types.slice(0, -1).join(", ")}) outs(${names.at(-1)} : ${types.at(-1)})${suffix}
    return %0 : ${types.at(-1)}
  }`;
}

test("each convolution and pooling has the ranks that its name says", () => {
  const windowed = dialect.ops.map(({ name }) => name.slice(7)).filter((name) => /conv_\dd_|pooling/.test(name));
  assert.equal(windowed.length, 44);
  for (const name of windowed) {
    const [image, filter = image.slice(2)] = name.split("_").filter((part) => /^[ndhwcfgm]*w[ndhwcfgm]*$/.test(part));
    const shaped = (rank) => `tensor<${"1x".repeat(rank)}i32>`;
    const zeroPoints = name.endsWith("_q") ? ["i32", "i32"] : [];
    const output = shaped(image.length + (filter.endsWith("m") ? 1 : 0));
    assertRoundTrips(applying(name, [shaped(image.length), shaped(filter.length), ...zeroPoints, output]));
  }
});

test("the other named ops round-trip, and mean what their generics do", () => {
  const [V, B, Q] = ["tensor<2xf32>", "tensor<2x2x2xf32>", "tensor<2x2x2x2xf32>"];
  const cases = [
    ...["exp", "abs", "ceil", "floor", "negf", "round", "square", "tanh", "erf", "copy"].map((op) => [op, M, M]),
    ...["add", "sub", "mul", "max", "min", "matmul"].map((op) => [op, M, M, M]),
    ["fill", "f32", M],
    ["fill_rng_2d", "f64", "f64", "i32", M],
    ["copy {cast = #linalg.type_fn<cast_unsigned>}", "tensor<2x2xi8>", M],
    ["elementwise kind=#linalg.elementwise_kind<max_signed>", M, M, M],
    ["dot", V, V, "tensor<f32>"],
    ["matvec", M, V, V],
    ["vecmat", V, M, V],
    ["batch_matvec", B, M, M],
    ["batch_vecmat", M, B, M],
    ["batch_matmul", B, B, B],
    ["batch_reduce_matmul", B, B, M],
    ["mmt4d", Q, Q, Q],
    ["quantized_matmul", "tensor<2x2xi8>", "tensor<2x2xi8>", "i32", "i32", "tensor<2x2xi32>"],
  ];
  for (const [op, ...types] of cases) {
    assertRoundTrips(applying(op, types));
    assert.equal(opsAfter("linalg-generalize-named-ops", applying(op, types)), "generic");
  }
});

test("the ops with axes round-trip, with short and long bodies", () => {
  assertRoundTrips(
    inFunction(
      `%arg0: ${M}, %arg1: tensor<2xf32>, %arg2: tensor<1x2x2xf32>`,
      `%mapped = linalg.map { arith.subf } ins(%arg0, %arg0 : ${M}, ${M}) outs(%arg0 : ${M})
      %reduced = linalg.reduce { arith.addf } ins(%arg0 : ${M}) outs(%arg1 : tensor<2xf32>) dimensions = [0]
      %mapped_0 = linalg.map ins(%arg0 : ${M}) outs(%arg0 : ${M})
        (%in: f32, %init: f32) {
          linalg.yield %in : f32
        }
      %transposed = linalg.transpose ins(%arg0 : ${M}) outs(%arg0 : ${M}) permutation = [1, 0]
      %broadcasted = linalg.broadcast ins(%arg1 : tensor<2xf32>) outs(%arg0 : ${M}) dimensions = [1]
      %0 = linalg.softmax dimension(1) ins(%arg0 : ${M}) outs(%arg0 : ${M}) -> ${M}
      %pack = linalg.pack %arg0 outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %arg2 : ${M} -> tensor<1x2x2xf32>
      %unpack = linalg.unpack %pack outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %arg0 : tensor<1x2x2xf32> -> ${M}`,
    ),
  );
});

test("the verifier refuses operands that do not fit", () => {
  const V = "tensor<3xf32>";
  assert.match(errorOf(applying("matmul", [M, M, "tensor<2x3xf32>"])), /operand #2 has shape's dimension #1 to be 2/);
  assert.match(errorOf(applying("matmul", [V, M, M])), /operand #0 rank \(1\)/);
  assert.match(errorOf(applying("matmul", [M, M])), /expects 3 args, got 2/);
  assert.match(errorOf(applying("add", ["memref<2x2xf32>", M, M])), /pure tensor or buffer semantics/);
  assert.match(errorOf(applying("exp", ["tensor<2xi8>", "tensor<2xi8>"])), /unsupported non numeric type/);
  assert.match(errorOf(applying("fill", ["f16", M])), /fill value type \('f16'\)/);
  assert.match(errorOf(applying("conv_1d", [V, V, V])), /greater than or equal to 5, but found 3/);
  assert.match(errorOf(applying("transpose", [M, M], " permutation = [1, 1]")), /permutation is not valid/);
  assert.match(errorOf(applying("broadcast", [V, M], " dimensions = [0]")), /input dim 0 should match init dim 1/);
  const over = (maps, body) => errorOf(inFunction(`%t: ${V}`, `%r = ${generic(maps, `outs(%t : ${V})`, body, V)}`));
  assert.match(over("i, j: i + j", "(%x: f32): linalg.yield %x : f32"), /non-invertible/);
  assert.match(over("i: i", "(%x: f32): linalg.yield"), /number of yield values \(0\)/);
  assert.match(over("i: i", "(%x: f32): %j = linalg.index 1 : index\nlinalg.yield %x : f32"), /lower than the number/);
  const packing = `%p = linalg.pack %t inner_dims_pos = [0] inner_tiles = [2] into %d : ${V} -> ${M}`;
  assert.match(errorOf(inFunction(`%t: ${V}, %d: ${M}`, packing)), /Only full tiles/);
});

test("a product accumulates into its init", () => {
  const [lhs, rhs, init] = [tensor([2, 2], 1, 2, 3, 4), tensor([2, 2], 5, 6, 7, 8), tensor([2, 2], 1, 1, 1, 1)];
  assert.deepEqual(interpretMain(applying("matmul", [M, M, M]), lhs, rhs, init), [tensor([2, 2], 20, 23, 44, 51)]);
});

test("strides and dilations place the window", () => {
  const op = "pooling_nwc_sum {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}";
  const text = applying(op, ["tensor<1x6x1xf32>", "tensor<2xf32>", "tensor<1x2x1xf32>"]);
  const image = tensor([1, 6, 1], 1, 2, 4, 8, 16, 32);
  assert.deepEqual(interpretMain(text, image, tensor([2], 0, 0), tensor([1, 2, 1], 0, 0)), [tensor([1, 2, 1], 9, 36)]);
});

test("a generic writes buffers in place, and knows its indices", () => {
  const body = "(%x: index): %j = linalg.index 1 : index\nlinalg.yield %j : index";
  const buffer = MemRefData.allocate([2, 2]);
  interpretMain(
    inFunction("%m: memref<2x2xindex>", generic("i, j: j, i", "outs(%m : memref<2x2xindex>)", body)),
    buffer,
  );
  assert.deepEqual(buffer.snapshot(), tensor([2, 2], 0n, 0n, 1n, 1n));
});

test("sizes that disagree are undefined behaviour", () => {
  const text = applying("copy", ["tensor<?xf32>", "tensor<?xf32>"]);
  assert.throws(() => interpretMain(text, tensor([2], 1, 2), tensor([1], 0)), { reason: "undefined-behavior" });
});

test("the Winograd transforms add up to a convolution", () => {
  for (const [fmr, m, r] of [
    ["F_2_3", 2, 3],
    ["F_4_3", 4, 3],
    ["F_2_5", 2, 5],
  ]) {
    const [alpha, side] = [m + r - 1, 2 * m + r - 1];
    const [I, F, O] = [`1x${side}x${side}x1`, `1x${r}x${r}x1`, `1x${2 * m}x${2 * m}x1`].map(
      (shape) => `tensor<${shape}xf64>`,
    );
    const [U, T] = [`tensor<${alpha}x${alpha}x1x1xf64>`, `tensor<${alpha}x${alpha}x2x2x1x1xf64>`];
    const multiply = "(%a: f64, %b: f64, %c: f64): %p = arith.mulf %a, %b : f64\nlinalg.yield %p : f64";
    const maps = "a, b, h, w, n, c: a, b, n, c; a, b, h, w, n, c; a, b, h, w, n, c";
    const [direct, fast] =
      outcomeOf(`func.func @main(%i: ${I}, %f: ${F}, %o: ${O}, %u: ${U}, %t: ${T}) -> (${O}, ${O}) {
      %direct = linalg.conv_2d_nhwc_fhwc ins(%i, %f : ${I}, ${F}) outs(%o : ${O}) -> ${O}
      %0 = linalg.winograd_filter_transform fmr(${fmr}) ins(%f : ${F}) outs(%u : ${U}) -> ${U}
      %1 = linalg.winograd_input_transform fmr(${fmr}) ins(%i : ${I}) outs(%t : ${T}) -> ${T}
      %2 = ${generic(maps, `ins(%0, %1 : ${U}, ${T}) outs(%t : ${T})`, multiply, T)}
      %fast = linalg.winograd_output_transform fmr(${fmr}) ins(%2 : ${T}) outs(%o : ${O}) -> ${O}
      return %direct, %fast : ${O}, ${O}
    }`);
    for (const [i, value] of direct.elements.entries()) assert.ok(Math.abs(value - fast.elements[i]) < 1e-9, fmr);
  }
});

test("a pack into another element type is valid, but has no meaning", () => {
  const text = `func.func @main() {
    %x = arith.constant dense<1> : tensor<4xi32>
    %y = tensor.empty() : tensor<2x2xf32>
    %p = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %y : tensor<4xi32> -> tensor<2x2xf32>
    return
  }`;
  assert.throws(() => interpretMain(text), /changes the element type/);
});
