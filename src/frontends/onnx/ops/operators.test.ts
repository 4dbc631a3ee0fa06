import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAndLoad } from "../../../api/compile.ts";
import { onnxModel, runOnnx } from "../../../testing/onnx.ts";

const SQUARE = "float32[1,1,3,3] 1 2 3 4 5 6 7 8 9";
const MATRIX = "float32[2,3] 1 2 3 4 5 6";
const ONE_HEAD = { num_heads: 1, kv_num_heads: 1 };
const scaled = (scale, type, zeroPoint) => [`float32[] ${scale}`, `${type}[] ${zeroPoint}`];

// biome-ignore format: one case a line, as operator, inputs, attributes and outputs
const CASES = [
  ["Div", ["int32[2] -7 7", "int32[] 2"], {}, ["[2] -3 3"]],
  ["Div", ["uint8[1] 200", "uint8[1] 3"], {}, ["[1] 66"]],
  ["Mod", ["int64[3] -7 7 6", "int64[3] 3 -3 3"], {}, ["[3] 2 -2 0"]],
  ["BitShift", ["uint8[2] 129 1", "uint8[2] 1 8"], { direction: "LEFT" }, ["[2] 2 0"]],
  ["Pow", ["float32[2] -2 4", "int64[2] 3 -1"], {}, ["[2] -8 0.25"]],
  ["Softplus", ["float32[3] -200 0 200"], {}, ["[3] 0 0.6931 200"]],
  ["Clip", ["float32[2] NaN 5", "float32[] 3", "float32[] 1"], {}, ["[2] NaN 1"]],
  ["Clip", ["float16[2] -Infinity Infinity", "float16[] 0"], {}, ["[2] 0 65504"]],
  ["Mean", ["int8[2] 100 -100", "int8[2] 101 -101"], {}, ["[2] 100 -100"]],
  ["Cast", ["float32[3] -1.9 0 2.9"], { to: 3 }, ["[3] -1 0 2"]],
  ["Range", ["int64[] 10", "int64[] 3", "int64[] -3"], {}, ["[3] 10 7 4"]],
  ["OneHot", ["int64[2] -1 5", "int64[] 2", "float32[2] 3 7"], {}, ["[2,2] 3 7 3 3"]],
  ["Reshape", [MATRIX, "int64[3] 0 -1 1"], {}, ["[2,3,1] 1 2 3 4 5 6"]],
  ["Unsqueeze", ["float32[2] 1 2", "int64[2] -1 0"], {}, ["[1,2,1] 1 2"]],
  ["Tile", ["float32[1,2] 1 2", "int64[2] 2 2"], {}, ["[2,4] 1 2 1 2 1 2 1 2"]],
  ["Slice", [MATRIX, "int64[2] 0 2", "int64[2] 9 3"], {}, ["[2,1] 3 6"]],
  ["Slice", [MATRIX, "int64[1] -1", "int64[1] -9", "int64[1] 1", "int64[1] -2"], {}, ["[2,2] 3 1 6 4"]],
  ["Split", ["float32[5] 1 2 3 4 5"], { num_outputs: 2 }, ["[3] 1 2 3", "[2] 4 5"]],
  ["Pad", ["float32[3] 1 2 3", "int64[2] 2 1"], { mode: "reflect" }, ["[6] 3 2 1 2 3 2"]],
  ["Pad", ["float32[3] 1 2 3", "int64[2] -1 2", "float32[] 9"], {}, ["[4] 2 3 9 9"]],
  ["Gather", [MATRIX, "int64[2] -1 0"], { axis: 1 }, ["[2,2] 3 1 6 4"]],
  ["ScatterElements", ["float32[3] 1 2 3", "int64[2] 1 -2", "float32[2] 10 20"], { reduction: "add" }, ["[3] 1 32 3"]],
  ["ScatterElements", ["int8[3] 100 -1 3", "int64[3] 0 0 1", "int8[3] 100 102 -2"], { reduction: "mean" }, ["[3] 100 -2 3"]],
  ["ScatterND", ["bool[2] 1 0", "int64[2,1] 0 1", "bool[2] 1 1"], { reduction: "add" }, ["[2] 1 1"]],
  ["Gemm", ["float32[2,1,2] 1 2 3 4", "float32[2,1] 1 10"], {}, ["[2,1,1] 21 43"]],
  ["MatMul", ["float32[2] 1 10", MATRIX], {}, ["[3] 41 52 63"]],
  ["Gemm", [MATRIX, MATRIX, "float32[1] 1"], { transB: 1, beta: { float: 2 } }, ["[2,2] 16 34 34 79"]],
  ["Einsum", [MATRIX, "float32[3] 1 0 1", "float32[2] 1 2"], { equation: "ij,j,i" }, ["[] 24"]],
  ["Det", ["float32[3,3] 0 2 0 3 0 0 0 0 4"], {}, ["[] -24"]],
  ["ReduceSum", [MATRIX, "int64[1] -2"], { keepdims: 0 }, ["[3] 5 7 9"]],
  ["ReduceMax", ["float32[2,0]", "int64[1] 1"], {}, ["[2,1] -Infinity -Infinity"]],
  ["ReduceMean", ["int32[3] 1073741824 1073741824 1073741827"], {}, ["[1] 1073741825"]],
  ["ReduceMean", [`int64[2,3] ${2 ** 62} ${2 ** 62} ${2 ** 62} -1 -2 -2`], { axes: [1, -1] }, [`[2,1] ${2 ** 62} -1`]],
  ["ArgMax", ["float32[4] 1 5 5 2"], { select_last_index: 1 }, ["[1] 2"]],
  ["CumSum", [MATRIX, "int32[] 1"], { exclusive: 1, reverse: 1 }, ["[2,3] 5 3 0 11 6 0"]],
  ["Softmax", ["float32[2] 1000 1000"], {}, ["[2] 0.5 0.5"]],
  ["LayerNormalization", ["float32[1,2] 0 200", "float32[2] 2 3", "float32[2] 1 1"], {}, ["[1,2] -1 4", "[1,1] 100"]],
  ["BatchNormalization", ["float32[1,1,2] 3 3", ...["1 2", "0 0", "1 2", "1 1"].map((row) => `float32[1,2] ${row}`)], { spatial: 0 }, ["[1,1,2] 2 2"]],
  ["MeanVarianceNormalization", ["float32[2,1] 1 3"], { axes: [] }, ["[2,1] -1 1"]],
  ["Conv", ["float32[1,1,3] 1 2 3", "float32[1,1,2] 1 1"], { auto_pad: "" }, ["[1,1,2] 3 5"]],
  ["Conv", [SQUARE, "float32[1,1,2,2] 1 1 1 1"], { pads: [1, 1, 0, 0], strides: [2, 2] }, ["[1,1,2,2] 1 5 11 28"]],
  ["Conv", ["float32[1,2,2] 1 2 3 4", "float32[2,1,2] 1 1 1 -1"], { group: 2 }, ["[1,2,1] 3 -1"]],
  ["ConvTranspose", ["float32[1,1,2] 1 10", "float32[1,1,3] 1 2 3"], { strides: [2] }, ["[1,1,5] 1 2 13 20 30"]],
  ["MaxPool", [SQUARE], { kernel_shape: [2, 2], strides: [2, 2], ceil_mode: 1 }, ["[1,1,2,2] 5 6 8 9", "[1,1,2,2] 4 5 7 8"]],
  ["AveragePool", ["float32[1,1,3] 3 6 9"], { kernel_shape: [3], pads: [1, 1] }, ["[1,1,3] 4.5 6 7.5"]],
  ["AveragePool", ["uint8[1,1,2] 200 250"], { kernel_shape: [2] }, ["[1,1,1] 225"]],
  ["MaxUnpool", ["float32[1,1,1,1] 7", "int64[1,1,1,1] 4", "int64[4] 1 1 2 3"], { kernel_shape: [2, 2] }, ["[1,1,2,3] 0 0 0 0 7 0"]],
  ["Resize", ["float32[2] 0 4", "float32[0]", "float32[1] 2"], { mode: "linear" }, ["[4] 0 1 3 4"]],
  ["Resize", ["float32[5] 0 1 2 3 4", "float32[0]", "float32[1] 0.5"], { mode: "linear", coordinate_transformation_mode: "align_corners" }, ["[2] 0 4"]],
  ["Resize", ["uint8[4] 0 0 255 255", "float32[0]", "float32[1] 2"], { mode: "cubic" }, ["[8] 0 0 0 58 197 255 255 255"]],
  ["Resize", [`float32[22] ${[...Array(22).keys()].join(" ")}`, "float32[0]", "float32[0]", "int64[1] 13"], {}, ["[13] 0 2 4 5 7 9 10 12 14 16 17 19 21"]],
  ["GridSample", [SQUARE, "float32[1,1,2,2] 0.5 0 3 3"], { align_corners: 1 }, ["[1,1,1,2] 5.5 0"]],
  ["Attention", ["float32[1,1,2,1] 0 0", "float32[1,1,2,1] 1 1", "float32[1,1,2,1] 2 4"], { is_causal: 1 }, ["[1,1,2,1] 2 3"]],
  ["Attention", ["float32[1,1,1,1] 1", "float32[1,1,1,1] 1", "float32[1,1,1,1] 5", "bool[1,1] 0"], {}, ["[1,1,1,1] 0"]],
  ["RotaryEmbedding", ["float32[1,1,1,2] 1 2", "float32[1,1,1] 0", "float32[1,1,1] 1"], {}, ["[1,1,1,2] -2 1"]],
  ["com.microsoft.RotaryEmbedding", ["float32[1,1,1,4] 1 2 3 4", "int64[1,1] 0", "float32[1,2] 0 0", "float32[1,2] 1 1"], { rotary_embedding_dim: 2 }, ["[1,1,1,4] -2 1 3 4"]],
  ["com.microsoft.GroupQueryAttention", ["float32[1,2,1] 0 0", "float32[1,2,1] 1 1", "float32[1,2,1] 2 4", ...Array(2).fill("float32[1,1,0,1]"), "int32[1] 1", "int32[] 2"], { ...ONE_HEAD, causal: 0 }, ["[1,2,1] 3 3"]],
  ["com.microsoft.GroupQueryAttention", ["float32[1,1,1] 0", "float32[1,1,1] 9", "float32[1,1,1] 8", "float32[1,1,2,1] 5 6", "float32[1,1,2,1] 2 4", "int32[1] 4", "int32[] 5"], { ...ONE_HEAD, local_window_size: 2, sliding_window_cache: 1 }, ["[1,1,1] 6", "[1,1,2,1] 6 9", "[1,1,2,1] 4 8"]],
  ["RNN", ["float32[2,1,1] 1 2", "float32[1,1,1] 1", "float32[1,1,1] 3"], { direction: "reverse", activations: "Relu" }, ["[2,1,1,1] 7 2"]],
  ["QuantizeLinear", ["float32[4] 1 3 -999 999", "float32[] 2", "uint8[] 10"], {}, ["[4] 10 12 0 255"]],
  ["DequantizeLinear", ["int8[4] -1 1 2 3", "float32[2] 1 10"], { axis: 0, block_size: 2 }, ["[4] -1 1 20 30"]],
  ["MatMulInteger", ["uint8[1,2] 255 1", "int8[2,1] -128 1", "uint8[] 1"], {}, ["[1,1] -32512"]],
  ["com.microsoft.MatMulNBits", ["float32[1,4] 1 10 100 1000", "uint8[1,2,1] 169 135", "float32[2] 1 2"], { K: 4, N: 1, block_size: 2 }, ["[1,1] -179"]],
  ["com.microsoft.MatMulNBits", ["float32[1,4] 1 2 3 4", "uint8[0,2,1]", "float32[0,2]"], { K: 4, N: 2, block_size: 2 }, ["[1,2] 0 0"]],
  ["com.microsoft.MatMulBnb4", ["float32[1,2] 1 10", "uint8[2] 53 176", "float32[1] 4"], { K: 2, N: 2, block_size: 16, quant_type: 0 }, ["[1,2] 24 -4"]],
  ["com.microsoft.QGemm", ["uint8[1,2] 255 255", ...scaled(0.5, "uint8", 0), "int8[1,2] -128 -128", ...scaled(2, "int8", 0), "int32[1] 80"], { transB: 1 }, ["[1,1] -65200"]],
  ["com.microsoft.DynamicQuantizeMatMul", ["float32[1,2] 255 1.4", "int8[2,1] 2 11", ...scaled(0.5, "int8", 1), "float32[1] 1"], {}, ["[1,1] 133.5"]],
  ["com.microsoft.QLinearAdd", ["uint8[2] 12 255", ...scaled(1, "uint8", 2), "uint8[1] 5", ...scaled(2, "uint8", 0), ...scaled(0.5, "uint8", 3)], {}, ["[2] 43 255"]],
  ["com.microsoft.QLinearWhere", ["bool[2] 1 0", "int8[2] 3 3", ...scaled(2, "int8", 1), "int8[2] 5 5", ...scaled(4, "int8", 0), ...scaled(1, "int8", -1)], {}, ["[2] 3 19"]],
  ["com.microsoft.QLinearGlobalAveragePool", ["uint8[1,2,2] 1 10 3 30", ...scaled(1, "uint8", 0), ...scaled(1, "uint8", 0)], { channels_last: 1 }, ["[1,1,2] 2 20"]],
  ["com.microsoft.Attention", ["float32[1,3,1] 1 2 6", "float32[1,3] 0 0 1", "float32[3] 0 0 10", "int32[2] 3 1"], { num_heads: 1 }, ["[1,3,1] 14 14 14", "[2,1,1,3,1] 0 0 0 11 12 16"]],
  ["com.microsoft.EmbedLayerNormalization", ["int32[1,2] 1 0", "int32[1,2] 0 0", "float32[2,2] 0 4 4 0", "float32[2,2] 1 0 1 0", "float32[1,2] 1 1", "float32[2] 1 2", "float32[2] 0 0", "int32[1,2] 1 0"], {}, ["[1,2,2] 1 -2 -1 2", "[1] 1", "[1,2,2] 6 1 2 5"]],
  ["com.microsoft.FusedConv", ["float32[1,1,3] 1 -5 2", "float32[1,1,1] 2", "float32[1] 1", "float32[1,1,3] 1 1 1"], { activation: "Relu" }, ["[1,1,3] 4 0 6"]],
  ["com.microsoft.NhwcConv", ["float32[1,2,2] 1 2 3 4", "float32[1,1,2] 1 10"], {}, ["[1,2,1] 21 43"]],
  ["com.microsoft.SkipGroupNorm", ["float32[1,1,2,2] 0 0 200 -200", "float32[2] 1 2", "float32[2] 0 5", "float32[1,2] 1 2"], { groups: 2, activation: 0 }, ["[1,1,2,2] -1 7 1 3", "[1,1,2,2] 1 2 201 -198"]],
  ["com.microsoft.BiasSplitGelu", ["float32[1,1,2] 2 9", "float32[2] 1 1"], {}, ["[1,1,1] 30"]],
  ["com.microsoft.RelativePositionBias", ["float32[4,2] 0 1 2 3 10 11 12 13", "int64[] 2", "int64[] 3"], { max_distance: 4, is_bidirectional: 1 }, ["[1,2,2,3] 0 3 3 1 0 3 10 13 13 11 10 13"]],
  ["Pack", ["uint8[8] 0 1 2 3 4 5 6 7"], { bits: 3 }, ["[3] 136 198 250"]],
  ["Unpack", ["uint8[2] 242 5", "int64[] 7"], { radix: 3, group_size: 5 }, ["[7] 2 2 2 2 2 2 1"]],
  ["DequantizePacked", [`uint8[18] 0 64${" 159".repeat(16)}`], { format: "gguf:q4_0", shape: [32] }, [`[32]${" 14".repeat(16)}${" 2".repeat(16)}`]],
  ["GroupedMatMul", ["float32[1,2] 1 10", "float32[2,2,1] 1 2 3 4", "int64[1,2] 1 0", "float32[2,1] 100 200"], {}, ["[1,2,1] 243 121"]],
  ["MaxRoiPool", [SQUARE, "float32[1,5] 0 0 0 1 2"], { pooled_shape: [2, 1] }, ["[1,1,2,1] 5 8"]],
  ["Bernoulli", ["float32[2] 0 1"], {}, ["[2] 0 1"]],
  ["Multinomial", ["float32[1,3] -Infinity 0 -Infinity"], { sample_size: 3 }, ["[1,3] 1 1 1"]],
  ["TopK", ["float32[7] 3 9 1 9 0 4 2", "int64[1] 3"], {}, ["[3] 9 9 4", "[3] 1 3 5"]],
  ["Unique", ["int64[5] 7 2 7 5 2"], { sorted: 0 }, ["[3] 7 2 5", "[3] 0 1 3", "[5] 0 1 0 2 1", "[3] 2 2 1"]],
  ["NonZero", ["bool[2,2] 0 1 1 0"], {}, ["[2,2] 0 1 1 0"]],
  ["NonMaxSuppression", ["float32[1,3,4] 0 0 2 2 0 0 2 3 5 5 6 6", "float32[1,1,3] 2 3 1", "int64[] 5", "float32[] 0.5"], {}, ["[2,3] 0 0 1 0 0 2"]],
  ["DFT", ["float32[1,4,1] 1 2 3 4"], { onesided: 1 }, ["[1,3,2] 10 0 -2 2 -2 0"]],
  ["NegativeLogLikelihoodLoss", [MATRIX, "int64[2] 2 9"], { ignore_index: 9 }, ["[] -3"]],
];

