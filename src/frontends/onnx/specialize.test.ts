import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAndLoad } from "../../api/compile.ts";
import { onnxModel, runOnnx } from "../../testing/onnx.ts";
import { decodeModel } from "./format/model.ts";
import { importOnnx } from "./import.ts";
import { needsSpecializing, specializations } from "./specialize.ts";

const floats = (...shape) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b, 1)) });
const load = (spec, options) => compileAndLoad(onnxModel(spec), { ...options, threads: 1 });
const advises = (pattern) => (error) => needsSpecializing(error) && pattern.test(error.message);

const SQUEEZED_IF_UNIT = {
  inputs: { x: "float32[n,t]" },
  constants: { last: "int64[1] -1", one: "int64[1] 1" },
  nodes: [
    "shape = Shape(x)",
    "size = Gather(shape, last)",
    "isUnit = Equal(size, one)",
    ["y = If(isUnit)", { then_branch: { nodes: ["a = Squeeze(x, last)"] }, else_branch: { nodes: ["b = Neg(x)"] } }],
  ],
};

const loopOf = (nodes, items = []) => ({
  inputs: { x: "float32[2]", n: "int64[]" },
  constants: { start: "float32[] 1", front: "int64[1] 0" },
  nodes: [
    [
      `${["y", ...items.map(() => "all")]} = Loop(n, , start)`,
      { body: { inputs: { i: "", c: "", v: "" }, nodes, outputs: ["c", "next", ...items] } },
    ],
  ],
});

// biome-ignore format: one case a line, as what it is about, the model, and pairs of inputs and outputs
const CASES = [
  ["undeclared ranks", { inputs: { x: "float32[*]", k: "int64[*]" }, nodes: ["v, i = TopK(x, k)"] },
    [["float32[1,3] 1 3 2", "int64[1] 2"], ["[1,2] 3 2", "[1,2] 1 2"]]],
  ["lists of unknown length", { inputs: { x: "float32[*]", from: "int64[*]", to: "int64[*]" }, nodes: ["y = Slice(x, from, to)"] },
    [["float32[2,2] 1 2 3 4", "int64[2] 1 0", "int64[2] 2 1"], ["[1,1] 3"]]],
  ["a symbol with two sizes", { inputs: { x: "float32[n]", y: "float32[n]" }, nodes: ["z = Add(x, y)"] },
    [["float32[2] 1 2", "float32[1] 10"], ["[2] 11 12"]]],
  ["a symbol that cannot be right", { inputs: { x: "float32[n]", mask: "float32[n]" }, constants: { one: "float32[1] 1" }, nodes: [["longer = Concat(x, one)", { axis: 0 }], "y = MatMul(longer, mask)"] },
    [["float32[1] 2", "float32[2] 3 4"], ["[] 10"]]],
  ["an output's wrong symbol", { inputs: { x: "float32[n]", y: "float32[m]" }, nodes: ["z = Add(x, y)"], outputs: ["z float32[n]"] },
    [["float32[1] 10", "float32[2] 1 2"], ["[2] 11 12"]]],
  ["Squeeze of a dynamic size", { inputs: { x: "float32[n,c]" }, nodes: ["y = Squeeze(x)"] },
    [["float32[1,2] 1 2"], ["[2] 1 2"]], [["float32[2,2] 1 2 3 4"], ["[2,2] 1 2 3 4"]]],
  ["a graph that only works once a dynamic size is squeezed", { inputs: { x: "float32[n,2]" }, constants: { one: "float32[1] 1" }, nodes: ["row = Squeeze(x)", ["y = Concat(row, one)", { axis: 0 }]] },
    [["float32[1,2] 5 6"], ["[3] 5 6 1"]]],
  ["a computed 0 in Reshape", { inputs: { x: "float32[a,b]", e: "float32[z]" }, constants: { rest: "int64[1] -1" }, nodes: ["s = Shape(e)", ["t = Concat(s, rest)", { axis: 0 }], "y = Reshape(x, t)"] },
    [["float32[2,1] 1 2", "float32[0]"], ["[2,1] 1 2"]]],
  ["branches whose ranks depend on a size", SQUEEZED_IF_UNIT,
    [["float32[2,1] 1 2"], ["[2] 1 2"]], [["float32[1,2] 1 2"], ["[1,2] -1 -2"]]],
  ["branches whose ranks depend on a switch", { inputs: { c: "bool[]", x: "float32[n]" }, nodes: [["y = If(c)", { then_branch: { nodes: ["a = Size(x)"] }, else_branch: { nodes: ["b = Shape(x)"] } }]] },
    [["bool[] 1", "float32[2] 0 0"], ["[] 2"]], [["bool[] 0", "float32[2] 0 0"], ["[1] 2"]]],
  ["a state whose rank changes once", loopOf(["next = Add(v, x)"], ["i"]),
    [["float32[2] 1 2", "int64[] 3"], ["[2] 4 7", "[3] 0 1 2"]]],
  ["a loop that would change a rank, but does not run", loopOf(["next = Add(v, x)"]),
    [["float32[2] 1 2", "int64[] 0"], ["[] 1"]]],
  ["a state whose rank keeps growing", loopOf(["next = Unsqueeze(v, front)"]),
    [["float32[2] 1 2", "int64[] 3"], ["[1,1,1] 1"]]],
  ["an initializer that is overridden", { inputs: { x: "float32[1]", w: "float32[n]" }, constants: { w: "float32[1] 10" }, nodes: ["y = Add(x, w)"] },
    [["float32[1] 1"], ["[1] 11"]], [["float32[1] 1", "float32[2] 2 3"], ["[2] 3 4"]]],
];

