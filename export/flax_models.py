"""Exports full-size Flax models with seeded random weights, as JAX saves them, with inputs and JAX's results."""

import argparse
from collections.abc import Callable
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

Program = tuple[Callable[..., list[Array]], list[Array]]
KEY = jax.random.key(0)


class Transformer(nn.Module):
    layers: int
    width: int
    vocabulary: int
    is_causal: bool

    @nn.compact
    def __call__(self, tokens: Array) -> Array:
        positions = nn.Embed(512, self.width)(jnp.arange(tokens.shape[1]))
        x = nn.Embed(self.vocabulary, self.width)(tokens) + positions
        mask = nn.make_causal_mask(tokens) if self.is_causal else None
        for _ in range(self.layers):
            x += nn.MultiHeadDotProductAttention(self.width // 64)(nn.LayerNorm()(x), mask=mask)
            x += nn.Dense(self.width)(nn.gelu(nn.Dense(4 * self.width)(nn.LayerNorm()(x))))
        x = nn.LayerNorm()(x)
        return nn.Dense(self.vocabulary)(x) if self.is_causal else x


def normalized_convolution(x: Array, filters: int, size: int, stride: int = 1) -> Array:
    return nn.BatchNorm(use_running_average=True)(nn.Conv(filters, (size, size), stride, use_bias=False)(x))


class ResNet50(nn.Module):
    @nn.compact
    def __call__(self, pixels: Array) -> Array:
        x = nn.max_pool(nn.relu(normalized_convolution(pixels, 64, 7, 2)), (3, 3), (2, 2), "SAME")
        for stage, blocks in enumerate([3, 4, 6, 3]):
            filters = 64 * 2**stage
            for block in range(blocks):
                stride = 2 if stage > 0 and block == 0 else 1
                y = nn.relu(normalized_convolution(x, filters, 1))
                y = nn.relu(normalized_convolution(y, filters, 3, stride))
                shortcut = x if block > 0 else normalized_convolution(x, 4 * filters, 1, stride)
                x = nn.relu(shortcut + normalized_convolution(y, 4 * filters, 1))
        return nn.Dense(1000)(x.mean(axis=(1, 2)))


def inference(model: nn.Module, example: Array) -> Program:
    """The weights are constants of the program."""
    weights = jax.jit(model.init)(KEY, example)
    return lambda x: [model.apply(weights, x)], [example]


def transformer() -> Program:
    """An encoder of BERT-base's size, on 128 tokens."""
    return inference(Transformer(12, 768, 30522, is_causal=False), jax.random.randint(KEY, (1, 128), 0, 30522))


def convolutional() -> Program:
    return inference(ResNet50(), jax.random.normal(KEY, (1, 224, 224, 3)))


def training_step() -> Program:
    """A language model of 17 million weights, on 4 x 128 tokens. It gives the loss and the new weights."""
    model = Transformer(6, 384, 8192, is_causal=True)
    text = jax.random.randint(KEY, (4, 129), 0, 8192)
    start, structure = jax.tree.flatten(jax.jit(model.init)(KEY, text[:, :-1]))

    def loss_of(weights: tuple[Array, ...], tokens: Array) -> Array:
        logits = model.apply(structure.unflatten(weights), tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    def step(tokens: Array, *weights: Array) -> list[Array]:
        loss, gradients = jax.value_and_grad(loss_of)(weights, tokens)
        return [loss, *(weight - 0.1 * gradient for weight, gradient in zip(weights, gradients, strict=True))]

    return step, [text, *start]


PROGRAMS = {"flax-transformer": transformer, "flax-resnet-50": convolutional, "flax-training-step": training_step}


def save(name: str, folder: Path) -> None:
    function, inputs = PROGRAMS[name]()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jax").write_bytes(jax.export.export(jax.jit(function))(*inputs).serialize())
    for stem, arrays in (("input", inputs), ("output", function(*inputs))):
        for i, array in enumerate(arrays):
            np.save(folder / f"{stem}-{i}.npy", array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=PROGRAMS)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    for name in args.names:
        save(name, args.out / name)


if __name__ == "__main__":
    main()
