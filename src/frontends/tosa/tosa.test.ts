import assert from "node:assert/strict";
import { test } from "node:test";
import { FloatType, normalizer, ShapedData } from "../../dialects/kit.ts";
import { storageTypeOf } from "../../dialects/quant/types.ts";
import { dialectsFor, interpret, parse, print, symbolIn } from "../../index.ts";
import { dataOfTensor, tensorOfData } from "../../interpreter/tensors.ts";
import { assertRefines, modelOf } from "../../testing/compiled.ts";

const dialects = await dialectsFor("tosa.const");
const parsed = (text) => parse(text, { dialects });

/** `"2x2xi8 = 1 2 3 4"` is an argument, `"i8 := 5"` a constant list, and `"shape := 1 2"` a shape. */
function operandOf(spec, i) {
  const [, type, colon, list] = /^(.*?) (:?)= ?(.*)$/.exec(spec);
  const words = list.match(/\S+/g) ?? [];
  if (!colon) return { type: `tensor<${type}>`, numbers: words.map(Number) };
  const isShape = type === "shape";
  const stored = `tensor<${words.length}x${isShape ? "index" : type}>`;
  const result = isShape ? `!tosa.shape<${words.length}>` : stored;
  const op = isShape ? "const_shape" : "const";
  return { type: result, line: `%v${i} = "tosa.${op}"() {values = dense<[${words}]> : ${stored}} : () -> ${result}` };
}

function programOf(op, specs, results) {
  const operands = specs.map(operandOf);
  const [, name, attributes] = /^(\S+)(.*)$/.exec(op);
  const types = results.map((type) => `tensor<${type}>`);
  const names = types.map((_, i) => `%r${i}`);
  const args = operands.flatMap(({ type, numbers }, i) => (numbers ? `%v${i}: ${type}` : []));
  const text = `func.func @main(${args}) -> (${types}) {
    ${operands.map(({ line }) => line ?? "").join("\n")}
    ${names} = tosa.${name} ${operands.map((_, i) => `%v${i}`)} ${attributes} : (${operands.map(({ type }) => type)}) -> (${types})
    return ${names} : ${types}
  }`;
  return { text, inputs: operands.flatMap(({ numbers }) => (numbers ? [numbers] : [])) };
}

function dataFor(type, numbers) {
  const { element, shape } = storageTypeOf(type);
  const known = shape.reduce((count, size) => (size < 0 ? count : count * size), 1);
  const elements = numbers.map((x) => normalizer(element)(element instanceof FloatType ? x : BigInt(x)));
  return new ShapedData(
    shape.map((size) => (size < 0 ? numbers.length / known : size)),
    elements,
  );
}

/** The interpreter and the compiled `@main` both give `expected`. */
async function assertGives(text, inputs, ...expected) {
  const main = symbolIn(parsed(text), "main");
  const { inputs: types, results } = main.attribute("function_type").value;
  const args = inputs.map((numbers, i) => dataFor(types[i], numbers));
  const model = await modelOf(text);
  const outputs = await model.run(args.map((arg, i) => tensorOfData(arg, storageTypeOf(types[i]))));
  for (const [i, interpreted] of interpret(main, args).entries()) {
    const wanted = dataFor(results[i], expected[i]);
    assertRefines(interpreted, wanted);
    assertRefines(dataOfTensor(await outputs[i].toData(), storageTypeOf(results[i])), wanted);
  }
}

const rescale = (rounding, flags = {}) =>
  `rescale {rounding_mode = ${rounding}_ROUND, ${Object.entries({ scale32: true, per_channel: false, input_unsigned: false, output_unsigned: false, ...flags }).map((entry) => entry.join(" = "))}}`;
const window = "pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>";
const dilation = "dilation = array<i64: 1, 1>";
const HALF = "i32 := 1073741824";

