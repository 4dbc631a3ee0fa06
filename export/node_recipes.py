"""How to draw a node of each standard operator."""

import math

import numpy as np

from draw import Array, Call, Draw, Recipe, family


def binary(d: Draw) -> Call:
    shape = d.shape(0)
    return Call(d.tensor(d.broadcastable(shape)), d.tensor(d.broadcastable(shape)))


def division(d: Draw) -> Call:
    shape = d.shape(0)
    sign = np.array(d.one_of(1, -1) if d.dtype[0] != "u" else 1, d.dtype)
    divisor = np.asarray(np.multiply(d.positive(d.broadcastable(shape)), sign))
    return Call(d.tensor(shape), divisor, fmod=1 if d.dtype[0] == "f" else d.flag())


def activation(d: Draw) -> Call:
    options: dict[str, object] = {
        name: d.maybe(d.integer(1, 8) / 4) for name in ["alpha", "beta", "gamma", "bias", "lambd"]
    }
    return Call(d.tensor(d.shape(0)), approximate=d.maybe("tanh")).with_options(options)


def reduction(d: Draw) -> Call:
    shape = d.shape()
    return Call(d.tensor(shape), axes=d.maybe(d.axes(len(shape))), keepdims=d.flag(), noop_with_empty_axes=d.flag())


def along_axis(d: Draw) -> Call:
    shape = d.shape(2)
    return Call(
        d.tensor(shape),
        axis=d.axis(len(shape)),
        keepdims=d.flag(),
        select_last_index=d.flag(),
        exclusive=d.flag(),
        reverse=d.flag(),
        p=d.one_of(1, 2),
    )


def reshape(d: Draw) -> Call:
    shape = d.shape(2)
    return Call(d.tensor(shape), shape=d.one_of([0, -1], [-1, 1, shape[0]], shape[::-1], [math.prod(shape)]))


def squeeze(d: Draw) -> Call:
    shape = d.shape()
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return Call(d.tensor(shape), axes=d.maybe(axes))


def slicing(d: Draw) -> Call:
    shape = d.shape()
    axes = d.axes(len(shape))
    starts, ends = (d.integers(len(axes), -6, 6) for _ in range(2))
    return Call(d.tensor(shape), starts=starts, ends=ends, axes=axes, steps=[d.one_of(1, 2, -1, -3) for _ in axes])


def split(d: Draw) -> Call:
    sizes = d.integers(d.integer(1, 3), 0, 3)
    return Call(d.tensor([2, sum(sizes), 3]), outputs=len(sizes), axis=1, split=sizes)


def concat(d: Draw) -> Call:
    before, after = d.shape(0, 2), d.shape(0, 2)
    return Call(*(d.tensor([*before, size, *after]) for size in d.integers(d.integer(1, 3), 0, 3)), axis=len(before))


def pad(d: Draw) -> Call:
    shape = d.integers(d.integer(1, 3), 5, 6)
    mode = d.one_of("constant", "edge", "reflect", *["wrap"] * (d.opset >= 19))
    pads = d.integers(2 * len(shape), -1, 2)
    return Call(d.tensor(shape), pads=pads, mode=mode, value=0.5, constant_value=d.maybe(d.tensor([])))


def gather(d: Draw) -> Call:
    shape = d.shape()
    axis = d.axis(len(shape))
    indices = d.between(d.shape(0, 2), -shape[axis], shape[axis] - 1, d.one_of("int32", "int64"))
    return Call(d.tensor(shape), indices, axis=axis)


def scatter_elements(d: Draw) -> Call:
    shape = d.shape()
    axis = d.axis(len(shape))
    indices = np.argsort(d.generator.random(shape), axis) - d.one_of(0, shape[axis])
    combination = d.one_of("none", "add", "mul", *["min", "max"] * (d.opset >= 18))
    return Call(d.tensor(shape), indices, d.tensor(shape), axis=axis, reduction=combination)


