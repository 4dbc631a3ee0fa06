import assert from "node:assert/strict";
import { test } from "node:test";
import { generic, main, namedOp } from "../../testing/linalg.ts";
import { failureOfStep, opsAfterStep, structuredStep as step } from "../../testing/scripts.ts";

const MATMUL = "linalg.matmul";
const GENERIC = "linalg.generic";
const PRODUCT = namedOp("matmul", "3x4 4x5 3x5");

/** Reduces the rows of `%m` by `combiner`, with the index of the column mixed into each element by `mixer`. */
function rowReduction(combiner, mixer = "addi", columns = "6") {
  const [M, V] = [`tensor<2x${columns}xindex>`, "tensor<2xindex>"];
  const body = `(%x: index, %s: index): %j = linalg.index 1 : index
    %one = arith.constant 1 : index
    %odd = arith.ori %j, %one : index
    %y = arith.${mixer} %x, %odd : index
    %t = arith.${combiner} %s, %y : index
    linalg.yield %t : index`;
  return main(`%m: ${M}, %v: ${V}`, `%r = ${generic("i, J: i, J; i", `ins(%m : ${M}) outs(%v : ${V})`, body, V)}`, V);
}

test("generalize and specialize undo each other", () => {
  assert.equal(opsAfterStep(PRODUCT, MATMUL, step("generalize")), "generic");
  const both = `%g = ${step("generalize")}\ntransform.structured.specialize %g : (OP) -> OP`;
  assert.equal(opsAfterStep(PRODUCT, MATMUL, both), "matmul");
  assert.match(failureOfStep(rowReduction("addi"), GENERIC, step("specialize")), /no named op/);
});

test("interchange keeps each index with its loop", () => {
  const swap = step("interchange", "iterator_interchange = [1, 0]");
  assert.equal(opsAfterStep(rowReduction("addi"), GENERIC, swap), "generic");
  assert.match(failureOfStep(PRODUCT, MATMUL, swap), /does not match the number of loops \(3\)/);
});

test("a padded product stays a product", () => {
  const padding = step("pad", "pad_to_multiple_of [2, 3] {padding_dimensions = [0, 2]}", 3);
  assert.equal(opsAfterStep(PRODUCT, MATMUL, padding), "pad pad pad matmul extract_slice materialize_in_destination");
});

test("padding that would change a result is skipped", () => {
  const ones = `{padding_dimensions = [2], padding_values = ["1.0", 1.0 : f32, 0.0 : f32], copy_back_op = "none"}`;
  assert.equal(
    opsAfterStep(PRODUCT, MATMUL, step("pad", `pad_to_multiple_of [3] ${ones}`, 3)),
    "pad pad generic extract_slice",
  );
  const padding = step("pad", `pad_to_multiple_of [4] {padding_dimensions = [1], copy_back_op = "linalg.copy"}`, 3);
  for (const [combiner, mixer] of [
    ["minui", "muli"],
    ["addi", "divui"],
  ])
    assert.equal(opsAfterStep(rowReduction(combiner, mixer), GENERIC, padding), "pad generic extract_slice copy");
});

test("a window is padded as far as the padded loops reach", () => {
  const padding = step("pad", "pad_to_multiple_of [4, 4] {padding_dimensions = [0, 1]}", 3);
  assert.match(opsAfterStep(namedOp("conv_1d", "7 3 5"), "linalg.conv_1d", padding), /^pad pad pad generic/);
});

test("a size is padded to its bound, and must have one", () => {
  const padding = step("pad", "{padding_dimensions = [0]}", 3);
  const tiled = `%tile, %loop = ${step("tile_using_for", "tile_sizes [2]", 2)}\n${padding.replace("%op", "%tile")}`;
  assert.equal(opsAfterStep(PRODUCT, MATMUL, tiled), "for");
  assert.match(failureOfStep(namedOp("matmul", "?x4 4x5 ?x5"), MATMUL, padding), /no static bound/);
  const wrong = step("pad", "{padding_values = [0 : i32]}", 3);
  assert.match(failureOfStep(PRODUCT, MATMUL, wrong), /expects a padding value of type 'f32', got 0 : i32/);
});

test("a dynamic size may be rounded up as it runs", () => {
  const padding = step("pad", "pad_to_multiple_of [4] use_prescribed_tensor_shapes {padding_dimensions = [1]}", 3);
  assert.match(opsAfterStep(rowReduction("muli", "addi", "?"), GENERIC, padding), /^apply pad generic/);
});

test("packing keeps indices, and adds nothing to a reduction", () => {
  assert.match(opsAfterStep(PRODUCT, MATMUL, step("pack", "packed_sizes = [2, 0, 3]")), /pack generic unpack$/);
  for (const text of [rowReduction("minui", "muli"), rowReduction("addi", "divui", "?"), rowReduction("muli")])
    assert.equal(opsAfterStep(text, GENERIC, step("pack", "packed_sizes = [0, 4]")).split(" ").at(-1), "generic");
  const window = failureOfStep(namedOp("conv_1d", "7 3 5"), "linalg.conv_1d", step("pack", "packed_sizes = [2, 0]"));
  assert.match(window, /loop 0 is not one whole index/);
});

