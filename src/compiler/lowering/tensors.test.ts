import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, mainOf, textAfter } from "../../testing/compiled.ts";

const map = (text) => `affine_map<${text}>`;
const generic = (maps, loops) =>
  `linalg.generic {indexing_maps = [${maps.map(map)}], iterator_types = [${loops.map((kind) => `"${kind}"`)}]}`;
const EACH = generic(["(i) -> (i)", "(i) -> (i)"], ["parallel"]);

test("an init that overlapping windows write", async () => {
  const text = mainOf(
    "%a: tensor<?x3xf32>, %b: tensor<?xf32>",
    "tensor<?xf32>",
    `
    %r = ${generic(["(i, j) -> (i, j)", "(i, j) -> (i + j)"], ["reduction", "reduction"])} ins(%a : tensor<?x3xf32>) outs(%b : tensor<?xf32>) {
    ^bb0(%x: f32, %s: f32):
      %t = arith.addf %x, %s : f32
      linalg.yield %t : f32
    } -> tensor<?xf32>`,
  );
  await assertCompiles(text, [
    [4, 6],
    [0, 2],
  ]);
  await assertFails(text, [4, 5], /out of range/);
});

test("inits over different loops that read each other", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<5xi32>, %b: tensor<i32>",
      "tensor<5xi32>",
      `
    %r, %total = ${generic(["(i) -> (i)", "(i) -> ()"], ["reduction"])} outs(%a, %b : tensor<5xi32>, tensor<i32>) {
    ^bb0(%x: i32, %s: i32):
      %t = arith.addi %x, %s : i32
      linalg.yield %t, %t : i32, i32
    } -> (tensor<5xi32>, tensor<i32>)`,
    ),
  ));

test("a branch in a body stays one only if it guards something", async () => {
  const branching = (op) =>
    mainOf(
      "%a: tensor<40xi32>",
      "tensor<40xi32>",
      `
    %zero = arith.constant 0 : i32
    %seven = arith.constant 7 : i32
    %r = ${EACH} ins(%a : tensor<40xi32>) outs(%a : tensor<40xi32>) {
    ^bb0(%x: i32, %unused: i32):
      %c = arith.cmpi ne, %x, %zero : i32
      %y = scf.if %c -> i32 {
        %q = ${op} %seven, %x : i32
        scf.yield %q : i32
      } else {
        scf.yield %zero : i32
      }
      linalg.yield %y : i32
    } -> tensor<40xi32>`,
    );
  for (const op of ["arith.muli", "arith.divsi"]) await assertCompiles(branching(op));
  assert.doesNotMatch(textAfter(branching("arith.muli"), "input"), /scf\./);
});

test("generate and pad with loops in their bodies", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<?xindex>",
      "tensor<?xindex>",
      `
    %one = index.constant 1
    %g = tensor.generate {
    ^bb0(%i: index):
      %s = scf.for %k = %one to %i step %one iter_args(%t = %one) -> index {
        %u = index.mul %t, %k
        scf.yield %u : index
      }
      tensor.yield %s : index
    } : tensor<6xindex>
    %r = tensor.pad %a low[2] high[0] {
    ^bb0(%i: index):
      %s = scf.for %k = %one to %i step %one iter_args(%t = %i) -> index {
        scf.yield %k : index
      }
      %j = index.add %s, %one
      %v = tensor.extract %g[%j] : tensor<6xindex>
      tensor.yield %v : index
    } : tensor<?xindex> to tensor<?xindex>`,
    ),
    [[9]],
  ));

test("elementwise ops on whole tensors", async () => {
  const text = mainOf(
    "%a: tensor<?x3xi32>, %b: tensor<?x3xi32>, %c: i1",
    "tensor<?x3xf32>",
    `
    %low, %high = arith.mulsi_extended %a, %b : tensor<?x3xi32>
    %less = arith.cmpi slt, %low, %a : tensor<?x3xi32>
    %s = arith.select %less, %high, %b : tensor<?x3xi1>, tensor<?x3xi32>
    %t = arith.select %c, %s, %low : tensor<?x3xi32>
    %f = arith.sitofp %t : tensor<?x3xi32> to tensor<?x3xf32>
    %u = tensor.bitcast %f : tensor<?x3xf32> to tensor<?x3xui32>
    %g = tensor.bitcast %u : tensor<?x3xui32> to tensor<?x3xf32>
    %r = math.absf %g : tensor<?x3xf32>`,
  );
  await assertCompiles(text, [
    [7, 7],
    [0, 0],
  ]);
  await assertFails(text, [2, 3], /sizes disagree/);
});