const typeOf = (tensor) => tensor.slice(0, tensor.indexOf("]") + 1);
/** Lists keep their lengths, since those decide ranks. */
const dynamicTypeOf = (tensor, name) => {
  let dim = 0;
  return typeOf(tensor).replace(/\[.*,.*\]/, (sizes) => sizes.replace(/\d+/g, () => `${name}_${dim++}`));
};

for (const [operator, tensors, attributes, expected] of CASES)
  test(`${operator} ${JSON.stringify(attributes)} of ${tensors.map(typeOf).join(", ")}`, async () => {
    const named = tensors.map((tensor, i) => [`in${i}`, tensor]);
    const nodes = [[`${expected.map((_, i) => `out${i}`)} = ${operator}(${named.map(([name]) => name)})`, attributes]];
    const [[first, ...others], dynamic] = [named, named.map(([name, tensor]) => [name, dynamicTypeOf(tensor, name)])];
    const withConstants = { nodes, inputs: { [first[0]]: typeOf(first[1]) }, constants: Object.fromEntries(others) };
    assert.deepEqual(await runOnnx(withConstants, [first[1]]), expected, "with static sizes and constant operands");
    assert.deepEqual(
      await runOnnx({ nodes, inputs: Object.fromEntries(dynamic) }, tensors),
      expected,
      "with everything left to run time",
    );
  });