test("a packed operand is transposed together with its unpack", () => {
  for (const operand of [1, 2]) {
    const steps = `%packed = ${step("pack", "packed_sizes = [2, 3, 2]")}
      %pack = transform.get_producer_of_operand %packed[${operand}] : (OP) -> OP
      transform.structured.pack_transpose %pack with_compute_op(%packed) outer_perm = [1, 0] inner_perm = [1, 0]
        : (OP, OP) -> (OP, OP, OP)`;
    assert.match(opsAfterStep(namedOp("matmul", "?x4 4x5 ?x5"), MATMUL, steps), /pack generic unpack$/);
  }
});

for (const [layout, from, to, packed, unpacked] of [
  [
    "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 3]",
    "4x5",
    "3x2x2x3",
    "pad expand_shape transpose",
    "copy",
  ],
  ["inner_dims_pos = [0] inner_tiles = [2]", "?x?", "2x3x2", "apply pad expand_shape transpose", "copy"],
  ["inner_dims_pos = [0, 1] inner_tiles = [4, 4]", "3x2", "1x1x4x4", "pad insert_slice", "extract_slice"],
])
  test(`a pack and an unpack of ${from} are lowered`, () => {
    const [A, B] = [`tensor<${from}xf32>`, `tensor<${to}xf32>`];
    const parameters = `%a: ${A}, %b: ${B}, %v: f32`;
    const pack = main(parameters, `%r = linalg.pack %a padding_value(%v : f32) ${layout} into %b : ${A} -> ${B}`, B);
    assert.equal(opsAfterStep(pack, "linalg.pack", step("lower_pack", "", 3)), packed);
    const unpack = main(parameters, `%r = linalg.unpack %b ${layout} into %a : ${B} -> ${A}`, A);
    assert.equal(
      opsAfterStep(unpack, "linalg.unpack", step("lower_unpack", "", 4))
        .split(" ")
        .at(-1),
      unpacked,
    );
  });

for (const options of ["", ", inner_parallel", ", use_scaling_algorithm, use_alloc"])
  test(`a reduction is split${options}`, () => {
    for (const dimension of [0, 1]) {
      const split = step("split_reduction", `{split_factor = 2, insert_split_dimension = ${dimension}${options}}`, 4);
      assert.match(opsAfterStep(rowReduction("maxsi"), GENERIC, split), /fill generic generic$/);
      assert.match(opsAfterStep(namedOp("matmul", "?x4 4x5 ?x5"), MATMUL, split), /fill generic generic$/);
      assert.match(failureOfStep(rowReduction("subi"), GENERIC, split), /Cannot match the reduction pattern/);
    }
  });

for (const options of [
  "",
  "use_full_tiles_by_default",
  "operands_to_promote = [0], use_full_tiles_by_default",
  "use_original_subview_size, use_alloca",
])
  test(`partial tiles are promoted with {${options}}`, () => {
    const steps = `%tile, %loops:2 = ${step("tile_using_for", "tile_sizes [2, 0, 3]", 3)}
      transform.structured.promote %tile {${options}} : (OP) -> OP`;
    assert.equal(opsAfterStep(namedOp("matmul", "3x4 4x2 3x2", "memref"), MATMUL, steps), "for");
  });

const WINDOW = "{strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}";

for (const [name, shapes, last] of [
  ["conv_2d_nhwc_hwcf", "2x4x5x2 2x2x2x3 2x2x3x3", "generic expand_shape"],
  ["conv_2d_nhwc_fhwc", "1x4x5x2 3x2x2x2 1x2x3x3", "generic expand_shape"],
  ["conv_2d_nchw_fchw", "2x2x4x5 3x2x2x2 2x3x2x3", "generic expand_shape"],
  ["depthwise_conv_2d_nhwc_hwc", "1x4x5x2 2x2x2 1x2x3x2", "batch_matvec expand_shape empty generic"],
  ["depthwise_conv_2d_nhwc_hwc", "2x4x5x2 2x2x2 2x2x3x2", "batch_matvec expand_shape empty generic"],
])
  test(`${name} on ${shapes} becomes a product`, () => {
    const ops = opsAfterStep(
      namedOp(`${name} ${WINDOW}`, shapes),
      `linalg.${name}`,
      step("convert_conv2d_to_img2col", "", 2),
    );
    assert.ok(ops.endsWith(last), ops);
  });