// biome-ignore format: a table
const CASES = [
  ["add", ["?x1xf32 = 1 2", "1x2xf32 = 10 20"], "?x2xf32 = 11 21 12 22"],
  ["arithmetic_right_shift {round = true}", ["4xi8 = 5 -5 6 7", "4xi8 = 1 1 2 0"], "4xi8 = 3 -2 2 7"],
  ["mul", ["2xi32 = 2000000000 -3", "2xi32 = 4 1", "i8 := 2"], "2xi32 = 2000000000 -1"],
  ["mul", ["1xi8 = -128", "1xi8 = -128", "i8 := 0"], "1xi32 = 16384"],
  ["negate", ["2xi8 = -128 10", "i8 := 3", "i8 := 4"], "2xi8 = 127 -3"],
  ["maximum {nan_mode = IGNORE}", ["2xf32 = NaN 1", "2xf32 = 2 NaN"], "2xf32 = 2 1"],
  ["clamp {min_val = 0.0 : f32, max_val = 6.0 : f32}", ["3xf32 = NaN -1 9"], "3xf32 = NaN 0 6"],
  ["cast", ["5xf32 = 2.5 3.5 -1e9 1e9 NaN"], "5xi8 = 2 4 -128 127 0"],
  ["cast", ["2xf32 = 3e9 -3e9"], "2xi32 = 2147483647 -2147483648"],
  ["table", ["2xi16 = -32768 64", `513xi16 = ${Array.from({ length: 513 }, (_, i) => 2 * i).join(" ")}`], "2xi32 = 0 65664"],
  [rescale("SINGLE"), ["3xi32 = 1 5 4000", HALF, "i8 := 32", "i32 := 0", "i8 := -1"], "3xi8 = -1 0 127"],
  [rescale("DOUBLE"), ["3xi32 = 1 5 -2", HALF, "i8 := 32", "i32 := 0", "i8 := 0"], "3xi8 = 1 2 -1"],
  [rescale("SINGLE", { input_unsigned: true }), ["2xi8 = -1 0", HALF, "i8 := 30", "i8 := -128", "i8 := 0"], "2xi8 = 127 -128"],
  [rescale("SINGLE", { scale32: false, per_channel: true }), ["1x2xi16 = 8 8", "i16 := 1 3", "i8 := 2 3", "i16 := 0", "i16 := 0"], "1x2xi16 = 2 3"],
  [`conv2d {${window}, ${dilation}, acc_type = i32}`, ["?x1x2x1xi8 = 3 5", "2x1x2x1xi8 = 2 3 1 0", "i32 := 100", "i8 := 1", "i8 := 1"], "?x1x2x2xi32 = 104 98 110 96"],
  [`depthwise_conv2d {${window}, ${dilation}, acc_type = f32}`, ["1x1x1x2xf32 = 2 3", "1x2x2x2xf32 = 9 9 9 9 1 2 3 4", "f32 := 0.5", "f32 := 0.0", "f32 := 0.0"], "1x1x1x4xf32 = 2.5 4.5 9.5 12.5"],
  ["transpose_conv2d {out_pad = array<i64: 0, 0, -1, 1>, stride = array<i64: 1, 2>, acc_type = f32}", ["1x1x2x1xf32 = 1 10", "1x1x3x1xf32 = 1 2 3", "f32 := 0.0", "f32 := 0.0", "f32 := 0.0"], "1x1x5x1xf32 = 2 13 20 30 0"],
  [`avg_pool2d {${window}, kernel = array<i64: 1, 2>, acc_type = i32}`, ["1x1x3x1xi8 = 4 7 -8", "i8 := 1", "i8 := 0"], "1x1x3x1xi8 = 3 5 -2"],
  [`max_pool2d {${window}, kernel = array<i64: 1, 2>, nan_mode = IGNORE}`, ["1x1x3x1xf32 = NaN -7 NaN"], "1x1x3x1xf32 = NaN -7 -7"],
  ["matmul", ["1x1x2xi8 = 127 -128", "1x2x1xi8 = 2 3", "i8 := -128", "i8 := 1"], "1x1x1xi32 = 255"],
  ["argmax {axis = 1 : i32}", ["2x3xf32 = 1 NaN NaN 5 5 2"], "2xi32 = 1 0"],
  ["argmax {axis = 0 : i32, nan_mode = IGNORE}", ["3xf32 = NaN -Infinity NaN"], "i32 = 1"],
  ["reduce_product {axis = 0 : i32}", ["?x2xi32 = 1 2 3 4"], "1x2xi32 = 3 8"],
  ["fft2d {inverse = true}", ["1x1x4xf32 = 0 1 0 0", "1x1x4xf32 = 0 0 0 0"], "1x1x4xf32 = 1 0 -1 0", "1x1x4xf32 = 0 1 0 -1"],
  ["rfft2d", ["1x2x2xf32 = 1 2 3 4"], "1x2x2xf32 = 10 -2 -4 0", "1x2x2xf32 = 0 0 0 0"],
  ["pad", ["?xi8 = 1 2", "shape := 1 2", "i8 := 7"], "?xi8 = 7 1 2 7 7"],
  ["reshape", ["?x2xf32 = 1 2 3 4", "shape := -1 1"], "?x1xf32 = 1 2 3 4"],
  ["slice", ["?xf32 = 1 2 3", "shape := 1", "shape := -1"], "?xf32 = 2 3"],
  ["tile", ["2x1xf32 = 1 2", "shape := 2 2"], "4x2xf32 = 1 1 2 2 1 1 2 2"],
  ["scatter", ["1x3x1xf32 = 1 2 3", "1x2xi32 = 2 0", "1x2x1xf32 = 8 9"], "1x3x1xf32 = 9 2 8"],
  ["resize {mode = BILINEAR}", ["1x1x2x1xi8 = 8 16", "shape := 1 1 4 2", "shape := 0 -1", "shape := 0 1"], "1x1x4x1xi32 = 32 40 56 64"],
  ["resize {mode = NEAREST_NEIGHBOR}", ["1x1x2x1xf32 = 8 16", "shape := 1 1 2 1", "shape := 0 0", "shape := 0 1"], "1x1x4x1xf32 = 8 16 16 16"],
];

