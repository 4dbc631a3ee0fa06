import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeFloat, encodeFloat, FLOAT_FORMATS, range, roundFloat } from "../../dialects/kit.ts";
import { assertCompiles, modelOf, routinesOf } from "../../testing/compiled.ts";
import { allValuesOf, combinations, ScalarProgram, sampleRows } from "../../testing/elementwise.ts";

const FORMATS = FLOAT_FORMATS.filter(({ width }) => width <= 64);
const BINARY = ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf"];
const UNARY = [
  "absf",
  "sqrt",
  "floor",
  "ceil",
  "trunc",
  "round",
  "roundeven",
  "isfinite",
  "isinf",
  "isnan",
  "isnormal",
];
const MODES = ["to_nearest_even", "to_nearest_away", "upward", "downward", "toward_zero"];
const INTEGERS = ["i1", "i8", "i16", "i32", "i40", "i64"];

/** Numbers on, just below and just above the midpoints between the values of `format`, from end to end. */
function nearTies(format, wide) {
  const stride = 2 ** Math.max(format.width - 8, 0);
  const patterns = range(2 ** Math.min(format.width, 8)).flatMap((i) => [i * stride, (i + 1) * stride - 2]);
  return patterns.flatMap((bits) => {
    const [x, y] = [0n, 1n].map((step) => decodeFloat(format, BigInt(Math.max(bits, 0)) + step));
    const tie = encodeFloat(wide, (x + y) / 2);
    return [-1n, 0n, 1n].map((step) => [decodeFloat(wide, BigInt.asUintN(wide.width, tie + step))]);
  });
}

for (const format of FORMATS) {
  const t = format.name;

  test(`arithmetic on ${t} is rounded correctly`, () =>
    ScalarProgram.ofEach(
      [t, t],
      [
        ...BINARY.map((name) => `arith.${name} %a, %b : ${t}`),
        ...UNARY.map((name) => `math.${name} %a : ${t}`),
        ...["oeq", "olt", "uge", "one", "uno"].map((predicate) => `arith.cmpf ${predicate}, %a, %b : ${t}`),
        `arith.negf %a : ${t}`,
        `arith.subf %product, %a : ${t}`,
        `math.copysign %a, %number : ${t}`,
        `math.clampf %a to [%b, %product] : ${t}`,
      ],
      `%product = arith.mulf %a, %b : ${t}; %one = arith.constant 1.0 : ${t}
       %isNaN = math.isnan %b : ${t}; %number = arith.select %isNaN, %one, %b : ${t}`,
    ).assertMatches());

  test(`fma of ${t} rounds once`, () => {
    const program = ScalarProgram.ofEach([t, t, t], [`math.fma %a, %b, %c : ${t}`]);
    const pairs = sampleRows(program.inputs.slice(1));
    const addendsFor = (a, b, i) => [-a * b, 1.3 * a * b, pairs[(i * 31) % pairs.length][0]];
    return program.assertMatches(
      pairs.flatMap(([a, b], i) => addendsFor(a, b, i).map((c) => [a, b, roundFloat(format, c)])),
    );
  });

  test(`${t} converts to and from integers`, async () => {
    const toIntegers = INTEGERS.flatMap((to) => ["fptosi", "fptoui"].map((name) => `arith.${name} %a : ${t} to ${to}`));
    await ScalarProgram.ofEach([t], toIntegers).assertMatches();
    const casts = (from, x) => ["sitofp", "uitofp"].map((name) => `arith.${name} ${x} : ${from} to ${t}`);
    const narrower = INTEGERS.slice(0, -1);
    const program = ScalarProgram.ofEach(
      ["i64"],
      [...casts("i64", "%a"), ...narrower.flatMap((from) => casts(from, `%${from}`))],
      narrower.map((to) => `%${to} = arith.trunci %a : i64 to ${to}`).join(";"),
    );
    const ties = [30n, 62n].flatMap((top) =>
      [-1n, 0n, 1n].map((nudge) => (1n << top) + ((1n << top) >> BigInt(format.fractionBits + 1)) + nudge),
    );
    await program.assertMatches([...sampleRows(program.inputs), ...ties.flatMap((n) => [[n], [-n]])]);
  });

  if (format.width === 64) continue;

  test(`${t} widens`, () => {
    const wider = FORMATS.filter(({ width }) => width > format.width);
    const program = ScalarProgram.ofEach(
      [t],
      wider.map(({ name }) => `arith.extf %a : ${t} to ${name}`),
    );
    return program.assertMatches();
  });

  for (const wide of FORMATS.filter(({ width }) => width >= 32 && width > format.width))
    test(`${wide.name} narrows to ${t} in every mode`, () => {
      const program = ScalarProgram.ofEach(
        [wide.name],
        ["", ...MODES].map((mode) => `arith.truncf %a ${mode} : ${wide.name} to ${t}`),
      );
      return program.assertMatches([...sampleRows(program.inputs), ...nearTies(format, wide)]);
    });
}

