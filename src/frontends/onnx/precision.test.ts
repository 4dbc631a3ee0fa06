import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../../api/compile.ts";
import { onnxModel, runOnnx } from "../../testing/onnx.ts";

const FLOAT32 = 1;
const FLOAT16 = 10;
const inputs = { x: "float16[1,2]" };
const run = (nodes, x, constants = {}) => runOnnx({ inputs, constants, nodes }, [`float16[1,2] ${x}`]);

test("a decomposed RMS norm of float16 does not overflow", async () => {
  const nodes = ["square = Mul(x, x)", "mean = ReduceMean(square)", "root = Sqrt(mean)", "y = Div(x, root)"];
  assert.deepEqual(await run(nodes, "700 -700"), ["[1,2] 1 -1"]);
});

test("a score stays unrounded while it is moved, joined and scaled", async () => {
  const nodes = [
    "column = Transpose(x)",
    "score = MatMul(x, column)",
    ["both = Concat(score, x)", { axis: 1 }],
    ["same = Cast(both)", { to: FLOAT16 }],
    "y = Div(same, scale)",
  ];
  assert.deepEqual(await run(nodes, "256 256", { scale: "float16[] 128" }), ["[1,3] 1024 2 2"]);
});

test("branches and loops carry unrounded values", async () => {
  const branches = { then_branch: { nodes: ["a = Mul(x, x)"] }, else_branch: { nodes: ["b = Identity(x)"] } };
  const body = {
    inputs: { i: "int64[]", c: "bool[]", v: "float16[1,2]" },
    nodes: ["next = Div(v, x)"],
    outputs: ["c", "next"],
  };
  const nodes = [
    "top = ReduceMax(x)",
    ["c = Cast(top)", { to: 9 }],
    ["z = If(c)", branches],
    ["y = Loop(one, , z)", { body }],
  ];
  assert.deepEqual(await run(nodes, "512 2", { one: "int64[] 1" }), ["[1,2] 512 2"]);
});

test("a cast to float16 rounds, and so does an output", async () => {
  const widened = [["wide = Cast(x)", { to: FLOAT32 }], "sum = Add(wide, one)", "narrow = CastLike(sum, x)"];
  const constants = { one: "float32[] 1" };
  assert.deepEqual(await run([...widened, "y = Sub(narrow, x)"], "4096 1", constants), ["[1,2] 0 1"]);
  assert.deepEqual(await run(["y = Mul(x, x)"], "256 2"), ["[1,2] Infinity 4"]);
});

test("float16 weights are stored as float16", async () => {
  const weights = Array.from({ length: 256 * 256 }, (_, i) => i % 97).join(" ");
  const spec = { inputs: { x: "float16[n,256]" }, constants: { w: `float16[256,256] ${weights}` } };
  const module = await compile(onnxModel({ ...spec, nodes: ["y = MatMul(x, w)"] }));
  assert.ok(module.length < 256 * 256 * 3, `the module has ${module.length} bytes`);
});
