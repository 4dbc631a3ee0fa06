import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, runPasses } from "../../api/ir.ts";
import { ShapedData } from "../../ir/data.ts";
import { interpretMain } from "../../testing/ir.ts";
import { ON_DEMAND } from "../../testing/on-demand.ts";
import { assertTransforms, diagnosticsOf, matching, transformed, withScript } from "../../testing/scripts.ts";
import { checkModule, recordModule } from "../../tools/values/compare.ts";

const handles = (count) => `: (OP) -> (${Array(count).fill("OP")})`;
const on = (op, step, results) =>
  `${matching("op", op)}\ntransform.structured.${step.replace(" ", " %op ")} ${handles(results)}`;
const count = (text, word) => text.split(word).length - 1;

/** The program after `steps` and a clean-up. It must have kept its values. */
function checked(program, steps) {
  const baselines = recordModule(parse(program), { samples: 4 });
  const module = parse(withScript(program, steps), ON_DEMAND);
  runPasses(module, "transform-interpreter", ON_DEMAND);
  assert.deepEqual(
    checkModule(baselines, module).map(({ outcome }) => outcome),
    ["agree"],
  );
  return transformed(program, steps, "canonicalize,cse");
}

const refusalOf = (program, steps) => diagnosticsOf(withScript(program, steps)).join();

const layer = (m = "5", n = "6", k = "7") => `
func.func @main(%a: tensor<${m}x${k}xi32>, %b: tensor<${k}x${n}xi32>, %c: tensor<${m}x${n}xi32>) -> tensor<${m}x${n}xi32> {
  %one = arith.constant 1 : i32
  %start = linalg.fill ins(%one : i32) outs(%c : tensor<${m}x${n}xi32>) -> tensor<${m}x${n}xi32>
  %r = linalg.matmul ins(%a, %b : tensor<${m}x${k}xi32>, tensor<${k}x${n}xi32>) outs(%start : tensor<${m}x${n}xi32>) -> tensor<${m}x${n}xi32>
  return %r : tensor<${m}x${n}xi32>
}`;
const DYNAMIC_LAYER = layer("?", "?", "?");

const mapped = (index, size) => `func.func @main(%x: tensor<${size}xi64>, %out: tensor<8xi64>) -> tensor<8xi64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (${index})>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<${size}xi64>) outs(%out : tensor<8xi64>) {
  ^bb0(%in: i64, %unused: i64):
    %i = linalg.index 0 : index
    %position = arith.index_cast %i : index to i64
    %sum = arith.addi %in, %position : i64
    linalg.yield %sum : i64
  } -> tensor<8xi64>
  return %r : tensor<8xi64>
}`;

test("a tile is the op on slices, and the last one is smaller", () => {
  assertTransforms(
    `func.func @main(%x: memref<7xf32>, %y: memref<7xf32>) {
      linalg.copy ins(%x : memref<7xf32>) outs(%y : memref<7xf32>)
      return
    }`,
    on("linalg.copy", "tile_using_forall tile_sizes [3]", 2),
    `func.func @main(%x: memref<7xf32>, %y: memref<7xf32>) {
      scf.forall (%i) in (3) {
        %at = affine.apply affine_map<(d0) -> (d0 * 3)>(%i)
        %size = affine.min affine_map<(d0) -> (d0 * -3 + 7, 3)>(%i)
        %from = memref.subview %x[%at] [%size] [1] : memref<7xf32> to memref<?xf32, strided<[1], offset: ?>>
        %to = memref.subview %y[%at] [%size] [1] : memref<7xf32> to memref<?xf32, strided<[1], offset: ?>>
        linalg.copy ins(%from : memref<?xf32, strided<[1], offset: ?>>) outs(%to : memref<?xf32, strided<[1], offset: ?>>)
      }
      return
    }`,
    "canonicalize",
  );
});

test("loops are nested in the order of the interchange", () => {
  const tiled = checked(layer(), on("linalg.matmul", "tile_using_for tile_sizes [2, 3, 4] interchange = [2, 0, 1]", 4));
  assert.deepEqual(tiled.match(/step %c\d/g), ["step %c4", "step %c2", "step %c3"]);
});

