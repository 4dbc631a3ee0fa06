import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAndLoad } from "../../../api/compile.ts";
import { onnxModel, runOnnx } from "../../../testing/onnx.ts";

const constants = { zero: "int64[] 0", one: "int64[] 1", two: "int64[] 2", sizes: "int64[2] 1 2" };
const X = "float32[3,2] 1 2 3 4 5 6";
const joined = (name, axis, new_axis = 0) => [`y = ConcatFromSequence(${name})`, { axis, new_axis }];
const doubling = { inputs: { item: "" }, nodes: ["twice = Add(item, item)"], outputs: ["twice float32[*]"] };

// biome-ignore format: one case a line, as nodes and their result for `x`, where `p` is 1
const CASES = [
  [[["s = SplitToSequence(x)", { keepdims: 0 }], "y = SequenceAt(s, p)"], "[2] 3 4"],
  [[["s = SplitToSequence(x)", { axis: 1 }], joined("s", 0)], "[6,1] 1 3 5 2 4 6"],
  [[["s = SplitToSequence(x)", { keepdims: 0 }], joined("s", -1, 1)], "[2,3] 1 3 5 2 4 6"],
  [[["s = SplitToSequence(x, one)", { keepdims: 0 }], "y = SequenceAt(s, p)"], "[2] 3 4"],
  [["s = SplitToSequence(x, two)", "y = SequenceAt(s, one)"], "[1,2] 5 6"],
  [["s = SplitToSequence(x, two)", "y = SequenceLength(s)"], "[] 2"],
  [["s = SplitToSequence(x, sizes)", "y = SequenceAt(s, p)"], "[2,2] 3 4 5 6"],
  [["s = SplitToSequence(x)", "t = SequenceErase(s, p)", "u = SequenceErase(t)", "v = SequenceInsert(u, x, zero)", joined("v", 0)], "[4,2] 1 2 3 4 5 6 1 2"],
  [["minus = Neg(x)", "s = SequenceConstruct(x, x)", "t = SequenceInsert(s, minus, p)", "y = SequenceAt(t, one)"], "[3,2] -1 -2 -3 -4 -5 -6"],
  [["s = SplitToSequence(x)", ["t = SequenceMap(s)", { body: doubling }], joined("t", 1)], "[1,6] 2 4 6 8 10 12"],
];

for (const [nodes, expected] of CASES)
  test(nodes.map((node) => [node].flat()[0]).join("; "), async () => {
    for (const x of ["float32[3,2]", "float32[n,m]"])
      assert.deepEqual(await runOnnx({ inputs: { x, p: "int64[]" }, constants, nodes }, [X, "int64[] 1"]), [expected]);
  });

test("one module appends to a sequence for any number of steps", async () => {
  const body = {
    inputs: { i: "", c: "", s: "" },
    nodes: ["item = Range(zero, i, one)", "t = SequenceInsert(s, item)"],
    outputs: ["c", "t"],
  };
  const nodes = [["empty = SequenceEmpty()", { dtype: 7 }], ["all = Loop(n, , empty)", { body }], joined("all", 0)];
  const model = await compileAndLoad(onnxModel({ inputs: { n: "int64[]" }, constants, nodes }), { threads: 1 });
  const run = async (n) => Array.from(await (await model.run([{ shape: [], data: [n] }]))[0].read(), Number);
  assert.deepEqual(await run(4), [0, 0, 1, 0, 1, 2]);
  assert.deepEqual(await run(2), [0]);
  await assert.rejects(run(0), /its sequence is empty/);
});

test("a branch decides whether an optional has an element", async () => {
  const branches = (a, b) => ({ then_branch: { nodes: [a] }, else_branch: { nodes: [b] } });
  const nodes = [
    ["maybe = If(c)", branches("a = Optional(x)", "b = Optional()")],
    "has = OptionalHasElement(maybe)",
    ["y = If(has)", branches("d = OptionalGetElement(maybe)", "e = Neg(x)")],
  ];
  const spec = { inputs: { c: "bool[]", x: "float32[1]" }, nodes };
  assert.deepEqual(await runOnnx(spec, ["bool[] 1", "float32[1] 3"]), ["[1] 3"]);
  assert.deepEqual(await runOnnx(spec, ["bool[] 0", "float32[1] 3"]), ["[1] -3"]);
});