test("softmax, pack and unpack", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<?x5xf32>, %tiles: tensor<2x?x2x3xf32>",
      "tensor<?x5xf32>",
      `
    %pad = arith.constant 0.5 : f32
    %s = linalg.softmax dimension(1) ins(%a : tensor<?x5xf32>) outs(%a : tensor<?x5xf32>) -> tensor<?x5xf32>
    %p = linalg.pack %s padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %tiles : tensor<?x5xf32> -> tensor<2x?x2x3xf32>
    %r = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %a : tensor<2x?x2x3xf32> -> tensor<?x5xf32>`,
    ),
    [
      [7, 4],
      [2, 1],
    ],
  ));

test("gather and scatter", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<4x3x5xf32>",
      "tensor<4x3x5xf32>",
      `
    %from = arith.constant dense<[[3, 0], [1, 4]]> : tensor<2x2xi32>
    %to = arith.constant dense<[[0, 1], [2, 2]]> : tensor<2x2xindex>
    %g = tensor.gather %a[%from] gather_dims([0, 2]) : (tensor<4x3x5xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
    %h = tensor.expand_shape %g [[0, 1], [2, 3]] output_shape [2, 1, 3, 1] : tensor<2x3xf32> into tensor<2x1x3x1xf32>
    %r = tensor.scatter %h into %a[%to] scatter_dims([0, 2]) unique : (tensor<2x1x3x1xf32>, tensor<4x3x5xf32>, tensor<2x2xindex>) -> tensor<4x3x5xf32>`,
    ),
  ));

test("the index dialect and poison", async () => {
  const ops =
    "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu shl shrs shru and or xor".split(
      " ",
    );
  await assertCompiles(
    mainOf(
      "%a: i32, %b: i8",
      "tensor<25xindex>",
      `
    %x = index.casts %a : i32 to index
    %u = index.castu %b : i8 to index
    %y = index.constant 3
    %w = index.sizeof
    %p = ub.poison : index
    %t = ub.poison : tensor<?x2xf32>
    %c = index.cmp ult(%x, %y)
    %yes = index.bool.constant true
    %d = arith.xori %c, %yes : i1
    %s = arith.select %d, %x, %y : index
    ${ops.map((op) => `%${op} = index.${op} %x, %y`).join("\n")}
    %r = tensor.from_elements %x, %u, %w, %p, %s, ${ops.map((op) => `%${op}`)} : tensor<25xindex>`,
    ),
  );
});

for (const inclusive of [true, false])
  test(`scan, inclusive: ${inclusive}`, () =>
    assertCompiles(
      mainOf(
        "%a: tensor<?x3xi32>, %b: tensor<3xi32>",
        "tensor<?x3xi32>, tensor<3xi32>",
        `
      %r:2 = tm_tensor.scan dimension(0) inclusive(${inclusive}) ins(%a : tensor<?x3xi32>) outs(%a, %b : tensor<?x3xi32>, tensor<3xi32>) {
      ^bb0(%x: i32, %y: i32):
        %s = arith.subi %x, %y : i32
        tm_tensor.yield %s : i32
      } -> tensor<?x3xi32>, tensor<3xi32>`,
        "%r#0, %r#1",
      ),
      [[6], [0]],
    ));

for (const predicate of ["slt", "sge"])
  test(`a stable sort by ${predicate}`, () =>
    assertCompiles(
      mainOf(
        "%a: tensor<2x?xi32>, %b: tensor<2x?xf32>",
        "tensor<2x?xi32>, tensor<2x?xf32>",
        `
      %r:2 = tm_tensor.sort dimension(1) outs(%a, %b : tensor<2x?xi32>, tensor<2x?xf32>) {
      ^bb0(%x: i32, %y: i32, %p: f32, %q: f32):
        %c = arith.cmpi ${predicate}, %x, %y : i32
        tm_tensor.yield %c : i1
      } -> tensor<2x?xi32>, tensor<2x?xf32>`,
        "%r#0, %r#1",
      ),
      [
        [37, 37],
        [8, 8],
        [1, 1],
        [0, 0],
      ],
    ));

