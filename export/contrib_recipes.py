"""How to draw a node of each operator in `com.microsoft`."""

import numpy as np

from draw import Array, Call, Draw, Recipe, family
from node_recipes import conv, gemm, quantized_conv

CONTRIB = "com.microsoft"
BATCH = 2
HEADS = 2
HEAD_SIZE = 16
HIDDEN = HEADS * HEAD_SIZE


def weights(d: Draw, *shape: int) -> Array:
    """Unlike eighths, these are small, and rarely tie when they are quantized."""
    return d.generator.normal(0, 0.3, shape).astype(np.float32)


def key_mask(d: Draw, queries: int, keys: int) -> Array | None:
    flags = d.between(d.one_of([BATCH, keys], [BATCH, queries, keys]), 0, 1, "int32")
    flags[..., 0] = 1
    return d.one_of(None, flags, d.between([BATCH], 1, keys, "int32"))


def attention(d: Draw) -> Call:
    length, past = d.integer(1, 4), d.integer(0, 2)
    return Call(
        weights(d, BATCH, length, 8),
        weights(d, 8, 3 * HIDDEN),
        weights(d, 3 * HIDDEN),
        key_mask(d, length, length + past),
        weights(d, 2, BATCH, HEADS, past, HEAD_SIZE) if past else None,
        None if past else d.maybe(weights(d, 1, HEADS, length, length)),
        outputs=2 if past else 1,
        num_heads=HEADS,
        unidirectional=d.flag(),
        scale=d.maybe(0.5),
    )


def quantized_attention(d: Draw) -> Call:
    x, x_scale, x_zero = d.quantized([BATCH, 3, 4], "uint8")
    w, w_scale, w_zero = d.quantized([4, 3 * HIDDEN], d.one_of("int8", "uint8"), d.one_of([], [3 * HIDDEN]))
    scales = [np.asarray(np.divide(scale, np.float32(8))) for scale in (x_scale, w_scale)]
    return Call(x, w, weights(d, 3 * HIDDEN), *scales, key_mask(d, 3, 3), x_zero, w_zero, num_heads=HEADS)


def multi_head_attention(d: Draw) -> Call:
    length, past = d.integer(1, 4), d.integer(0, 2)
    return Call(
        *(weights(d, BATCH, length, HIDDEN) for _ in range(3)),
        d.maybe(weights(d, 3 * HIDDEN)),
        key_mask(d, length, length + past),
        d.maybe(weights(d, BATCH, 1, length, length + past)),
        *(weights(d, BATCH, HEADS, past, HEAD_SIZE) for _ in range(2 * bool(past))),
        outputs=3 if past else 1,
        num_heads=HEADS,
        unidirectional=d.flag(),
    )


