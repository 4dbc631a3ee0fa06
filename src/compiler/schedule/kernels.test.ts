import assert from "node:assert/strict";
import { test } from "node:test";
import { compile, importOnnx } from "../../api/compile.ts";
import { print } from "../../syntax/print.ts";
import { assertCompiles, launchesOf, modelOf, routinesOf, textAfter } from "../../testing/compiled.ts";
import { NORM_AFTER_POSITIONS } from "../../testing/gpu-programs.ts";
import { onnxModel } from "../../testing/onnx.ts";

const hex = (bytes) => `dense<"0x${Buffer.from(bytes.buffer).toString("hex")}">`;
const floats = (count) => hex(Float32Array.from({ length: count }, (_, i) => Math.sin(i * 1.7)));
const nibbles = (count) => hex(Uint8Array.from({ length: count }, (_, i) => (i * 7 + (i >> 4)) % 16));
const PRELUDE = `%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32`;

/** A generic over `loops`, where those that the last map lacks are reductions. Operands are `%name: type`. */
function generic(loops, maps, ins, out, body) {
  const kinds = loops.split(",").map((loop) => (maps.at(-1).split(",").includes(loop) ? '"parallel"' : '"reduction"'));
  const [names, types] = [0, 1].map((part) => [...ins, out].map((operand) => operand.split(": ")[part]));
  const args = types.map((type, i) => `%e${i}: ${type.replace(/^tensor<([\d?]+x)*|>$/g, "")}`);
  return `linalg.generic {indexing_maps = [${maps.map((map) => `affine_map<(${loops}) -> (${map})>`)}], iterator_types = [${kinds}]}
    ins(${names.slice(0, -1)} : ${types.slice(0, -1)}) outs(${out}) { ^bb0(${args}): ${body} } -> ${types.at(-1)}`;
}

const filled = (name, sizes, type, value = "%zero") =>
  `${name}_ = tensor.empty(${sizes}) : ${type}\n ${name} = linalg.fill ins(${value} : f32) outs(${name}_ : ${type}) -> ${type}`;
const MULTIPLY_ADD = "%p = arith.mulf %e0, %e1 : f32\n %added = arith.addf %e2, %p : f32\n linalg.yield %added : f32";

test("a product of two inputs is right at every kind of edge", async () => {
  const text = `func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
    %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
    return %r : tensor<?x?xf32> }`;
  const shapes = [
    [1, 1, 1],
    [1, 9, 45],
    [2, 5, 8],
    [7, 3, 13],
    [131, 2, 17],
    [0, 3, 4],
    [3, 0, 4],
    [3, 4, 0],
  ];
  await assertCompiles(
    text,
    shapes.map(([m, k, n]) => [m, k, k, n, m, n]),
  );
});

for (const columns of [3, 16, 45])
  test(`transposed, broadcast weights of ${columns} columns are packed, with the bias and ReLU in the same kernel`, async () => {
    const [weights, result] = [`tensor<${columns}x30xf32>`, `tensor<?x?x${columns}xf32>`];
    const text = `func.func @main(%x: tensor<?x?x30xf32>, %bias: tensor<${columns}xf32>) -> ${result} { ${PRELUDE}
      %w = arith.constant ${floats(columns * 30)} : ${weights}
      %b = tensor.dim %x, %c0 : tensor<?x?x30xf32>
      %s = tensor.dim %x, %c1 : tensor<?x?x30xf32>
      %each = tensor.empty(%b) : tensor<?x30x${columns}xf32>
      %wide = ${generic("b,k,n", ["n,k", "b,k,n"], [`%w: ${weights}`], `%each: tensor<?x30x${columns}xf32>`, "linalg.yield %e0 : f32")}
      ${filled("%init", "%b, %s", result)}
      %y = linalg.batch_matmul ins(%x, %wide : tensor<?x?x30xf32>, tensor<?x30x${columns}xf32>) outs(%init : ${result}) -> ${result}
      %r = ${generic(
        "b,s,n",
        ["b,s,n", "n", "b,s,n"],
        [`%y: ${result}`, `%bias: tensor<${columns}xf32>`],
        `%init: ${result}`,
        "%t = arith.addf %e0, %e1 : f32\n %u = arith.maximumf %t, %zero : f32\n linalg.yield %u : f32",
      )}
      return %r : ${result} }`;
    assert.deepEqual(launchesOf(text), ["contraction"]);
    assert.deepEqual(routinesOf(text), ["matvec", "matmul"]);
    await assertCompiles(text, [
      [1, 1],
      [3, 1],
      [2, 5],
    ]);
  });