test("a subnormal product just above a tie rounds up", () =>
  ScalarProgram.ofEach(["tf32", "tf32"], ["arith.mulf %a, %b : tf32"]).assertMatches([
    [1419 * 2 ** -79, 1478 * 2 ** -79],
  ]));

test("every f16 is decoded and encoded", () => {
  const program = ScalarProgram.ofEach(["f16"], ["arith.extf %a : f16 to f32", "arith.negf %a : f16"]);
  return program.assertMatches(combinations([allValuesOf(program.inputs[0])]));
});

test("a choice between two compared floats keeps NaN and the sign of zero", () =>
  ScalarProgram.ofEach(
    ["f32", "f32"],
    ["%less", "%greater"].flatMap((test) => ["%a, %b", "%b, %a"].map((arms) => `arith.select ${test}, ${arms} : f32`)),
    "%less = arith.cmpf olt, %a, %b : f32; %greater = arith.cmpf ogt, %a, %b : f32",
  ).assertMatches());

for (const t of ["f32", "f64"]) {
  test(`fma of ${t} rounds a subnormal result once`, () => {
    const program = ScalarProgram.ofEach([t, t, t], [`math.fma %a, %b, %c : ${t}`]);
    const { bias, fractionBits } = program.inputs[0].format;
    const [epsilon, least] = [2 ** -fractionBits, 2 ** (1 - bias - fractionBits)];
    const nearOne = [1, 1 + epsilon, 1 - epsilon, 1 - epsilon / 2, -1 - epsilon];
    const addends = [1, 2, 2 ** fractionBits - 1, 2 ** fractionBits + 1, 2 ** (fractionBits - 1) + 1].map(
      (n) => n * least,
    );
    const factors = [nearOne.map((x) => x * 2 ** -bias * 2 ** 10), nearOne.map((x) => x * epsilon * 2 ** -10)];
    return program.assertMatches(combinations([...factors, addends]));
  });

  const isClose = (a, b) =>
    Object.is(a, b) ||
    (b !== 0 && Math.abs(a - b) <= (t === "f32" ? 4e-7 : 7e-16) * Math.abs(b) + (t === "f32" ? 2e-45 : 5e-324));

  test(`powers of ${t} with constant exponents keep their special cases`, () => {
    const exponents = [-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 5];
    return ScalarProgram.ofEach(
      [t],
      exponents.map((_, i) => `math.powf %a, %y${i} : ${t}`),
      exponents.map((y, i) => `%y${i} = arith.constant ${y.toFixed(1)} : ${t}`).join(";"),
    ).assertMatches(undefined, isClose);
  });

  for (const n of ["i1", "i8", "i32", "i64"])
    test(`${t} to the power of an ${n}`, () =>
      new ScalarProgram([t, n], [t], `%r = math.fpowi %a, %b : ${t}, ${n}`).assertMatches(undefined, isClose));

  test(`sincos of ${t} gives both`, () =>
    new ScalarProgram([t], [t, t], `%r:2 = math.sincos %a : ${t}`).assertMatches(undefined, isClose));

  test(`maxnumf and minnumf of ${t} with a constant`, () =>
    ScalarProgram.ofEach(
      [t],
      ["maxnumf", "minnumf"].flatMap((name) =>
        ["%a, %zero", "%minus, %a"].map((operands) => `arith.${name} ${operands} : ${t}`),
      ),
      `%zero = arith.constant 0.0 : ${t}; %minus = arith.constant -0.0 : ${t}`,
    ).assertMatches());
}

test("functions of narrow floats are within one step", () =>
  ScalarProgram.ofEach(
    ["f16"],
    ["exp", "log", "tanh", "erf", "sin", "rsqrt"].map((name) => `math.${name} %a : f16`),
  ).assertMatches(
    undefined,
    (a, b) => Object.is(a, b) || Math.abs(a - b) <= Math.max(2 ** -10 * Math.abs(b), 2 ** -24),
  ));