test("an operator follows its opset", async () => {
  const softmax = (opset) =>
    runOnnx({ opset, inputs: { x: "float32[1,2,2]" }, nodes: ["y = Softmax(x)"] }, ["float32[1,2,2] 0 0 0 0"]);
  assert.deepEqual(await softmax(11), ["[1,2,2] 0.25 0.25 0.25 0.25"]);
  assert.deepEqual(await softmax(13), ["[1,2,2] 0.5 0.5 0.5 0.5"]);
});

test("before opset 11, the nearest element of a shrinking input is the next one", async () => {
  const constants = { x: "float32[5] 0 1 2 3 4", scales: "float32[1] 0.6" };
  assert.deepEqual(await runOnnx({ opset: 10, constants, nodes: ["y = Resize(x, scales)"] }, []), ["[3] 0 2 4"]);
});

test("the phases of a constant signal's bins are those that ONNX Runtime gives", async () => {
  const signsOf = async (length) => {
    const hann = Array.from({ length }, (_, i) => 0.5 - 0.5 * Math.cos((2 * Math.PI * i) / length));
    const constants = { hop: "int64[] 5", window: `float32[${length}] ${hann.join(" ")}` };
    const spec = {
      inputs: { x: "float32[1,n,1]" },
      constants,
      nodes: ["bins = STFT(x, hop, window)", "y = Sign(bins)"],
    };
    const [signs] = await runOnnx(spec, [`float32[1,${length},1]${" -0.03".repeat(length)}`]);
    return signs.split(" ").slice(1).map(Number);
  };
  assert.deepEqual((await signsOf(20)).slice(0, 8), [-1, 1, 1, -1, -1, 1, -1, -1]);
  assert.deepEqual((await signsOf(100)).slice(0, 2), [-1, 1]);
  assert.deepEqual((await signsOf(16)).slice(0, 2), [-1, 0]);
});

test("int4 weights are two to a byte, low nibble first", async () => {
  const constants = { w: "int4[3] @weights 0", scale: "float32[] 2" };
  const externalData = () => Uint8Array.of(0x7f, 0x08);
  assert.deepEqual(await runOnnx({ constants, nodes: ["y = DequantizeLinear(w, scale)"] }, [], { externalData }), [
    "[3] -2 14 -16",
  ]);
});

test("random tensors have their distribution, and differ from call to call", async () => {
  const nodes = [["y = RandomNormal()", { shape: [100, 100], mean: { float: 5 }, scale: { float: 2 } }]];
  const model = await compileAndLoad(onnxModel({ nodes }), { threads: 1 });
  const draw = async () => (await model.run())[0].read();
  const [first, second] = [await draw(), await draw()];
  const average = (term) => first.reduce((sum, x, i) => sum + term(x - 5, second[i] - 5), 0) / first.length;
  assert.ok(Math.abs(average((x) => x)) < 0.1);
  assert.ok(Math.abs(average((x) => x * x) - 4) < 0.2);
  assert.ok(Math.abs(average((x, y) => x * y)) < 0.2);
});