test("4-bit weights in groups stay 4-bit in the module", async () => {
  const program = (n) => `func.func @main(%x: tensor<?x64xf32>) -> tensor<?x${n}xf32> { ${PRELUDE}
    %q = arith.constant ${nibbles(n * 64)} : tensor<${n}x2x32xi4>
    %scale = arith.constant ${floats(n * 2)} : tensor<${n}x2xf32>
    %none = tensor.empty() : tensor<${n}x2x32xf32>
    %groups = ${generic(
      "n,g,k",
      ["n,g,k", "n,g", "n,g,k"],
      [`%q: tensor<${n}x2x32xi4>`, `%scale: tensor<${n}x2xf32>`],
      `%none: tensor<${n}x2x32xf32>`,
      "%i = arith.extui %e0 : i4 to i32\n %f = arith.uitofp %i : i32 to f32\n %v = arith.mulf %f, %e1 : f32\n linalg.yield %v : f32",
    )}
    %w = tensor.collapse_shape %groups [[0], [1, 2]] : tensor<${n}x2x32xf32> into tensor<${n}x64xf32>
    %m = tensor.dim %x, %c0 : tensor<?x64xf32>
    ${filled("%init", "%m", `tensor<?x${n}xf32>`)}
    %r = ${generic("m,n,k", ["m,k", "n,k", "m,n"], ["%x: tensor<?x64xf32>", `%w: tensor<${n}x64xf32>`], `%init: tensor<?x${n}xf32>`, MULTIPLY_ADD)}
    return %r : tensor<?x${n}xf32> }`;
  await assertCompiles(program(43), [[1], [6]]);
  const [small, large] = await Promise.all([1024, 2048].map((n) => compile(program(n))));
  assert.ok(large.length - small.length < 1024 * (32 + 8) + 1024);
});

for (const [kind, weights] of [
  ["constant", `%w = arith.constant ${floats(10 * 3 * 9)} : tensor<10x3x3x3xf32>`],
  ["given", "%w = tensor.cast %given : tensor<10x3x3x3xf32> to tensor<10x3x3x3xf32>"],
])
  test(`a padded, strided convolution with ${kind} weights is a contraction`, async () => {
    const text = `func.func @main(%x: tensor<2x3x9x11xf32>, %given: tensor<10x3x3x3xf32>, %init: tensor<2x10x5x6xf32>) -> tensor<2x10x5x6xf32> { ${PRELUDE}
      ${weights}
      %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] { ^bb0(%a: index, %b: index, %c: index, %d: index): tensor.yield %zero : f32 } : tensor<2x3x9x11xf32> to tensor<2x3x11x13xf32>
      %r = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>} ins(%padded, %w : tensor<2x3x11x13xf32>, tensor<10x3x3x3xf32>) outs(%init : tensor<2x10x5x6xf32>) -> tensor<2x10x5x6xf32>
      return %r : tensor<2x10x5x6xf32> }`;
    assert.equal(routinesOf(text).at(-1), "matmul");
    await assertCompiles(text);
  });