def group_query_attention(d: Draw) -> Call:
    length, past, rotates = d.integer(1, 3), d.integer(0, 4), d.integer(0, 1)
    return Call(
        *(weights(d, 1, length, heads * HEAD_SIZE) for heads in (2 * HEADS, HEADS, HEADS)),
        *(weights(d, 1, HEADS, past, HEAD_SIZE) for _ in range(2)),
        np.array([past + length - 1], np.int32),
        np.array(past + length, np.int32),
        *(weights(d, 8, HEAD_SIZE // 2) if rotates else None for _ in range(2)),
        d.maybe(d.between([1, length], 0, 4)) if rotates else None,
        d.maybe(weights(d, 1, 1, length, past + length)),
        d.maybe(weights(d, 2 * HEADS)),
        outputs=3,
        num_heads=2 * HEADS,
        kv_num_heads=HEADS,
        do_rotary=rotates,
        rotary_interleaved=d.flag(),
        local_window_size=d.maybe(d.integer(1, 3)),
        softcap=d.maybe(0.5),
        smooth_softmax=d.flag(),
    )


def rotary_embedding(d: Draw) -> Call:
    x = d.one_of(weights(d, BATCH, 3, HIDDEN), weights(d, BATCH, HEADS, 3, HEAD_SIZE))
    positions = d.one_of(d.between([1], 0, 4), d.between([BATCH, 3], 0, 7))
    width = d.one_of(8, HEAD_SIZE)
    tables = [weights(d, 8, width // 2) for _ in range(2)]
    return Call(x, positions, *tables, num_heads=HEADS, rotary_embedding_dim=width, interleaved=d.flag())


def embed_layer_norm(d: Draw) -> Call:
    has_segments = d.chance()
    return Call(
        d.between([BATCH, 3], 0, 6, "int32"),
        d.between([BATCH, 3], 0, 1, "int32") if has_segments else None,
        weights(d, 7, 8),
        weights(d, 5, 8),
        weights(d, 2, 8) if has_segments else None,
        weights(d, 8),
        weights(d, 8),
        d.maybe(np.array([[1, 1, 0], [1, 0, 0]], np.int32)),
        d.maybe(d.between([d.one_of(1, BATCH), 3], 0, 4, "int32")),
        outputs=d.integer(2, 3),
    )


def quantized_embed_layer_norm(d: Draw) -> Call:
    tables = [d.quantized(shape, "uint8") for shape in ([7, 8], [5, 8], [2, 8], [8], [8])]
    integers, scales, zero_points = zip(*tables, strict=True)
    ids = [d.between([BATCH, 3], 0, most, "int32") for most in (6, 1)]
    return Call(*ids, *integers, np.ones([BATCH, 3], np.int32), *scales, *zero_points, outputs=2)


def skip_layer_norm(d: Draw, vectors: int) -> Call:
    skip = d.one_of([BATCH, 3, 8], [1, 3, 8], [3, 8])
    return Call(weights(d, BATCH, 3, 8), weights(d, *skip), *(weights(d, 8) for _ in range(d.integer(1, vectors))))


def fused_matmul(d: Draw) -> Call:
    options: dict[str, object] = {name: d.flag() for name in ("transA", "transB", "transBatchA", "transBatchB")}
    return Call(d.tensor([3, 3, 3, 3]), d.tensor([3, 3, 3, 3]), alpha=d.maybe(0.5)).with_options(options)


def matmul_nbits(d: Draw) -> Call:
    bits, depth, columns = d.one_of(2, 4, 8), d.one_of(16, 40, 64), d.integer(1, 9)
    blocks = -(-depth // 16)
    return Call(
        weights(d, BATCH, 3, depth),
        d.between([columns, blocks, 2 * bits], 0, 255, "uint8"),
        d.scale([columns, blocks]),
        d.maybe(d.between([columns, -(-blocks * bits // 8)], 0, 255, "uint8")),
        None,
        d.maybe(weights(d, columns)),
        K=depth,
        N=columns,
        bits=bits,
        block_size=16,
    )


def matmul_bnb4(d: Draw) -> Call:
    depth, columns = d.one_of(16, 21, 48), d.integer(1, 9)
    codes = d.between([(depth * columns + 1) // 2], 0, 255, "uint8")
    scales = d.positive([-(-depth * columns // 16)])
    return Call(weights(d, 3, depth), codes, scales, K=depth, N=columns, block_size=16, quant_type=d.integer(0, 1))


def quantized_matrix(d: Draw) -> list[Array]:
    return d.quantized([6, 5], d.one_of("int8", "uint8"), d.one_of([], [5]))


def matmul_integer_to_float(d: Draw) -> Call:
    pairs = zip(d.quantized([BATCH, 3, 6], "uint8"), quantized_matrix(d), strict=True)
    return Call(*(part for pair in pairs for part in pair), d.maybe(weights(d, 5)))


def quantized_gemm(d: Draw) -> Call:
    b, *parameters = quantized_matrix(d)
    turns = d.integer(0, 1)
    inputs = [*d.quantized([3, 6], "uint8"), b.T if turns else b, *parameters, d.maybe(d.tensor([5], "int32"))]
    output: list[Array] = [np.array(0.7, np.float32), np.array(100, np.uint8)] if d.chance() else []
    return Call(*inputs, *output, transB=turns, alpha=d.maybe(0.5))


def quantized_lstm(d: Draw) -> Call:
    count, size = d.integer(1, 2), 3
    channels = d.one_of([count], [count, 4 * size])
    (w, w_scale, w_zero), (r, r_scale, r_zero) = (
        d.quantized([count, k, 4 * size], "int8", channels) for k in (5, size)
    )
    inputs = [weights(d, 3, 1, 5), w, r, weights(d, count, 8 * size), None, d.maybe(weights(d, count, 1, size))]
    parameters = [w_scale, np.zeros_like(w_zero), r_scale, np.zeros_like(r_zero)]
    direction = "bidirectional" if count == 2 else d.one_of("forward", "reverse")
    return Call(*inputs, None, None, *parameters, outputs=3, hidden_size=size, direction=direction)


def q_linear(d: Draw, count: int) -> list[Array]:
    """`count` quantized inputs, and the result's scale and zero point."""
    dtype = d.one_of("int8", "uint8")
    inputs = [part for _ in range(count) for part in d.quantized([BATCH, 3, 4, 5], dtype)]
    return inputs + d.quantized([], dtype)[1:]


def q_linear_concat(d: Draw) -> Call:
    parts = q_linear(d, 2)
    return Call(*parts[-2:], *parts[:-2], axis=d.integer(-4, 3))


def q_linear_softmax(d: Draw) -> Call:
    x, scale, zero_point, *_ = q_linear(d, 1)
    lowest = np.array(-128 if x.dtype == np.int8 else 0, x.dtype)
    return Call(
        x, scale, zero_point, np.array(1 / 256, np.float32), lowest, axis=d.integer(1, 3), opset=d.one_of(11, 13)
    )


def activation(d: Draw) -> str:
    return d.one_of("Relu", "Tanh", "Sigmoid")


BY_NAME: dict[str, Recipe] = {
    "Attention": attention,
    "QAttention": quantized_attention,
    "MultiHeadAttention": multi_head_attention,
    "GroupQueryAttention": group_query_attention,
    "RotaryEmbedding": rotary_embedding,
    "EmbedLayerNormalization": embed_layer_norm,
    "QEmbedLayerNormalization": quantized_embed_layer_norm,
    "SkipLayerNormalization": lambda d: skip_layer_norm(d, 3),
    "SkipSimplifiedLayerNormalization": lambda d: skip_layer_norm(d, 2),
    **family("BiasGelu FastGelu", lambda d: Call(d.tensor([3, 4]), d.tensor([4]))),
    "QuickGelu": lambda d: Call(d.tensor([3, 4]), alpha=d.maybe(1.0)),
    "FusedMatMul": fused_matmul,
    "FusedGemm": lambda d: gemm(d).with_options({"activation": activation(d)}),
    "FusedConv": lambda d: conv(d).with_options(
        d.one_of({"activation": activation(d)}, {"activation": "Clip", "activation_params": [-1.0, 2.0]})
    ),
    "MatMulNBits": matmul_nbits,
    "MatMulBnb4": matmul_bnb4,
    "MatMulIntegerToFloat": matmul_integer_to_float,
    "DynamicQuantizeMatMul": lambda d: Call(weights(d, BATCH, 3, 6), *quantized_matrix(d), d.maybe(weights(d, 5))),
    "DynamicQuantizeLSTM": quantized_lstm,
    "QGemm": quantized_gemm,
    "QLinearConv": quantized_conv,
    **family("QLinearAdd QLinearMul", lambda d: Call(*q_linear(d, 2))),
    **family("QLinearSigmoid QLinearLeakyRelu", lambda d: Call(*q_linear(d, 1))),
    "QLinearGlobalAveragePool": lambda d: Call(*q_linear(d, 1), channels_last=d.flag()),
    "QLinearAveragePool": lambda d: Call(
        *q_linear(d, 1),
        kernel_shape=[2, 3],
        pads=d.integers(4, 0, 1),
        channels_last=d.flag(),
        count_include_pad=d.flag(),
    ),
    "QLinearConcat": q_linear_concat,
    "QLinearSoftmax": q_linear_softmax,
    "NhwcMaxPool": lambda d: Call(d.between([1, 5, 6, 2], 0, 255, "uint8"), kernel_shape=[2, 3]),
}

CONTRIB_RECIPES = {f"{CONTRIB}.{name}": recipe for name, recipe in BY_NAME.items()}
