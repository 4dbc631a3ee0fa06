import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { loadOnDemand } from "../../compiler/on-demand/loaders.ts";
import { interpret } from "../../interpreter/interpreter.ts";
import { dataOfTensor } from "../../interpreter/tensors.ts";
import { Context } from "../../ir/context.ts";
import { symbolIn } from "../../ir/symbols.ts";
import { bytecodeChunks } from "../../syntax/bytecode/write.ts";
import { parseTypeText } from "../../syntax/parse.ts";
import { print } from "../../syntax/print.ts";
import { assertRefines, modelOf } from "../../testing/compiled.ts";
import { optimized } from "../../testing/ir.ts";
import { parseTensor } from "../../tools/calls/tensor-text.ts";

const dialects = await loadOnDemand(["complex", "flow", "iree_cpu", "torch", "torch_c"]);
const read = (input) => parse(input, { dialects });
const dataOf = (tensor) =>
  dataOfTensor(tensor, parseTypeText(new Context([]), `tensor<${[...tensor.shape, tensor.type].join("x")}>`));
const valuesIn = (text, key) =>
  [...text.matchAll(new RegExp(`^// ${key}: (.*)`, "gm"))].map(([, value]) => parseTensor(value, assert.fail));

for (const file of ["flow", "linalg-ext", "onnx"])
  for (const text of readFileSync(`src/frontends/iree/fixtures/${file}.mlir`, "utf8").split("// -----"))
    test(/CASE: (.*)/.exec(text)[1], async () => {
      const module = read(text);
      const printed = print(module);
      for (const form of [printed, print(module, { generic: true }), Buffer.concat(bytecodeChunks(module))])
        assert.equal(print(read(form)), printed);

      const inputs = valuesIn(text, "INPUT");
      const expected = valuesIn(text, "RESULT");
      const model = await modelOf(text);
      const compiled = await Promise.all((await model.run(inputs)).map((tensor) => tensor.toData()));
      assert.deepEqual(
        compiled.map(({ type }) => type),
        expected.map(({ type }) => type),
      );
      const interpreted = file === "onnx" ? [] : interpret(symbolIn(module, "main"), inputs.map(dataOf));
      for (const results of [compiled.map(dataOf), interpreted])
        for (const [i, result] of results.entries()) assertRefines(result, dataOf(expected[i]));
    });

const DEVICE = `#target = #hal.executable.target<"llvm-cpu", "elf", {resolver = #iree_cpu.cpu_encoding_resolver<>}>
module attributes {stream.affinity.default = #hal.device.affinity<@device>} {
  util.global private @device = #hal.device.target<"local", [#target]> : !hal.device
  util.global private @weight <inlining_policy = #util.inline.never> = dense<2> : tensor<i32>
  util.func public @main(%x: !hal.buffer_view, %unused: !hal.buffer_view) -> !hal.buffer_view attributes {iree.reflection = {iree.abi.declaration = "sync func @main(%input0: tensor<?xf32>, %input1: tensor<2xui8>) -> (%output0: tensor<?xf32>)"}} {
    util.return %x : !hal.buffer_view
  }
}`;

test("a device is kept whole, with its aliases, for as long as an attribute names it", () => {
  const printed = optimized(DEVICE, "symbol-dce", { dialects });
  assert.match(printed, /@device = #hal.device.target<"local", \[#hal.executable.target<"llvm-cpu", "elf"/);
  assert.doesNotMatch(printed, /@weight/);
});

test("the declaration says what an argument holds where no import does", async () => {
  const { inputs } = (await modelOf(DEVICE)).signature();
  assert.deepEqual(
    inputs.map(({ type, shape }) => [type, shape]),
    [
      ["f32", [null]],
      ["ui8", [2]],
    ],
  );
  await assert.rejects(modelOf(DEVICE.replace("iree.reflection", "other")), /what type of tensor its argument 0 is/);
});

test("a write to an input is refused, since callers would not see it", async () => {
  const text = `util.func public @main(%x: !hal.buffer_view) {
    %0 = hal.tensor.import %x : !hal.buffer_view -> tensor<2xf32>
    %1 = arith.negf %0 : tensor<2xf32>
    %2 = hal.tensor.alias %1 : tensor<2xf32> to %x : !hal.buffer_view
    util.return
  }`;
  await assert.rejects(modelOf(text), /'hal.tensor.alias' op cannot be compiled: it writes to an input/);
});

test("the verifier checks sizes, bindings and indices", () => {
  const cases = [
    ["flow.tensor.reshape %x : tensor<4xf32> -> tensor<5xf32>", /differ in size/],
    ["flow.tensor.reshape %x : tensor<4xf32> -> tensor<?xf32>", /has 0 dynamic sizes, but its types need 1/],
    ["flow.tensor.load %x : tensor<4xf32>", /needs an index for each dimension/],
    ["flow.dispatch @a::@b(%x) : (tensor<4xf32>) -> %x", /undefined entry point/],
    ["flow.dispatch.workgroups(%x) : (tensor<4xf32>) -> %x = (%y: f32) { flow.return }", /cannot pass 'tensor<4xf32>'/],
    [
      "iree_linalg_ext.gather dimension_map = [0] ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>",
      /row of integer indices/,
    ],
  ];
  for (const [op, message] of cases)
    assert.throws(() => read(`func.func @main(%x: tensor<4xf32>) { %0 = ${op}\n return }`), message);
});

test("an op of a later stage is refused with advice", () => {
  assert.throws(
    () => read("stream.executable private @kernels {}"),
    ({ diagnostic }) => /up to --compile-to=flow/.test(diagnostic.notes[0].message),
  );
});