test("attention is one kernel, which holds no whole score matrix", async () => {
  const [head, scores, rows] = ["tensor<2x?x8xf32>", "tensor<2x?x?xf32>", "tensor<2x?xf32>"];
  const text = `func.func @main(%q: ${head}, %k: ${head}, %v: ${head}) -> ${head} { ${PRELUDE}
    %s = tensor.dim %q, %c1 : ${head}
    %t = tensor.dim %k, %c1 : ${head}
    ${filled("%square", "%s, %t", scores)}
    ${filled("%line", "%s", rows)}
    ${filled("%init", "%s", head)}
    %qk = ${generic("h,s,t,d", ["h,s,d", "h,t,d", "h,s,t"], [`%q: ${head}`, `%k: ${head}`], `%square: ${scores}`, MULTIPLY_ADD)}
    %top = ${generic("h,s,t", ["h,s,t", "h,s"], [`%qk: ${scores}`], `%line: ${rows}`, "%m = arith.maximumf %e0, %e1 : f32\n linalg.yield %m : f32")}
    %exp = ${generic("h,s,t", ["h,s,t", "h,s", "h,s,t"], [`%qk: ${scores}`, `%top: ${rows}`], `%square: ${scores}`, "%d = arith.subf %e0, %e1 : f32\n %x = math.exp %d : f32\n linalg.yield %x : f32")}
    %sum = ${generic("h,s,t", ["h,s,t", "h,s"], [`%exp: ${scores}`], `%line: ${rows}`, "%a = arith.addf %e0, %e1 : f32\n linalg.yield %a : f32")}
    %soft = ${generic("h,s,t", ["h,s,t", "h,s", "h,s,t"], [`%exp: ${scores}`, `%sum: ${rows}`], `%square: ${scores}`, "%d = arith.divf %e0, %e1 : f32\n linalg.yield %d : f32")}
    %r = linalg.batch_matmul ins(%soft, %v : ${scores}, ${head}) outs(%init : ${head}) -> ${head}
    return %r : ${head} }`;
  assert.deepEqual(launchesOf(text), ["rows"]);
  const withLateValues = text
    .replace("%qk =", `%early = math.exp %q : ${head}\n$&`)
    .replace("ins(%q,", "ins(%early,")
    .replace("%r = linalg.batch_matmul ins(%soft, %v", `%late = math.exp %v : ${head}\n$&`)
    .replace("(%soft, %v", "(%soft, %late");
  assert.deepEqual(launchesOf(withLateValues), ["map", "map", "rows"]);
  assert.doesNotMatch(textAfter(withLateValues, "schedule"), /dealloc.*call @rows/s);
  await assertCompiles(withLateValues, [[5, 21, 21]]);
  await assertCompiles(text, [
    [1, 21, 21],
    [65, 19, 19],
    [3, 0, 0],
  ]);
});

for (const [axis, kept] of [
  ["rows", "j"],
  ["columns", "i"],
])
  test(`a sum over ${axis} is right whatever is left after the vectors`, async () => {
    const text = `func.func @main(%x: tensor<?x?xf32>, %init: tensor<?xf32>) -> tensor<?xf32> {
      %r = ${generic("i,j", ["i,j", kept], ["%x: tensor<?x?xf32>"], "%init: tensor<?xf32>", "%a = arith.addf %e0, %e1 : f32\n linalg.yield %a : f32")}
      return %r : tensor<?xf32> }`;
    await assertCompiles(
      text,
      [0, 1, 4, 23, 70].map((size) => [size, size, size]),
    );
  });

for (const size of [5, 19, 83])
  test(`the maximum of ${size} numbers is found wherever it lies`, async () => {
    const [square, row] = [`tensor<${size}x${size}xf32>`, `tensor<${size}xf32>`];
    const model = await modelOf(`func.func @main(%x: ${square}, %s: ${row}) -> ${row} {
      %r = linalg.reduce { arith.maximumf } ins(%x : ${square}) outs(%s : ${row}) dimensions = [1]
      return %r : ${row} }`);
    const data = Array.from({ length: size * size }, (_, at) => (at % (size + 1) === 0 ? at : -1));
    const [maxima] = await model.run([
      { shape: [size, size], data },
      { shape: [size], data: new Array(size).fill(-2) },
    ]);
    assert.deepEqual(
      [...(await maxima.read())],
      data.filter((value) => value >= 0),
    );
  });

test("the partial sums of a row that fills its vectors share one pass", () => {
  const text = `func.func @main(%x: tensor<?x8x16xf32>, %s: tensor<?xf32>) -> tensor<?xf32> {
    %r = linalg.reduce { arith.addf } ins(%x : tensor<?x8x16xf32>) outs(%s : tensor<?xf32>) dimensions = [1, 2]
    return %r : tensor<?xf32> }`;
  assert.deepEqual(
    textAfter(text, "schedule")
      .match(/%\d+(:\d+)? = scf.for/g)
      .map((loop) => loop.includes(":4")),
    [true],
  );
  return assertCompiles(text, [[5, 5]]);
});

test("a reduction with two accumulators keeps its order", () =>
  assertCompiles(
    `func.func @main(%x: tensor<?x37xf32>, %best: tensor<?xf32>, %at: tensor<?xi32>) -> (tensor<?xf32>, tensor<?xi32>) {
    %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?x37xf32>) outs(%best, %at : tensor<?xf32>, tensor<?xi32>) { ^bb0(%v: f32, %m: f32, %p: i32):
      %j = linalg.index 1 : index
      %here = arith.index_cast %j : index to i32
      %wins = arith.cmpf ogt, %v, %m : f32
      %top = arith.select %wins, %v, %m : f32
      %where = arith.select %wins, %here, %p : i32
      linalg.yield %top, %where : f32, i32 } -> (tensor<?xf32>, tensor<?xi32>)
    return %r#0, %r#1 : tensor<?xf32>, tensor<?xi32> }`,
    [
      [1, 1, 1],
      [11, 11, 11],
    ],
  ));