for (const [op, operands, ...results] of CASES)
  test(`tosa.${op.slice(0, 40)} of ${operands[0].slice(0, 24)}`, () => {
    const { text, inputs } = programOf(
      op,
      operands,
      results.map((result) => result.split(" ")[0]),
    );
    return assertGives(text, inputs, ...results.map((result, i) => operandOf(result, i).numbers));
  });

const Q = "!quant.uniform<u8:f32:0, {5.000000e-01:3,2.000000e+00}>";

/** As `mlir-opt` prints it. */
const STATEFUL = `module {
  tosa.variable @total = dense<1> : tensor<1xi32>
  func.func @main(%arg0: tensor<1xi32>, %arg1: tensor<?xf32>) -> (tensor<1xi32>, tensor<?xf32>, tensor<?x${Q}>) {
    %0 = tosa.variable_read @total : tensor<1xi32>
    %1 = tosa.while_loop (%arg2 = %0) : (tensor<1xi32>) -> tensor<1xi32> {
      %12 = tosa.greater %arg0, %arg2 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
      tosa.yield %12 : tensor<1xi1>
    } do {
    ^bb0(%arg2: tensor<1xi32>):
      %12 = tosa.add %arg2, %arg2 : (tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
      tosa.yield %12 : tensor<*xi32>
    }
    tosa.variable_write @total, %1 : tensor<1xi32>
    %2 = "tosa.const"() <{values = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %3 = tosa.cond_if %2 (%arg2 = %1) : tensor<i1> (tensor<1xi32>) -> tensor<1xi32> {
    ^bb0(%arg2: tensor<1xi32>):
      %12 = tosa.variable_read @total : tensor<1xi32>
      tosa.yield %12 : tensor<1xi32>
    } else {
    ^bb0(%arg2: tensor<1xi32>):
      tosa.yield %arg0 : tensor<1xi32>
    }
    %4 = quant.qcast %arg1 : tensor<?xf32> to tensor<?x${Q}>
    %5 = quant.dcast %4 : tensor<?x${Q}> to tensor<?xf32>
    %6 = tosa.dim %5 {axis = 0 : i32} : (tensor<?xf32>) -> !tosa.shape<1>
    %7 = tosa.const_shape  {values = dense<1> : tensor<1xindex>} : () -> !tosa.shape<1>
    %8 = tosa.add_shape %6, %7 : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
    %9 = tosa.log2_ceil_shape %8 : (!tosa.shape<1>) -> !tosa.shape<1>
    %10 = tosa.tile %5, %9 : (tensor<?xf32>, !tosa.shape<1>) -> tensor<*xf32>
    %11 = tosa.minimum %10, %10 {nan_mode = IGNORE} : (tensor<*xf32>, tensor<*xf32>) -> tensor<?xf32>
    return %3, %11, %4 : tensor<1xi32>, tensor<?xf32>, tensor<?x${Q}>
  }
}`;

