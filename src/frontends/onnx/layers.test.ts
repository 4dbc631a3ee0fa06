import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAndLoad, importOnnx } from "../../api/compile.ts";
import { range, ShapedData } from "../../dialects/kit.ts";
import { assertRefines, testTarget } from "../../testing/compiled.ts";
import { LayerCounter, weightsOf } from "../../testing/layers.ts";
import { onnxModel } from "../../testing/onnx.ts";

const LAYERS = 6;
/** The layer that differs from the others. */
const ODD = 3;

const floats = (shape, seed) =>
  `float32[${shape}] ${weightsOf(
    shape.reduce((a, b) => a * b, 1),
    seed,
  ).join(" ")}`;

/**
 * A model of residual layers on rows of 4. `middle(i)` gives the nodes and constants that turn `b#` into `c#` in layer
 * `i`. In names, `#` is the layer's number.
 */
function modelOf(middle, { inputs = {}, outputs = [], after = [], functions = {}, weight = (i) => `w${i}` } = {}) {
  const constants = {};
  const nodes = range(LAYERS).flatMap((i) => {
    const numbered = (text) => text.replaceAll("#", i);
    const own = middle(i);
    for (const [name, text] of Object.entries({
      "w#": floats([4, 4], i),
      "bias#": floats([4], 9 + i),
      ...own.constants,
    }))
      constants[numbered(name)] = text;
    return [
      `a# = MatMul(x#, ${weight(i)})`,
      "b# = Add(a#, bias#)",
      ...own.nodes,
      "d# = Tanh(c#)",
      own.last ?? `x${i + 1} = Add(d#, x#)`,
    ].map((node) => (typeof node === "string" ? numbered(node) : [numbered(node[0]), node[1]]));
  });
  return onnxModel({
    inputs: { x0: "float32[n,4]", ...inputs },
    constants,
    functions,
    nodes: [...nodes, ...after],
    outputs: [`x${LAYERS}`, ...outputs],
  });
}

const rows = (count) => ({ type: "f32", shape: [count, 4], data: Float32Array.from(weightsOf(4 * count, 50)) });
const integers = (...values) => ({ type: "i64", shape: [values.length], data: BigInt64Array.from(values, BigInt) });

async function resultsOf(source, feeds, counter) {
  const options = { threads: 1, target: testTarget, allowNative: true, instrumentations: [counter] };
  const model = await compileAndLoad(source, options);
  const results = await model.run({ x0: rows(3), ...feeds });
  return Promise.all(results.map(async (result) => new ShapedData(result.shape, [...(await result.read())])));
}

/** Asserts that the results are those of the model imported node by node, and gives the number of shared layers. */
async function sharedIn(bytes, feeds = {}, counter = new LayerCounter()) {
  const expected = await resultsOf(await importOnnx(bytes), feeds, new LayerCounter(() => true));
  for (const [i, actual] of (await resultsOf(bytes, feeds, counter)).entries())
    assertRefines(actual, expected[i], 1e-5);
  return counter.count;
}

const plain = () => ({ nodes: ["c# = Relu(b#)"] });
const withConstant = (node, usual, odd) => (i) => ({
  nodes: [node].flat(),
  constants: { "k#": i === ODD ? odd : usual },
});

test("equal layers are shared, and any of them can be refused", async () => {
  for (const isRefused of [() => false, () => true, (layer) => layer >= ODD, (layer) => layer % 2 === 0])
    assert.equal(await sharedIn(modelOf(plain), {}, new LayerCounter(isRefused)), LAYERS);
});

const NEARLY_EQUAL = {
  "an operator": (i) => ({ nodes: [`c# = ${i === ODD ? "Abs" : "Relu"}(b#)`] }),
  "an integer attribute": (i) => ({ nodes: [["c# = Softmax(b#)", { axis: i === ODD ? 0 : 1 }]] }),
  "a float attribute": (i) => ({ nodes: [["c# = LeakyRelu(b#)", { alpha: { float: i === ODD ? 0.5 : 0.1 } }]] }),
  "the order of operands": (i) => ({ nodes: [i === ODD ? "c# = Sub(a#, b#)" : "c# = Sub(b#, a#)"] }),
  "an optional input": (i) => ({
    nodes: [i === ODD ? "c# = Clip(b#, , k#)" : "c# = Clip(b#, k#, )"],
    constants: { "k#": "float32[] 0.1" },
  }),
  "a type": (i) => ({
    nodes: [
      ["h# = Cast(b#)", { to: i === ODD ? 6 : 10 }],
      ["c# = Cast(h#)", { to: 1 }],
    ],
  }),
  "a scalar": withConstant("c# = Mul(b#, k#)", "float32[] 2", "float32[] 3"),
  "an exponent": withConstant("c# = Pow(b#, k#)", "float32[] 2", "float32[] 3"),
  "a splat": withConstant("c# = Mul(b#, k#)", "float32[4] 1 1 1 1", "float32[4] 1 2 3 4"),
  "a weight's shape": withConstant("c# = Mul(b#, k#)", floats([4], 1), floats([1, 4], 2)),
  "an axis": withConstant("c# = CumSum(b#, k#)", "int32[] 1", "int32[] 0"),
  "small indices": (i) => ({
    nodes: [["c# = Gather(b#, k#)", { axis: 1 }]],
    constants: { "k#": `int64[4] 0 1 2 ${i === ODD ? 0 : 3}` },
  }),
  "a zero point": (i) => ({
    nodes: ["q# = QuantizeLinear(b#, s#, z#)", "c# = DequantizeLinear(q#, s#, z#)"],
    constants: { "s#": `float32[] ${0.002 * (i + 1)}`, "z#": `uint8[] ${i === ODD ? 0 : 128}` },
  }),
  "floats that give a shape": withConstant(
    ["r# = Resize(b#, , k#)", "c# = ReduceMax(r#)"],
    "float32[2] 1 2",
    "float32[2] 0.5 0.5",
  ),
  "long indices": (i) => ({
    nodes: [["g# = Gather(b#, k#)", { axis: 1 }], "c# = ReduceMean(g#)"],
    constants: {
      "k#": `int32[70] ${range(70)
        .map((k) => (k * i) % 4)
        .join(" ")}`,
    },
  }),
};

