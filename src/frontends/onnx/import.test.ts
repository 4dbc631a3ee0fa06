import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { constantElements, DiagnosticError } from "../../dialects/kit.ts";
import { print } from "../../syntax/print.ts";
import { onnxModel, runOnnx } from "../../testing/onnx.ts";
import { importOnnx } from "./import.ts";

const textOf = async (spec, options) => print(await importOnnx(onnxModel(spec), options), { debugInfo: true });
const ADD = { inputs: { x: "float32[n]", y: "float32[m]" }, nodes: ["z = Add(x, y)"] };

test("names survive, and a node is its ops' location", async () => {
  const text = await textOf(ADD);
  assert.match(text, /tessera.name = "x".*tessera.name = "y".*tessera.name = "z"/);
  assert.match(text, /loc\("z"\)/);
});

test("a dynamic size broadcasts if it turns out to be 1", async () => {
  assert.deepEqual(await runOnnx(ADD, ["float32[1] 10", "float32[2] 1 2"]), ["[2] 11 12"]);
  assert.deepEqual(await runOnnx(ADD, ["float32[2] 1 2", "float32[1] 10"]), ["[2] 11 12"]);
  assert.deepEqual(await runOnnx(ADD, ["float32[1] 1", "float32[0]"]), ["[0]"]);
  await assert.rejects(
    runOnnx(ADD, ["float32[2] 1 2", "float32[3] 1 2 3"]),
    /z: the shapes .* cannot be broadcast together \([23] must equal [23]/,
  );
});

// biome-ignore format: one case a line, as a node, its inputs and the message
const MISMATCHES = [
  ["y = Add(a, b)", ["float32[2]", "float32[3]"], /broadcast together \([23] must equal [23]/],
  ["y = MatMul(a, b)", ["float32[1,2]", "float32[3,1]"], /cannot be multiplied \(.*[23].* must equal [23]/],
  ["y = Conv(a, b)", ["float32[1,1,2]", "float32[1,1,3]"], /dimension 2 of its padded input is smaller than its window \(.*2.* must be at least 3/],
  ["y = Conv(a, b)", ["float32[1,2,1]", "float32[1,3,1]"], /channels.*[23].* must equal [23]/],
  ["y = LayerNormalization(a, b)", ["float32[1,2]", "float32[3]"], /cannot be broadcast to .*[23].* must equal [23]/],
];

for (const [node, types, message] of MISMATCHES)
  test(`${node} says which sizes do not fit, whether they are static or not`, async () => {
    const zeros = types.map((type) => type + " 0".repeat(type.match(/\d+(?=[,\]])/g).reduce((a, b) => a * b, 1)));
    for (const [a, b] of [types, types.map((type) => type.replace(/\d+(?=[,\]])/g, "?"))])
      await assert.rejects(runOnnx({ inputs: { a, b }, nodes: [node] }, zeros), message);
  });

test("equal symbols are checked once, and then need no broadcast", async () => {
  const spec = { ...ADD, inputs: { x: "float32[n]", y: "float32[n]" } };
  assert.doesNotMatch(await textOf(spec), /select|tensor.extract/);
  assert.match(await textOf(spec, { sizeHints: false }), /select/);
});

test("nodes may come in any order, even where a branch reads a later one", async () => {
  const branches = { then_branch: { nodes: ["t = Identity(a)"] }, else_branch: { nodes: ["e = Identity(x)"] } };
  const nodes = ["y = Relu(z)", ["z = If(c)", branches], "a = Neg(b)", "b = Add(x, x)"];
  const spec = { inputs: { c: "bool[]", x: "float32[1]" }, nodes, outputs: ["y"] };
  assert.deepEqual(await runOnnx(spec, ["bool[] 1", "float32[1] -3"]), ["[1] 6"]);
});

test("a sparse initializer lists positions or coordinates", async () => {
  const sparse = { a: ["float32[2] 5 7", "int64[2] 1 2", [2, 2]], b: ["float32[2] 1 1", "int64[2,2] 0 0 1 0", [2, 2]] };
  assert.deepEqual(await runOnnx({ sparse, nodes: ["y = Add(a, b)"] }, []), ["[2,2] 1 5 8 0"]);
});

test("symbols can be given static sizes", async () => {
  assert.match(await textOf(ADD, { sizes: { n: 3, m: 1 } }), /-> \(tensor<3xf32>/);
});

test("a chain of shape operators leaves no tensor code", async () => {
  const text = await textOf({
    inputs: { x: "float32[batch,length,12]" },
    constants: { front: "int64[2] 0 1", rest: "int64[2] 3 -1" },
    nodes: [
      "shape = Shape(x)",
      "kept = Gather(shape, front)",
      ["split = Concat(kept, rest)", { axis: 0 }],
      "y = Reshape(x, split)",
    ],
  });
  assert.match(text, /-> \(tensor<\?x\?x3x4xf32>/);
  assert.doesNotMatch(text, /linalg|tensor.concat/);
});

test("weights are views of the file", async () => {
  const bytes = onnxModel({ constants: { w: "float32[3] 1 2 3" }, nodes: ["y = Identity(w)"] });
  const buffers = [];
  (await importOnnx(bytes)).walk((op) => void buffers.push(constantElements(op.results[0])?.bytes.buffer));
  assert.ok(buffers.includes(bytes.buffer));
});

test("If joins branches of different sizes", async () => {
  const branches = {
    then_branch: { nodes: [["a = Concat(x, x)", { axis: 0 }]] },
    else_branch: { nodes: ["b = Neg(x)"] },
  };
  const spec = { inputs: { c: "bool[]", x: "float32[1]" }, nodes: [["y = If(c)", branches]] };
  assert.deepEqual(await runOnnx(spec, ["bool[] 1", "float32[1] 3"]), ["[2] 3 3"]);
  assert.deepEqual(await runOnnx(spec, ["bool[] 0", "float32[1] 3"]), ["[1] -3"]);
});

test("Loop grows a state and stacks items until its condition fails", async () => {
  const body = {
    inputs: { i: "int64[]", c: "bool[]", sofar: "float32[k]" },
    nodes: [["longer = Concat(sofar, x)", { axis: 0 }], "size = Size(longer)", "more = Less(size, five)"],
    outputs: ["more", "longer", "size"],
  };
  const spec = {
    inputs: { limit: "int64[]", x: "float32[1]" },
    constants: { yes: "bool[] 1", five: "int64[] 5" },
    nodes: [["all, sizes = Loop(limit, yes, x)", { body }]],
  };
  assert.deepEqual(await runOnnx(spec, ["int64[] 99", "float32[1] 7"]), ["[5] 7 7 7 7 7", "[4] 2 3 4 5"]);
  assert.deepEqual(await runOnnx(spec, ["int64[] 0", "float32[1] 7"]), ["[1] 7", "[0]"]);
});

test("a loop's body may be the first to read an initializer", async () => {
  const body = { inputs: { i: "", c: "" }, nodes: ["item = Gather(table, i)"], outputs: ["c", "item"] };
  const spec = {
    inputs: { n: "int64[]" },
    constants: { table: "float32[3] 5 6 7" },
    nodes: [["y = Loop(n, )", { body }]],
  };
  assert.deepEqual(await runOnnx(spec, ["int64[] 2"]), ["[2] 5 6"]);
});

test("Scan runs in either direction", async () => {
  const body = {
    inputs: { sum: "float32[]", item: "float32[]" },
    nodes: ["next = Add(sum, item)"],
    outputs: ["next", "next"],
  };
  const spec = {
    inputs: { x: "float32[n]" },
    constants: { zero: "float32[] 0" },
    nodes: [["total, sums = Scan(zero, x)", { body, num_scan_inputs: 1, scan_input_directions: [1] }]],
  };
  assert.deepEqual(await runOnnx(spec, ["float32[3] 1 2 3"]), ["[] 6", "[3] 3 5 6"]);
});

test("in opset 8, Scan has a batch whose items have their own lengths", async () => {
  const body = { inputs: { sum: "", item: "" }, nodes: ["next = Add(sum, item)"], outputs: ["next", "next"] };
  const spec = {
    opset: 8,
    inputs: { x: "float32[b,n]" },
    constants: { lengths: "int64[2] 2 1", zeros: "float32[2] 0 0" },
    nodes: [["total, sums = Scan(lengths, zeros, x)", { body, num_scan_inputs: 1 }]],
  };
  assert.deepEqual(await runOnnx(spec, ["float32[2,2] 1 2 3 4"]), ["[2] 3 3", "[2,2] 1 3 3 0"]);
});

test("an attribute is not refused just because an empty input leaves it without effect", async () => {
  const inputs = { boxes: "float32[1,0,4]", scores: "float32[1,1,0]" };
  const nodes = [["y = NonMaxSuppression(boxes, scores)", { center_point_box: 1 }]];
  assert.deepEqual(await runOnnx({ inputs, nodes }, Object.values(inputs)), ["[0,3]"]);
});

test("a local function gets its caller's attributes", async () => {
  const functions = { Leak: { inputs: { a: "" }, nodes: [["b = LeakyRelu(a)", { alpha: { reference: "slope" } }]] } };
  const spec = {
    functions,
    inputs: { x: "float32[1]" },
    nodes: [["y = local.Leak(x)", { slope: { float: 0.5 } }], "z = local.Leak(y)"],
  };
  assert.deepEqual(await runOnnx(spec, ["float32[1] -200"]), ["[1] -1"]);
});

const withNodes = (...nodes) => onnxModel({ inputs: { x: "float32[2,3]" }, nodes });
const external = (location) => onnxModel({ constants: { w: `float32[2] @${location} 4` }, nodes: ["y = Neg(w)"] });
const doubling = (_, i) => [
  `F${i}`,
  { nodes: i ? [`a = local.F${i - 1}()`, `y = local.F${i - 1}()`] : ["y = Neg(x)"] },
];
const encode = (text) => new TextEncoder().encode(text);

// biome-ignore format: one case a line
const REFUSALS = [
  [new Uint8Array(), /the file is empty/],
  [encode("<!DOCTYPE html>"), /not an ONNX model/],
  [encode("version https://git-lfs.github.com/spec/v1\n"), /Git LFS pointer/],
  [onnxModel(ADD).subarray(0, 30), /the file is truncated/],
  [withNodes("a = Frob(x)", "b = Frob(a)", "c = local.Twist(b)"), /Frob \(opset 24\) at 'a', 'b'\n {2}local.Twist \(opset 1\) at 'c'/],
  [onnxModel({ ...ADD, opset: 99 }), /Add \(opset 99; opsets 7 to \d+ are supported\)/],
  [withNodes("y = MatMul(x, x)"), /node 'y' \(MatMul\): the shapes \[2, 3\] and \[2, 3\] cannot be multiplied/],
  [withNodes("y = Add(x)"), /its input 1 is missing/],
  [withNodes("y = Neg(y)"), /no input, initializer or earlier node gives 'y'/],
  [withNodes(["y = Softmax(x)", { axis: 2 }]), /the axis 2 is out of range for rank 2/],
  [withNodes(["y = Neg(x)", { twice: 0 }]), /node 'y' \(Neg\): its attribute 'twice' is not supported/],
  [withNodes("y = Neg(x, x)"), /its input 1 is not supported/],
  [onnxModel({ constants: { x: "float32[0,3]" }, nodes: [["y = com.microsoft.MatMulNBits(x, x, x)", { K: 3, N: 2, weight_prepacked: 1 }]] }), /'weight_prepacked' is supported only as 0, not 1/],
  [withNodes(["y = LpNormalization(x)", { p: 3 }]), /its p 3 is not one of 2, 1/],
  [withNodes(["y = Cast(x)", { to: 8 }]), /the element type string is not supported/],
  [onnxModel({ functions: { F: { nodes: ["y = local.F()"] } }, nodes: ["y = local.F()"] }), /the function calls itself/],
  [onnxModel({ functions: Object.fromEntries(Array.from({ length: 30 }, doubling)), nodes: ["y = local.F29()"] }), /limit of 1000000 nodes/],
  [onnxModel({ sparse: { a: ["float32[1] 1", "int64[1] 4", [2, 2]] }, nodes: ["y = Neg(a)"] }), /its index 4 is out of range/],
  [withNodes("y = SplitToSequence(x)"), /the output 'y' is a sequence, not a tensor/],
  [external("absent.bin"), /the external data 'absent.bin' is missing/],
  [external("short.bin"), /'short.bin' is truncated: it has 8 bytes, but needs 12/],
  [external("a/../../short.bin"), /outside the model's folder/],
  [external("/short.bin"), /outside the model's folder/],
];

for (const [bytes, reason] of REFUSALS)
  test(`refuses: ${reason.source}`, () => {
    const externalData = (path) => (path.endsWith("short.bin") ? new Uint8Array(8) : undefined);
    return assert.rejects(importOnnx(bytes, { externalData }), { name: "DiagnosticError", message: reason });
  });

test("a damaged model is imported or refused, and never crashes the importer", async () => {
  const bytes = onnxModel({
    inputs: { x: "float32[n,1,4,4]" },
    constants: { w: "float32[1,1,2,2] 1 2 3 4", shape: "int64[2] 0 -1" },
    nodes: [
      ["a = Conv(x, w)", { strides: [2, 2], pads: [0, 0, 1, 1] }],
      "b = Reshape(a, shape)",
      ["y = Softmax(b)", { axis: 1 }],
    ],
  });
  const survives = (position, byte) =>
    importOnnx(bytes.with(position, byte)).then(
      () => true,
      (error) => error instanceof DiagnosticError || Promise.reject(error),
    );
  await fc.assert(fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), survives), { seed: 1, numRuns: 500 });
});