test("topk", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<2x20xf32>, %b: tensor<2x3xf32>, %c: tensor<2x3xi32>",
      "tensor<2x3xf32>, tensor<2x3xi32>",
      `
    %r:2 = tm_tensor.topk dimension(1) ins(%a : tensor<2x20xf32>) outs(%b, %c : tensor<2x3xf32>, tensor<2x3xi32>) {
    ^bb0(%x: f32, %y: f32):
      %wins = arith.cmpf ogt, %x, %y : f32
      tm_tensor.yield %wins : i1
    } -> tensor<2x3xf32>, tensor<2x3xi32>`,
      "%r#0, %r#1",
    ),
  ));

for (const predicate of ["sgt", "sge"])
  test(`topk by ${predicate} breaks ties as its meaning does, with a branch in its region`, () =>
    assertCompiles(
      mainOf(
        "%a: tensor<3x?xi32>, %b: tensor<3x6xi32>, %c: tensor<3x6xi32>",
        "tensor<3x6xi32>, tensor<3x6xi32>",
        `
    %r:2 = tm_tensor.topk dimension(1) ins(%a : tensor<3x?xi32>) outs(%b, %c : tensor<3x6xi32>, tensor<3x6xi32>) {
    ^bb0(%x: i32, %y: i32):
      %holds = arith.cmpi ${predicate}, %x, %y : i32
      %wins = scf.if %holds -> i1 { scf.yield %holds : i1 } else { scf.yield %holds : i1 }
      tm_tensor.yield %wins : i1
    } -> tensor<3x6xi32>, tensor<3x6xi32>`,
        "%r#0, %r#1",
      ),
      [[0], [2], [60]],
    ));

test("a scatter that accumulates", async () => {
  const text = mainOf(
    "%a: tensor<3x2xf32>, %b: tensor<?x2xf32>",
    "tensor<?x2xf32>",
    `
    %at = arith.constant dense<[[2], [0], [2]]> : tensor<3x1xi32>
    %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%a, %at : tensor<3x2xf32>, tensor<3x1xi32>) outs(%b : tensor<?x2xf32>) {
    ^bb0(%x: f32, %y: f32):
      %s = arith.subf %y, %x : f32
      tm_tensor.yield %s : f32
    } -> tensor<?x2xf32>`,
  );
  await assertCompiles(text, [[4]]);
  await assertFails(text, [2], /out of range/);
});

for (const [element, mask] of [
  ["f32", "f32"],
  ["f32", "i1"],
  ["f16", "f16"],
])
  test(`attention in ${element} with a mask of ${mask}`, () => {
    const types = ["2x?x8", "2x?x8", "2x?x4"]
      .map((shape) => `tensor<${shape}x${element}>`)
      .concat(`tensor<2x?x?x${mask}>`);
    const text = mainOf(
      `${types.map((type, i) => `%a${i}: ${type}`)}, %out: ${types[2]}`,
      types[2],
      `
      %r = tm_tensor.attention ins(%a0, %a1, %a2, %a3 : ${types}) outs(%out : ${types[2]}) -> ${types[2]}`,
    );
    assert.doesNotMatch(textAfter(text, "input"), /scf\./);
    return assertCompiles(text, [
      [5, 6, 6, 5, 6, 5],
      [9, 1, 1, 9, 1, 9],
      [3, 4, 4, 1, 4, 3],
    ]);
  });

test("the Winograd transforms", () => {
  const types = ["2x3x3x2", "4x4x2x2", "1x6x6x2", "4x4x2x2x1x2", "1x4x4x2"].map((shape) => `tensor<${shape}xf32>`);
  const transform = (stage, from, to) =>
    `%${stage} = linalg.winograd_${stage}_transform fmr(F_2_3) ins(%a${from} : ${types[from]}) outs(%a${to} : ${types[to]}) -> ${types[to]}`;
  const body = [transform("filter", 0, 1), transform("input", 2, 3), transform("output", 3, 4)].join("\n");
  return assertCompiles(
    mainOf(
      `${types.map((type, i) => `%a${i}: ${type}`)}`,
      `${[types[1], types[3], types[4]]}`,
      body,
      "%filter, %input, %output",
    ),
  );
});