test("custom forms print back as they were read", () => assert.equal(print(parsed(STATEFUL)).trim(), STATEFUL));

test("quantized types are read from the bytecode that mlir-opt writes", () => {
  const written =
    "TUzvUg1NTElSMjIuMS44AAEXBwEFCQUBAw8DAxEDHQMLAQMHAQcLBwcFBUt7AmsfAUELCQkDAQMAAAAAAAAAwH8L/gP6AwsBAQUBBfoHBQAAAAAAAACgfwAAAAAAAAAQgAUJAQQjBQFQAQEHBBMDBQUDAgEFBwkGAwEFAQA/CwUPDQURYnVpbHRpbgBtAHF1YW50AG1vZHVsZQB4AAgJAwUBAQ==";
  const text = print(parse(Buffer.from(written, "base64"), { dialects, allowUnregistered: true }));
  assert.ok(text.includes("<i8:f32, 5.000000e-01:-3>, !quant.uniform<u8<1:255>:f16:0, {2.500000e-01:2,3.000000e+00}>"));
});

test("variables, loops, branches, shapes, unranked tensors and quantized types work together", () =>
  assertGives(STATEFUL, [[5], [1.3, 1000]], [8], [1.5, 510, 1.5, 510], [6, 255]));

test("blocks keep their largest elements when they are scaled and multiplied", () => {
  const [X, D, S] = ["1x1x32xf32", "1x1x32xf4E2M1FN", "1x1x1xf8E8M0FNU"].map((type) => `tensor<${type}>`);
  const size = "{block_size = BLOCK_SIZE_32}";
  const text = `func.func @main(%x: ${X}) -> (${X}, tensor<1x1x1xf32>) {
    %d, %s = tosa.cast_to_block_scaled %x ${size} : (${X}) -> (${D}, ${S})
    %y = tosa.cast_from_block_scaled %d, %s ${size} : (${D}, ${S}) -> ${X}
    %p = tosa.matmul_t_block_scaled %d, %s, %d, %s ${size} : (${D}, ${S}, ${D}, ${S}) -> tensor<1x1x1xf32>
    return %y, %p : ${X}, tensor<1x1x1xf32>
  }`;
  const padded = (...first) => [...first, ...new Array(32 - first.length).fill(0)];
  return assertGives(text, [padded(-63, 25, 1)], padded(-48, 24), [2880]);
});

test("ops that do not fit their operands are refused, with the reason", async () => {
  for (const [op, operands, result, message] of [
    ["add", ["2xf32 =", "3xf32 ="], "3xf32", /broadcast-compatible/],
    ["abs", ["0xf32 ="], "0xf32", /tosa-conformant tensor/],
    ["negate", ["2xi16 =", "i16 := 1", "i16 := 0"], "2xi16", /zero point must be zero/],
    ["maximum {nan_mode = DROP}", ["2xf32 =", "2xf32 ="], "2xf32", /invalid nan_mode value: DROP/],
    [
      `max_pool2d {${window}, kernel = array<i64: 1, 2>}`,
      ["1x1x3x1xf32 ="],
      "1x1x4x1xf32",
      /the shape \[\?, 1, 3, \?\]/,
    ],
    ["reshape", ["6xf32 =", "shape := 4"], "4xf32", /cannot reshape 6 elements into 4/],
    ["slice", ["3xf32 =", "shape := 2", "shape := 2"], "2xf32", /'tosa.slice' op cannot be compiled: its slice leaves/],
    [
      'custom {operator_name = "f", domain_name = "d", implementation_attrs = ""}',
      ["2xf32 ="],
      "2xf32",
      /'f' of the domain 'd'/,
    ],
  ])
    await assert.rejects(modelOf(programOf(op, operands, [result]).text), message);
});