def matmul(d: Draw) -> Call:
    batch, depth = d.shape(0, 2), d.integer(1, 9)
    left = d.one_of([depth], [*d.broadcastable(batch), d.integer(1, 5), depth])
    return Call(d.tensor(left), d.tensor(d.one_of([depth], [*d.broadcastable(batch), depth, d.integer(1, 9)])))


def gemm(d: Draw) -> Call:
    rows, depth, columns = d.integers(3, 1, 7)
    turns_a, turns_b = d.integers(2, 0, 1)
    return Call(
        d.tensor([depth, rows] if turns_a else [rows, depth]),
        d.tensor([columns, depth] if turns_b else [depth, columns]),
        d.maybe(d.tensor(d.broadcastable([rows, columns]))),
        transA=turns_a,
        transB=turns_b,
        alpha=d.maybe(2.0),
        beta=d.one_of(None, 0.0, -3.0),
    )


def conv(d: Draw, is_transposed: bool = False) -> Call:
    rank, groups, depth, width = d.integers(4, 1, 3)
    weights = [groups * depth, width] if is_transposed else [groups * width, depth]
    kernel = d.integers(rank, 2 if is_transposed else 1, 3)
    inputs = [d.tensor(d.image(groups * depth, rank)), d.tensor(weights + kernel), d.maybe(d.tensor([groups * width]))]
    return Call(*inputs, group=groups, kernel_shape=d.maybe(kernel)).with_options(d.window(rank))


def pool(d: Draw) -> Call:
    rank = d.integer(1, 3)
    window = d.window(rank)
    return Call(
        d.tensor(d.image(2, rank)),
        outputs=d.integer(1, 2),
        kernel_shape=d.integers(rank, 2, 3),
        ceil_mode=None if window["auto_pad"] else d.flag(),
        count_include_pad=d.flag(),
        storage_order=d.flag(),
        p=d.one_of(1, 2, 3),
    ).with_options(window)