test("a transpose is right across block edges", () =>
  assertCompiles(
    `func.func @main(%x: tensor<?x3x?xf32>, %init: tensor<3x?x?xf32>) -> tensor<3x?x?xf32> {
    %r = linalg.transpose ins(%x : tensor<?x3x?xf32>) outs(%init : tensor<3x?x?xf32>) permutation = [1, 2, 0]
    return %r : tensor<3x?x?xf32> }`,
    [
      [1, 1, 1, 1],
      [19, 35, 35, 19],
    ],
  ));

test("a long elementwise loop is cut into units with one tail", () =>
  assertCompiles(
    `func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
    %r = ${generic("i", ["i", "i"], ["%x: tensor<?xi32>"], "%x: tensor<?xi32>", "%a = arith.muli %e0, %e1 : i32\n linalg.yield %a : i32")}
    return %r : tensor<?xi32> }`,
    [[3], [4096], [8199]],
  ));

for (const size of [3, 5, 17, 35, 70])
  test(`a strided window over a row of ${size} is right to its last element`, () => {
    const [input, output] = [`tensor<2x${2 * size + 1}xf32>`, `tensor<2x${size}xf32>`];
    return assertCompiles(
      `func.func @main(%x: ${input}, %w: tensor<3xf32>, %init: ${output}) -> ${output} {
        %r = ${generic("r,i,k", ["r,2*i+k", "k", "r,i"], [`%x: ${input}`, "%w: tensor<3xf32>"], `%init: ${output}`, MULTIPLY_ADD)}
        return %r : ${output} }`,
      [[]],
    );
  });

for (const type of ["i8", "i16", "i32", "f64"])
  test(`every second ${type} is picked out`, () =>
    assertCompiles(
      `func.func @main(%x: tensor<75x${type}>) -> tensor<37x${type}> {
        %r = tensor.extract_slice %x[2] [37] [2] : tensor<75x${type}> to tensor<37x${type}>
        return %r : tensor<37x${type}> }`,
      [[]],
    ));

test("a buffer that is updated in place has each element updated once", () =>
  assertCompiles(
    `func.func @main(%x: memref<19xf32>) -> memref<19xf32> {
      %copy = memref.alloc() : memref<19xf32>
      memref.copy %x, %copy : memref<19xf32> to memref<19xf32>
      linalg.add ins(%copy, %x : memref<19xf32>, memref<19xf32>) outs(%copy : memref<19xf32>)
      return %copy : memref<19xf32> }`,
    [[]],
  ));

test("a convolution whose size is a signed quotient, as PyTorch's are, is checked before its loops", async () => {
  const text = `func.func @main(%x: tensor<?x8xf32>, %w: tensor<3x8x16xf32>) -> tensor<?x16xf32> { ${PRELUDE}
    %n = tensor.dim %x, %c0 : tensor<?x8xf32>
    %short = affine.apply affine_map<()[n] -> (n - 3)>()[%n]
    %steps = arith.floordivsi %short, %c2 : index
    %m = arith.addi %steps, %c1 : index
    %empty = tensor.empty(%m) : tensor<?x16xf32>
    %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x16xf32>) -> tensor<?x16xf32>
    %r = ${generic("i,f,k,c", ["i*2+k,c", "k,c,f", "i,f"], ["%x: tensor<?x8xf32>", "%w: tensor<3x8x16xf32>"], "%init: tensor<?x16xf32>", "%p = arith.mulf %e0, %e1 : f32\n %s = arith.addf %e2, %p : f32\n linalg.yield %s : f32")}
    return %r : tensor<?x16xf32> }`;
  assert.ok(launchesOf(text).includes("contraction"));
  await assertCompiles(text, [[2], [3], [12]]);
});

test("a layer norm of an input plus a table of positions is no product", async () => {
  const text = print(await importOnnx(onnxModel(NORM_AFTER_POSITIONS)));
  assert.deepEqual(launchesOf(text), ["reduce", "reduce"]);
  await assertCompiles(text, [[1], [3]]);
});