test("an image and a filter of different types keep their places in the product", () => {
  const program = namedOp(`conv_2d_nchw_fchw ${WINDOW}`, "2x2x4x5 3x2x2x2 2x3x2x3", "tensor", "i32");
  const mixed = program.replaceAll("2x2x4x5xi32", "2x2x4x5xi8");
  assert.match(
    opsAfterStep(mixed, "linalg.conv_2d_nchw_fchw", step("convert_conv2d_to_img2col", "", 2)),
    /expand_shape$/,
  );
});

for (const [name, shapes, narrow] of [
  [`conv_2d_nhwc_hwcf ${WINDOW}`, "1x2x5x2 1x2x2x3 1x1x3x3", "conv_1d_nwc_wcf"],
  [`pooling_nchw_max ${WINDOW}`, "1x?x4x1 2x1 1x?x2x1", "pooling_ncw_max"],
  ["conv_2d", "1x4 1x2 1x3", "conv_1d"],
])
  test(`an axis of one is dropped for ${narrow}`, () => {
    const ops = opsAfterStep(namedOp(name, shapes), `linalg.${name.split(" ")[0]}`, step("decompose"));
    assert.equal(ops, `extract_slice extract_slice extract_slice ${narrow} insert_slice`);
  });

const patterns = (name) => `transform.apply_patterns to %op { transform.apply_patterns.${name} } : OP`;

test("an input is computed in the init that is overwritten", () => {
  const V = "tensor<3xf32>";
  const body = "(%x: f32, %y: f32, %s: f32): %t = arith.mulf %x, %y : f32\nlinalg.yield %t : f32";
  const ops = `%e = tensor.empty() : ${V}
    %f = linalg.fill ins(%v : f32) outs(%e : ${V}) -> ${V}
    %r = ${generic("i: i; i; i", `ins(%a, %f : ${V}, ${V}) outs(%b : ${V})`, body, V)}`;
  const steps = `transform.structured.eliminate_empty_tensors %op : OP\n${patterns("linalg.erase_unnecessary_inputs")}`;
  for (const parameters of [`%v: f32, %a: ${V}, %b: ${V}`, `%v: f32, %b: ${V}`]) {
    const text = main(parameters, parameters.includes("%a") ? ops : ops.replace("%a", "%b"), V);
    assert.equal(opsAfterStep(text, "func.func", steps), "fill generic");
  }
  const twice = main(
    `%a: ${V}`,
    `%r = ${generic("i: i; i; i", `ins(%a, %a : ${V}, ${V}) outs(%a : ${V})`, body, V)}`,
    V,
  );
  assert.equal(opsAfterStep(twice, "func.func", patterns("linalg.erase_unnecessary_inputs")), "generic");
});

test("ops that make a tensor get a destination", () => {
  const V = "tensor<2xindex>";
  const body = "{ ^bb0(%i: index): tensor.yield %i : index }";
  const after = (name, rest) =>
    opsAfterStep(
      main(`%v: index, %t: tensor<1xindex>`, `%r = tensor.${name} ${rest}`, V),
      `tensor.${name}`,
      step("rewrite_in_destination_passing_style"),
    );
  assert.equal(after("from_elements", `%v, %v : ${V}`), "empty insert insert");
  assert.equal(after("generate", `${body} : ${V}`), "empty generic");
  assert.equal(after("pad", `%t low[1] high[0] ${body} : tensor<1xindex> to ${V}`), "empty generic insert_slice");
});

test("a concatenation becomes insertions, or is empty if its parts are", () => {
  const [A, B, C] = ["tensor<2x?xf32>", "tensor<?x1xf32>", "tensor<?x4xf32>"];
  const concat = `%r = tensor.concat dim(1) %a, %b : (${A}, ${B}) -> ${C}`;
  const text = main(`%a: ${A}, %b: ${B}`, concat.replaceAll("x4x", "x3x"), C.replace("x4x", "x3x"));
  assert.equal(
    opsAfterStep(text, "func.func", patterns("tensor.decompose_concat"), 2),
    "apply empty insert_slice insert_slice cast",
  );
  const empties = `%n = arith.constant 3 : index\n%m = arith.constant 2 : index\n%a = tensor.empty(%n) : ${A}\n%b = tensor.empty(%m) : ${B}`;
  assert.doesNotMatch(
    opsAfterStep(main("", `${empties}\n${concat}`, C), "func.func", patterns("tensor.fold_tensor_empty")),
    /concat/,
  );
});

test("a slice of an empty tensor verifies, though no static offset lies in it", () => {
  const T = "tensor<1x0xi8>";
  const fill = generic("i, j: i, j", `outs(%t : ${T})`, "(%old: i8): linalg.yield %x : i8", T);
  const dropUnits =
    "transform.apply_patterns to %op { transform.apply_patterns.linalg.fold_unit_extent_dims_via_slices } : OP";
  assert.equal(opsAfterStep(main(`%t: ${T}, %x: i8`, `%r = ${fill}`, T), "func.func", dropUnits), "");
});