for (const [name, middle] of Object.entries(NEARLY_EQUAL))
  test(`layers that differ in ${name} keep their results`, async () => {
    await sharedIn(modelOf(middle));
  });

test("long attributes are told apart, though their tensors have no names", async () => {
  const nodes = [["k = Constant()", { value: { reference: "k" } }], "mean = ReduceMean(k)", "y = Add(x, mean)"];
  const middle = (i) => ({ nodes: [["c# = local.shift(b#)", { k: { tensor: floats([70], i) } }]] });
  await sharedIn(modelOf(middle, { functions: { shift: { inputs: { x: "" }, nodes } } }));
});

test("a weight that only some layers share", async () => {
  for (const weight of [(i) => (i < ODD ? "w0" : `w${i}`), (i) => `w${i % 2}`, () => "w0"])
    assert.equal(await sharedIn(modelOf(plain, { weight })), LAYERS);
});

test("a weight that is an input in one layer", async () => {
  const bytes = modelOf(plain, { weight: (i) => (i === ODD ? "given" : `w${i}`), inputs: { given: "float32[4,4]" } });
  assert.ok((await sharedIn(bytes, { given: rows(4) })) > 0);
});

test("inner values and weights that are read after the run, or are outputs", async () => {
  const bytes = modelOf(plain, { after: ["late = Mul(b1, c4)"], outputs: ["late", "a0", "c2", "x3", "d5", "w2"] });
  assert.equal(await sharedIn(bytes), LAYERS);
});

test("a layer that reads an inner value of the one before", async () => {
  assert.ok((await sharedIn(modelOf((i) => ({ nodes: [`c# = Sub(b#, ${i > 0 ? `a${i - 1}` : "x0"})`] })))) > 0);
});

test("an optional output that only one layer names", async () => {
  const middle = (i) => ({ nodes: [`c#${i === ODD ? ", mean" : ""} = LayerNormalization(b#, bias#)`] });
  assert.equal(await sharedIn(modelOf(middle, { outputs: ["mean"] })), LAYERS);
});

const CHANGING = {
  grow: (i) => ({ ...plain(), last: [`x${i + 1} = Concat(d#, x#)`, { axis: 0 }] }),
  shrink: (i) => ({
    ...plain(),
    last: `x${i + 1} = Slice(d#, from, to)`,
    constants: { from: "int64[1] 1", to: "int64[1] 1000" },
  }),
  "gain a dimension": (i) => ({
    ...plain(),
    last: `x${i + 1} = Unsqueeze(d#, axes)`,
    constants: { axes: "int64[1] 0" },
  }),
};

for (const [name, middle] of Object.entries(CHANGING))
  test(`tensors that ${name} from layer to layer`, async () => {
    for (const x0 of ["float32[n,4]", "float32[8,4]"])
      assert.ok((await sharedIn(modelOf(middle, { inputs: { x0 }, outputs: ["c2"] }), { x0: rows(8) })) > 0);
  });

test("each layer draws random numbers of its own", async () => {
  const bytes = modelOf(() => ({ nodes: ["r# = RandomUniformLike(b#)", "c# = Add(b#, r#)"] }), {
    outputs: ["r1", "r2"],
  });
  const [, first, second] = await resultsOf(bytes, {}, new LayerCounter());
  assert.notDeepEqual(first, second);
  await sharedIn(bytes);
});

test("a check that fails names its own layer's node", async () => {
  const eachLayer = (usual, odd = usual) =>
    Object.fromEntries(range(LAYERS).map((i) => [`k${i}`, i === ODD ? odd : usual]));
  const ofSizes = modelOf(() => ({ nodes: ["c# = MatMul(b#, k#)"] }), {
    inputs: Object.fromEntries(range(LAYERS).map((i) => [`k${i}`, `float32[m${i},4]`])),
  });
  const ofElements = modelOf(() => ({ nodes: [["c# = Gather(b#, k#)", { axis: 1 }]] }), {
    inputs: eachLayer("int64[4]"),
  });
  for (const [bytes, feeds] of [
    [ofSizes, eachLayer(rows(4), rows(2))],
    [ofElements, eachLayer(integers(3, 2, 1, 0), integers(3, 2, 9, 0))],
  ]) {
    for (const counter of [new LayerCounter(), new LayerCounter((layer) => layer >= ODD)]) {
      await assert.rejects(resultsOf(bytes, feeds, counter), /^RuntimeError: c3: /);
      assert.equal(counter.count, LAYERS);
    }
  }
});