def resize(d: Draw) -> Call:
    shape = d.image(2, 2)
    mode = d.one_of("nearest", "linear", "cubic") if d.dtype == "float32" else "nearest"
    scales = np.array([1, 1, *(d.one_of(0.5, 0.6, 1, 1.5, 2, 3) for _ in range(2))], np.float32)
    by_sizes = d.opset >= 13 and d.chance()
    return Call(
        d.tensor(shape),
        roi=np.zeros(0, np.float32) if d.opset < 13 else None,
        scales=None if by_sizes else scales,
        sizes=shape[:2] + d.integers(2, 1, 12) if by_sizes else None,
        mode=mode,
        coordinate_transformation_mode=d.one_of("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"),
        nearest_mode=d.one_of("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        exclude_outside=d.flag() if mode == "cubic" else None,
    )


def grid_sample(d: Draw) -> Call:
    grid = d.generator.uniform(-1.5, 1.5, [2, 3, 4, 2]).astype(d.dtype)
    mode = d.one_of("nearest", *(("linear", "cubic") if d.opset >= 20 else ("bilinear", "bicubic")))
    padding = d.one_of("zeros", "border", "reflection")
    return Call(d.tensor([2, 2, 4, 5]), grid, mode=mode, padding_mode=padding, align_corners=d.flag())


def regions(d: Draw) -> Array:
    corners = np.sort(d.generator.uniform(0, 12, [3, 2, 2]), axis=1)
    return np.concatenate([d.between([3, 1], 0, 1), corners.reshape(3, 4)], axis=1).astype(d.dtype)


def layer_norm(d: Draw, parameters: int) -> Call:
    shape = d.shape(2)
    axis = d.axis(len(shape))
    return Call(d.tensor(shape), *(d.tensor(shape[axis:]) for _ in range(parameters)), axis=axis, epsilon=d.maybe(0.1))


def channel_norm(d: Draw, parameters: int) -> Call:
    return Call(d.tensor(d.image(3, d.integer(1, 2))), *(d.positive([3]) for _ in range(parameters)))


def recurrent(d: Draw, gates: int) -> Call:
    length, batch, depth, size = d.integers(4, 1, 4)
    direction = d.one_of("forward", "reverse", "bidirectional")
    count = 1 + (direction == "bidirectional")
    return Call(
        d.tensor([length, batch, depth]),
        d.tensor([count, gates * size, depth]),
        d.tensor([count, gates * size, size]),
        d.maybe(d.tensor([count, 2 * gates * size])),
        d.maybe(d.between([batch], 1, length, "int32")),
        d.maybe(d.tensor([count, batch, size])),
        outputs=3,
        hidden_size=size,
        direction=direction,
        linear_before_reset=d.flag(),
        input_forget=d.flag(),
    )


def attention(d: Draw) -> Call:
    queries, past, run = d.integers(3, 1, 3)
    cache = [d.tensor([2, 2, past, 4]) for _ in range(2 * d.integer(0, 1))]
    mask = d.maybe(d.tensor([queries, queries + past * bool(cache)]))
    fresh = [d.tensor([2, heads, queries, 4]) for heads in (2 * run, 2, 2)]
    return Call(*fresh, mask, *cache, outputs=1 + len(cache), is_causal=d.flag(), scale=d.maybe(0.25))


def linear_quantization(d: Draw, is_reverse: bool) -> Call:
    integers, *parameters = d.quantized([2, 3, 4], d.one_of("int8", "uint8"), d.one_of([], [3]))
    return Call(integers if is_reverse else d.tensor(integers.shape, "float32"), *parameters)


def quantized_conv(d: Draw) -> Call:
    weights = d.quantized([3, 2, 2, 2], d.one_of("int8", "uint8"), d.one_of([], [3]))
    inputs = [*d.quantized(d.image(2, 2), "uint8"), *weights, np.array(0.7, np.float32), np.array(128, np.uint8)]
    return Call(*inputs, d.maybe(d.tensor([3], "int32"))).with_options(d.window(2))


RECIPES: dict[str, Recipe] = {
    **family(
        "Abs Neg Not Sign Ceil Floor Round Exp Log Sqrt Reciprocal Erf Sin Cos Atan Asin Acosh Tanh IsNaN IsInf Relu "
        "Sigmoid Softplus Softsign Mish HardSwish HardSigmoid LeakyRelu ThresholdedRelu Elu Celu Selu Gelu "
        "Identity Size Transpose BitwiseNot",
        activation,
    ),
    **family("Add Sub Mul And Or Xor Equal Less GreaterOrEqual Min Max Sum Mean BitwiseXor", binary),
    **family("Div Mod", division),
    **family("ReduceSum ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare", reduction),
    **family("ArgMax ArgMin Softmax LogSoftmax Hardmax Flatten CumSum LpNormalization", along_axis),
    **family("MaxPool AveragePool LpPool", pool),
    **family("GlobalMaxPool GlobalAveragePool GlobalLpPool", lambda d: Call(d.tensor(d.image(3, d.integer(1, 3))))),
    **family("Resize Upsample", resize),
    **family("DepthToSpace SpaceToDepth", lambda d: Call(d.tensor([2, 8, 2, 4]), blocksize=2, mode=d.maybe("CRD"))),
    "NonZero": lambda d: Call(d.tensor(d.shape())),
    "ReduceLogSumExp": lambda d: reduction(Draw(d.generator, "float32", d.opset)),
    "Pow": lambda d: Call(d.positive([2, 3]), d.between(d.broadcastable([2, 3]), 0, 4, d.one_of(d.dtype, "int64"))),
    "PRelu": lambda d: Call(d.tensor([2, 3, 4]), d.tensor(d.broadcastable([2, 3, 4]))),
    "Where": lambda d: Call(d.tensor([2, 1, 4], "bool"), *(d.tensor(d.broadcastable([2, 3, 4])) for _ in range(2))),
    "Clip": lambda d: Call(d.tensor(d.shape()), min=d.maybe(d.tensor([])), max=d.maybe(d.tensor([]))),
    "Cast": lambda d: Call(d.tensor(d.shape(), least=0), to=d.one_of(1, 2, 3, 6, 7, 9, 10, 11)),
    "Shape": lambda d: Call(d.tensor(d.shape(0)), start=d.maybe(d.integer(-5, 5)), end=d.maybe(d.integer(-5, 5))),
    "Range": lambda d: Call(d.tensor([]), d.tensor([]), d.positive([])),
    "OneHot": lambda d: Call(d.tensor([2, 3]), np.array(9), d.tensor([2], "float32"), axis=d.axis(3)),
    "Reshape": reshape,
    "Squeeze": squeeze,
    "Unsqueeze": lambda d: Call(d.tensor([2, 3]), axes=d.one_of([0], [3, 1], [-1, 0])),
    "Expand": lambda d: Call(d.tensor(d.broadcastable([2, 3, 4])), shape=[d.integer(1, 2), 1, 3, 1]),
    "Tile": lambda d: Call(d.tensor(d.shape(2, 2)), repeats=d.integers(2, 0, 3)),
    "Slice": slicing,
    "Split": split,
    "Concat": concat,
    "Pad": pad,
    "Trilu": lambda d: Call(d.tensor(d.shape(2)), k=d.maybe(d.integer(-3, 3)), upper=d.flag()),
    "Gather": gather,
    "GatherElements": lambda d: Call(d.tensor([3, 3]), d.between([2, 3], -3, 2), axis=d.axis(2)),
    "GatherND": lambda d: Call(d.tensor([2, 3, 3]), d.between([2, 4, d.integer(1, 2)], -2, 1), batch_dims=d.flag()),
    "ScatterElements": scatter_elements,
    "ScatterND": lambda d: Call(d.tensor([4, 3]), np.array([[-1], [1]]), d.tensor([2, 3]), reduction=d.maybe("add")),
    "TopK": lambda d: Call(d.tensor([3, 6, 4]), outputs=2, k=2, K=[d.integer(0, 3)], axis=d.axis(3), largest=d.flag()),
    "Unique": lambda d: Call(d.between([5, 2], 0, 1, d.dtype), outputs=4, axis=d.flag(), sorted=d.flag()),
    "Compress": lambda d: Call(d.tensor([4, 5]), d.tensor([4], "bool"), axis=d.flag()),
    "MatMul": matmul,
    "Gemm": gemm,
    "Einsum": lambda d: Call(
        d.tensor([2, 3, 3]), d.tensor([3, 3]), equation=d.one_of("bij,jk->bki", "...ij,jj", "bii,ik->k", "bij,kl")
    ),
    "Conv": conv,
    "ConvTranspose": lambda d: conv(d, is_transposed=True),
    "GridSample": grid_sample,
    "MaxRoiPool": lambda d: Call(d.tensor([2, 2, 7, 8]), regions(d), pooled_shape=[2, 3], spatial_scale=d.maybe(0.5)),
    "LayerNormalization": lambda d: layer_norm(d, d.integer(1, 2)),
    "RMSNormalization": lambda d: layer_norm(d, 1),
    "BatchNormalization": lambda d: channel_norm(d, 4),
    "InstanceNormalization": lambda d: channel_norm(d, 2),
    "LRN": lambda d: Call(d.tensor(d.image(5, 2)), size=d.one_of(1, 3, 5), alpha=d.maybe(0.5)),
    "RNN": lambda d: recurrent(d, 1),
    "GRU": lambda d: recurrent(d, 3),
    "LSTM": lambda d: recurrent(d, 4),
    "Attention": attention,
    "DFT": lambda d: Call(d.tensor([2, d.integer(2, 13), 1]), onesided=d.flag()),
    "STFT": lambda d: Call(d.tensor([2, 40, 1]), np.array(d.integer(1, 9)), d.tensor([d.integer(2, 20)])),
    "QuantizeLinear": lambda d: linear_quantization(d, is_reverse=False),
    "DequantizeLinear": lambda d: linear_quantization(d, is_reverse=True),
    "DynamicQuantizeLinear": lambda d: Call(np.subtract(d.scale(d.shape()), d.scale([1])), outputs=3),
    "QLinearConv": quantized_conv,
}