for (const [about, spec, ...calls] of CASES)
  test(`runs with ${about}`, async () => {
    for (const [inputs, outputs] of calls) assert.deepEqual(await runOnnx(spec, inputs), outputs);
  });

test("ahead of time, a refusal or a failed check names the flag that settles it", async () => {
  const unranked = onnxModel({ inputs: { x: "float32[*]" }, nodes: ["y = Neg(x)"] });
  await assert.rejects(importOnnx(unranked), advises(/'x': its rank is not declared.*--input-shape/));
  await assert.rejects(importOnnx(onnxModel(SQUEEZED_IF_UNIT)), advises(/node 'y' \(If\).*--input-shape/));
  const model = await load({ inputs: { x: "float32[n]", y: "float32[n]" }, nodes: ["z = Add(x, y)"] });
  await assert.rejects(model.run([floats(2), floats(1)]), advises(/dimension 0 of 'y'.*--no-size-hints/));
});

test("a symbol binds an input only in the branch that reads it", async () => {
  const branches = { then_branch: { nodes: ["a = Add(x, past)"] }, else_branch: { nodes: ["b = Neg(x)"] } };
  const model = await load({
    inputs: { c: "bool[]", x: "float32[n]", past: "float32[n]" },
    nodes: [["y = If(c)", branches]],
  });
  const [y] = await model.run([{ shape: [], data: [0] }, floats(3), floats(0)]);
  assert.deepEqual(y.shape, [3]);
});

test("a module checks what it was specialized for", async () => {
  const spec = { inputs: { x: "float32[n]", k: "int64[1]" }, nodes: ["y = Tile(x, k)"] };
  const model = await load(spec, { inputValues: { k: [2] }, leastSize: 2 });
  await assert.rejects(model.run([floats(2), { shape: [1], data: [3] }]), /'k' must be 2/);
  await assert.rejects(model.run([floats(1), { shape: [1], data: [2] }]), /dimension 0 of 'x' must be at least 2/);
  await assert.rejects(load(spec, { inputShapes: { z: [1] } }), /no input named 'z': its inputs are x, k/);
});

test("one module serves all the calls that have sizes of 1 in the same places", async () => {
  const { inputs } = decodeModel(onnxModel(SQUEEZED_IF_UNIT)).graph;
  const [general, special] = specializations(inputs, { x: floats(3, 7) });
  assert.deepEqual(general, {});
  assert.deepEqual(specializations(inputs, { x: floats(5, 2) })[1], special);
  const [y] = await (await load(SQUEEZED_IF_UNIT, special)).run([floats(5, 2)]);
  assert.deepEqual(y.shape, [5, 2]);
});