for (const [narrow, scale, wide] of [
  ["f4E2M1FN", "f8E8M0FNU", "f32"],
  ["f8E4M3FN", "f16", "bf16"],
  ["f32", "f32", "f64"],
])
  test(`${narrow} scales by ${scale} to and from ${wide}`, async () => {
    await ScalarProgram.ofEach(
      [narrow, scale],
      [`arith.scaling_extf %a, %b : ${narrow}, ${scale} to ${wide}`],
    ).assertMatches();
    await ScalarProgram.ofEach(
      [wide, scale],
      ["", "toward_zero"].map((mode) => `arith.scaling_truncf %a, %b ${mode} : ${wide}, ${scale} to ${narrow}`),
    ).assertMatches();
  });

for (const t of ["f32", "f16"])
  test(`a maxnumf reduction of ${t} skips NaN`, () =>
    assertCompiles(
      `func.func @main(%x: tensor<3x?x${t}>) -> tensor<3x${t}> {
        %start = arith.constant dense<-1.0> : tensor<3x${t}>
        %roots = math.sqrt %x : tensor<3x?x${t}>
        %r = linalg.reduce { arith.maxnumf } ins(%roots : tensor<3x?x${t}>) outs(%start : tensor<3x${t}>) dimensions = [1]
        return %r : tensor<3x${t}>
      }`,
      [[1], [37]],
    ));

test("a long sum of f16 keeps growing, and its total is rounded", async () => {
  const model = await modelOf(`func.func @main(%x: tensor<?x?xf32>) -> tensor<f32> {
    %halves = arith.truncf %x : tensor<?x?xf32> to tensor<?x?xf16>
    %zero = arith.constant dense<0.0> : tensor<f16>
    %sum = linalg.reduce { arith.addf } ins(%halves : tensor<?x?xf16>) outs(%zero : tensor<f16>) dimensions = [0, 1]
    %r = arith.extf %sum : tensor<f16> to tensor<f32>
    return %r : tensor<f32>
  }`);
  const [total] = await model.run([{ shape: [3, 2049], data: new Float32Array(6147).fill(1) }]);
  assert.deepEqual([...(await total.read())], [6148]);
});

for (const type of ["f16", "bf16"])
  test(`a matmul of ${type} is scheduled as one, and sums in f32`, async () => {
    const [A, B, C] = ["8x?", "?x64", "8x64"].map((shape) => `tensor<${shape}x${type}>`);
    const text = `func.func @main(%a: ${A}, %b: ${B}) -> tensor<8x64xf32> {
      %zero = arith.constant dense<0.0> : ${C}
      %c = linalg.matmul ins(%a, %b : ${A}, ${B}) outs(%zero : ${C}) -> ${C}
      %r = arith.extf %c : ${C} to tensor<8x64xf32>
      return %r : tensor<8x64xf32>
    }`;
    assert.ok(routinesOf(text).some((kind) => /matmul|fewrows/.test(kind)));
    const ones = (...shape) => ({
      type,
      shape,
      data: new Uint16Array(shape[0] * shape[1]).fill(type === "f16" ? 0x3c00 : 0x3f80),
    });
    const [sums] = await (await modelOf(text)).run([ones(8, 4096), ones(4096, 64)]);
    assert.deepEqual([...new Set(await sums.read())], [4096]);
  });

for (const [low, high] of [
  [-128, 127],
  [-2.5, 0.5],
  [-(2 ** 22), 2 ** 22],
  [0, 2 ** 24],
])
  test(`a float that is clamped from ${low} to ${high} converts toward zero`, async () => {
    const T = "tensor<19xf32>";
    const model = await modelOf(`func.func @main(%x: ${T}) -> (tensor<19xi32>, tensor<19xi32>) {
      %low = arith.constant dense<${low.toFixed(1)}> : ${T}
      %high = arith.constant dense<${high.toFixed(1)}> : ${T}
      %raised = arith.maximumf %x, %low : ${T}
      %a = arith.minimumf %raised, %high : ${T}
      %lowered = arith.minimumf %x, %high : ${T}
      %b = arith.maximumf %lowered, %low : ${T}
      %i = arith.fptosi %a : ${T} to tensor<19xi32>
      %j = arith.fptosi %b : ${T} to tensor<19xi32>
      return %i, %j : tensor<19xi32>, tensor<19xi32> }`);
    const magnitudes = [0, 0.5, 0.75, 1.5, 127.5, 128.5, 2 ** 22 - 0.5, 2 ** 23 + 1, Infinity];
    const data = [3, ...magnitudes, ...magnitudes.map((x) => -x)];
    const expected = data.map((x) => Math.min(Math.max(x, low), high) | 0);
    for (const result of await model.run([{ shape: [19], data }]))
      assert.deepEqual([...(await result.read())], expected);
  });
