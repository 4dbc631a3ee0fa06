import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, mainOf, modelOf, textAfter } from "../../testing/compiled.ts";

const words = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const FLOATS = Buffer.from(Float32Array.of(1.5, -2).buffer);

function safetensors(dtype, data, shape = [2]) {
  const header = Buffer.from(JSON.stringify({ __metadata__: {}, w: { dtype, shape, data_offsets: [0, data.length] } }));
  return Buffer.concat([words(header.length), header, data]);
}

/** An archive with the splat `s` of three `i16` sevens, and the data `w`. */
function archive() {
  const entry = (size, kind, name, ...rest) =>
    Buffer.concat(
      [words(size), Buffer.of(kind, 0, 0, 0), words(0, name, 1, 0, 0, 0), ...rest],
      16 * Math.ceil(size / 16),
    );
  const header = Buffer.concat([Buffer.from("IRPA\0\0\0\0"), words(88, 0, 0, 2, 96, 176, 272, 2, 274, 8, 0)]);
  return Buffer.concat([
    header,
    entry(85, 1, 0, words(6, 7, 0), Buffer.of(2)),
    entry(76, 2, 1, words(0, 8)),
    Buffer.from("sw"),
    FLOATS,
  ]);
}

const loading = (value, type) =>
  `util.global private @w = ${value} : ${type}\n${mainOf("", type, `%r = util.global.load @w : ${type}`)}`;
const named = (name, type) => loading(`#flow.parameter.named<${name}>`, type);

async function resultOf(text, options) {
  const [result] = await (await modelOf(text, options)).run();
  return [...(await result.toData()).data];
}

test("parameters come from .safetensors and .irpa files, by scope", async () => {
  const parameters = [
    { bytes: archive() },
    { scope: "model", bytes: safetensors("F32", FLOATS) },
    { scope: "packed", bytes: safetensors("U8", Buffer.of(0x21, 0x0f)) },
  ];
  assert.deepEqual(await resultOf(named('"w"', "tensor<2xf32>"), { parameters }), [1.5, -2]);
  assert.deepEqual(await resultOf(named('"s"', "tensor<3xi16>"), { parameters }), [7, 7, 7]);
  assert.deepEqual(await resultOf(named('"model"::"w"', "tensor<1x2xf32>"), { parameters }), [1.5, -2]);
  assert.deepEqual(await resultOf(named('"packed"::"w"', "tensor<3xi4>"), { parameters }), [1, 2, -1]);
});

test("the first file that has a key counts, and any byte but 0 is true", async () => {
  const parameters = [Buffer.of(2, 0), Buffer.of(0, 1)].map((data) => ({ bytes: safetensors("BOOL", data) }));
  assert.deepEqual(await resultOf(named('"w"', "tensor<2xi1>"), { parameters }), [1, 0]);
});

test("a parameter that is missing or does not fit is refused", async () => {
  const parameters = [
    { bytes: safetensors("F32", FLOATS) },
    { scope: "archive", bytes: archive() },
    { scope: "bytes", bytes: safetensors("I8", FLOATS, [4, 2]) },
  ];
  for (const [name, type, message] of [
    ['"model"::"w"', "tensor<2xf32>", /--iree-parameter-import=model=FILE/],
    ['"archive"::"w"', "tensor<3xf32>", /has 8 bytes/],
    ['"w"', "tensor<2xi32>", /stored as f32, not as i32/],
    ['"bytes"::"w"', "tensor<2xf32>", /stored as si8, not as f32/],
    ['"bytes"::"w"', "tensor<4x2xui8>", /stored as si8, not as ui8/],
    ['"bytes"::"w"', "tensor<2x4xi8>", /shape \[4, 2\], not \[2, 4\]/],
    ['"bytes"::"w"', "tensor<2x8xi4>", /shape \[4, 2\], not \[2, 8\]/],
    ['"w"', "tensor<4xf16>", /stored as f32, not as f16/],
  ])
    await assert.rejects(modelOf(named(name, type), { parameters }), message);
});

test("a file that is cut short anywhere is refused", () => {
  for (const whole of [archive(), safetensors("F32", FLOATS)])
    for (let length = 0; length < whole.length; length += 7)
      assert.throws(
        () => textAfter("", "input", { parameters: [{ name: "p", bytes: whole.subarray(0, length) }] }),
        /cannot read parameters from p/,
      );
});

test("elided weights are refused, or get the same stand-ins each time", async () => {
  const text = loading("dense_resource<__elided__>", "tensor<4xf32>");
  await assert.rejects(modelOf(text), /--stand-in-weights/);
  const values = await resultOf(text, { standInWeights: true });
  assert.equal(new Set(values).size, 4);
  assert.deepEqual(await resultOf(text, { standInWeights: true }), values);
});

test("demoted floats keep the signature and their bits", async () => {
  const text = mainOf(
    "%a: tensor<?xf64>, %b: f32",
    "tensor<?xf64>, f64",
    `
    %c = arith.constant 0.1 : f64
    %wide = arith.extf %b : f32 to f64
    %sum = arith.addf %wide, %c : f64
    %bits = arith.bitcast %sum : f64 to i64
    %sign = arith.constant 0x8000000000000000 : i64
    %flipped = arith.xori %bits, %sign : i64
    %s = arith.bitcast %flipped : i64 to f64
    %r = linalg.mul ins(%a, %a : tensor<?xf64>, tensor<?xf64>) outs(%a : tensor<?xf64>) -> tensor<?xf64>`,
    "%r, %s",
  );
  assert.doesNotMatch(textAfter(text, "fuse", { demoteF64: true }), /arith.(add|mul)f .*f64/);
  await assertCompiles(text, [[9]], { demoteF64: true });
});

test("a constant that demotion would make infinite is an error", async () => {
  const options = { demoteF64: true };
  assert.deepEqual(await resultOf(loading("dense<[0.1, 0x7FF0000000000000]>", "tensor<2xf64>"), options), [
    Math.fround(0.1),
    Infinity,
  ]);
  await assert.rejects(modelOf(loading("1.0e300", "f64"), options), /1e\+300 does not fit in f32/);
});