test("an index that shifts with its tile is tiled, and any other is refused", () => {
  const tileBy = (size) => on("linalg.generic", `tile_using_for tile_sizes [${size}]`, 2);
  assert.match(checked(mapped("i * 2 + 1", 16), tileBy(3)), /scf.for/);
  for (const size of [2, 4]) assert.match(checked(mapped("i floordiv 4", 2), tileBy(size)), /scf.for/);
  for (const [index, size] of [
    ["i floordiv 4", 2],
    ["7 - i", 8],
    ["i mod 4", 4],
  ])
    assert.match(refusalOf(mapped(index, size), tileBy(3)), /cannot be tiled along loop #0: the index/);
});

test("tiles that would race, or change a softmax, are refused", () => {
  assert.match(
    refusalOf(layer(), on("linalg.matmul", "tile_using_forall tile_sizes [0, 0, 2]", 2)),
    /not thread safe at axis #2/,
  );
  const softmax = `func.func @main(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {
    %r = linalg.softmax dimension(1) ins(%x : tensor<4x6xf32>) outs(%x : tensor<4x6xf32>) -> tensor<4x6xf32>
    return %r : tensor<4x6xf32>
  }`;
  assert.match(checked(softmax, on("linalg.softmax", "tile_using_for tile_sizes [3]", 2)), /scf.for/);
  assert.match(refusalOf(softmax, on("linalg.softmax", "tile_using_for tile_sizes [0, 3]", 2)), /scaled to sum to one/);
});

test("bad sizes are refused", () => {
  for (const [step, results, message] of [
    ["tile_using_for tile_sizes [-2]", 2, /cannot be tiled by -2/],
    ["tile_using_for tile_sizes [1, 1, 1, 1]", 5, /too many tiles provided/],
    ["tile_using_for tile_sizes [1] interchange = [1, 1]", 2, /not a permutation/],
    ["tile_using_for tile_sizes [1, 1]", 2, /to match number of `loops` results/],
    ["tile_reduction_using_for by tile_sizes = [1, 0, 1]", 4, /tiling parallel dimensions/],
  ])
    assert.match(refusalOf(layer(), on("linalg.matmul", step, results)), message);
});

test("a thread that gets no work reads nothing", () => {
  const convolution = `func.func @main(%x: tensor<7xi32>, %w: tensor<3xi32>, %y: tensor<5xi32>) -> tensor<5xi32> {
    %r = linalg.conv_1d ins(%x, %w : tensor<7xi32>, tensor<3xi32>) outs(%y : tensor<5xi32>) -> tensor<5xi32>
    return %r : tensor<5xi32>
  }`;
  assert.match(checked(convolution, on("linalg.conv_1d", "tile_using_forall num_threads [4]", 2)), /scf.if/);
  assert.match(
    checked(convolution, on("linalg.conv_1d", "tile_reduction_using_forall by num_threads = [0, 5]", 4)),
    /scf.if/,
  );
});

test("a window that takes no step need not fit its input", () => {
  const convolution = `func.func @main(%x: tensor<?xi32>, %w: tensor<3xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
    %r = linalg.conv_1d ins(%x, %w : tensor<?xi32>, tensor<3xi32>) outs(%y : tensor<?xi32>) -> tensor<?xi32>
    return %r : tensor<?xi32>
  }`;
  const [x, w, y] = [1, 3, 0].map((size) => ShapedData.generate([size], () => 1n));
  const tiled = transformed(convolution, on("linalg.conv_1d", "tile_using_for tile_sizes [0, 2]", 2), "cse");
  assert.deepEqual(interpretMain(tiled, x, w, y), [y]);
});

test("pads, packs and unpacks are tiled at any size", () => {
  const program = `func.func @main(%x: tensor<5x3xi32>, %packed: tensor<3x2x4x3xi32>, %out: tensor<8x7xi32>) -> tensor<8x7xi32> {
    %nine = arith.constant 9 : i32
    %padded = tensor.pad %x low[1, 4] high[2, 0] {
    ^bb0(%i: index, %j: index):
      %value = arith.index_cast %j : index to i32
      tensor.yield %value : i32
    } : tensor<5x3xi32> to tensor<8x7xi32>
    %blocks = linalg.pack %padded padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, 3]
      into %packed : tensor<8x7xi32> -> tensor<3x2x4x3xi32>
    %r = linalg.unpack %blocks outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, 3]
      into %out : tensor<3x2x4x3xi32> -> tensor<8x7xi32>
    return %r : tensor<8x7xi32>
  }`;
  for (const sizes of ["3, 2", "4, 3"])
    assert.equal(
      count(checked(program, on("linalg.unpack", `fuse tile_sizes [${sizes}]`, 3)).split("scf.for")[0], "linalg."),
      0,
    );
});

test("the Winograd transforms are tiled along all but the axes that they mix", () => {
  const program = `func.func @main(%x: tensor<1x6x6x2xf32>, %t: tensor<4x4x2x2x1x2xf32>, %y: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
    %in = linalg.winograd_input_transform fmr(F_2_3) ins(%x : tensor<1x6x6x2xf32>) outs(%t : tensor<4x4x2x2x1x2xf32>) -> tensor<4x4x2x2x1x2xf32>
    %r = linalg.winograd_output_transform fmr(F_2_3) ins(%in : tensor<4x4x2x2x1x2xf32>) outs(%y : tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    return %r : tensor<1x4x4x2xf32>
  }`;
  for (const stage of ["input", "output"]) {
    const op = `linalg.winograd_${stage}_transform`;
    assert.equal(count(checked(program, on(op, "tile_using_for tile_sizes [0, 0, 1, 1, 0, 1]", 4)), "scf.for"), 3);
    assert.match(refusalOf(program, on(op, "tile_using_for tile_sizes [1]", 2)), /mixes the elements/);
  }
});

test("partial results start neutral, and are merged into the init", () => {
  for (const step of ["for by tile_sizes", "forall by tile_sizes", "forall by num_threads"])
    for (const program of [layer(), DYNAMIC_LAYER])
      assert.match(
        checked(program, on("linalg.matmul", `tile_reduction_using_${step} = [0, 0, 3]`, 4)),
        /scf.for.*linalg.reduce/s,
      );
});

test("an init is computed in the loops only if each element is visited once", () => {
  assert.match(
    checked(DYNAMIC_LAYER, on("linalg.matmul", "fuse tile_sizes [2, 4]", 3)),
    /^(?!.*linalg.fill.*scf.for).*linalg.fill/s,
  );
  assert.match(
    checked(layer(), on("linalg.matmul", "fuse tile_sizes [2, 4, 3]", 4)),
    /^(?!.*scf.for.*linalg.fill).*linalg.fill/s,
  );
});

const fuseInto = (producer) => `${matching("producer", producer)}\n${matching("loop", "scf.forall")}
  transform.structured.fuse_into_containing_op %producer into %loop : (OP, OP) -> (OP, OP)`;

/** A loop of `trips` that doubles two elements at a time of what a generic gives, which is also returned. */
const partial = (
  trips,
  init,
) => `func.func @main(%x: tensor<8xi32>, %out: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {
  %made = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<8xi32>) outs(%out : tensor<8xi32>) {
  ^bb0(%in: i32, %old: i32):
    %sum = arith.addi %in, %old : i32
    linalg.yield %sum : i32
  } -> tensor<8xi32>
  %r = scf.forall (%i) in (${trips}) shared_outs(%shared = ${init ? "%made" : "%x"}) -> tensor<8xi32> {
    %at = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %part = tensor.extract_slice ${init ? "%shared" : "%made"}[%at] [2] [1] : tensor<8xi32> to tensor<2xi32>
    %twice = arith.addi %part, %part : tensor<2xi32>
    scf.forall.in_parallel { tensor.parallel_insert_slice %twice into %shared[%at] [2] [1] : tensor<2xi32> into tensor<8xi32> }
  }
  return %r, ${init ? "%x" : "%made"} : tensor<8xi32>, tensor<8xi32>
}`;

test("a producer stays unless the loop covers all of it", () => {
  for (const isInit of [false, true]) {
    assert.equal(count(checked(partial(4, isInit), fuseInto("linalg.generic")), "linalg.generic"), 1);
    assert.equal(count(checked(partial(3, isInit), fuseInto("linalg.generic")), "linalg.generic"), 2);
  }
});

test("a producer that a masked op reads is copied to before the mask", () => {
  const program = `func.func @main(%x: tensor<4xi32>, %mask: vector<4xi1>) -> tensor<4xi32> {
    %zero = arith.constant 0 : i32
    %made = linalg.add ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
    %r = scf.forall (%i) in (1) shared_outs(%shared = %x) -> tensor<4xi32> {
      %lanes = vector.mask %mask { vector.transfer_read %made[%i], %zero : tensor<4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
      %whole = vector.transfer_write %lanes, %x[%i] : vector<4xi32>, tensor<4xi32>
      scf.forall.in_parallel { tensor.parallel_insert_slice %whole into %shared[0] [4] [1] : tensor<4xi32> into tensor<4xi32> }
    }
    return %r : tensor<4xi32>
  }`;
  assert.equal(count(checked(program, fuseInto("linalg.add")), "linalg.add"), 1);
});

test("a loop that tiling made is known to cover its dynamic results", () => {
  const steps = `${on("linalg.matmul", "tile_using_forall num_threads [2, 3]", 2)}\n${fuseInto("linalg.fill")}`;
  assert.equal(count(checked(DYNAMIC_LAYER, steps), "linalg.fill"), 1);
});

test("clean-up brings producers in reach through slices and reshapes", () => {
  const program = `func.func @main(%x: tensor<30xi32>, %out: tensor<4x6xi32>) -> tensor<4x6xi32> {
    %twice = linalg.add ins(%x, %x : tensor<30xi32>, tensor<30xi32>) outs(%x : tensor<30xi32>) -> tensor<30xi32>
    %part = tensor.extract_slice %twice[3] [24] [1] : tensor<30xi32> to tensor<24xi32>
    %column = tensor.expand_shape %part [[0, 1, 2]] output_shape [4, 1, 6] : tensor<24xi32> into tensor<4x1x6xi32>
    %rows = tensor.collapse_shape %column [[0, 1], [2]] : tensor<4x1x6xi32> into tensor<4x6xi32>
    %r = linalg.copy ins(%rows : tensor<4x6xi32>) outs(%out : tensor<4x6xi32>) -> tensor<4x6xi32>
    return %r : tensor<4x6xi32>
  }`;
  assert.match(
    checked(program, on("linalg.copy", "fuse tile_sizes [1, 3] {apply_cleanup}", 3)),
    /scf.for.*linalg.add/s,
  );
  assert.match(
    checked(program, on("linalg.copy", "fuse tile_sizes [2, 3] {apply_cleanup}", 3)),
    /linalg.add.*scf.for/s,
  );
});

test("fusing a chain whose paths double makes a bounded number of copies", () => {
  const type = "tensor<4xi32>";
  const chain = Array.from(
    { length: 12 },
    (_, i) =>
      `%v${i + 1} = linalg.${i < 11 ? "add" : "sub"} ins(%v${i}, %v${i} : ${type}, ${type}) outs(%v0 : ${type}) -> ${type}`,
  );
  const program = `func.func @main(%v0: ${type}) -> ${type} {\n${chain.join("\n")}\nreturn %v12 : ${type}\n}`;
  const module = parse(withScript(program, on("linalg.sub", "fuse tile_sizes [2]", 2)), ON_DEMAND);
  runPasses(module, "transform-interpreter", ON_DEMAND);
  let copies = 0;
  module.walk(({ name }) => (copies += Number(name === "linalg.add")));
  assert.ok(copies > 32 && copies <= 11 * 33, `${copies}`);
});
