"""Random shapes, tensors and attributes for the recipes of `random_nodes.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]
T = TypeVar("T")


class Call:
    """A node's inputs, its number of outputs, and its options by name. An option of `None` is left out."""

    def __init__(self, *inputs: Array | None, outputs: int = 1, **options: object) -> None:
        self.inputs = inputs
        self.outputs = outputs
        self.options = options

    def with_options(self, options: dict[str, object]) -> "Call":
        self.options |= options
        return self


@dataclass
class Draw:
    generator: np.random.Generator
    dtype: str
    opset: int

    def chance(self) -> bool:
        return bool(self.generator.integers(2))

    def integer(self, low: int, high: int) -> int:
        """Both ends are included."""
        return int(self.generator.integers(low, high + 1))

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def one_of(self, *choices: T) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def maybe(self, value: T) -> T | None:
        return value if self.chance() else None

    def flag(self) -> int | None:
        return self.one_of(None, 0, 1)

    def shape(self, least_rank: int = 1, most_rank: int = 4) -> list[int]:
        return self.integers(self.integer(least_rank, most_rank), 1, 5)

    def broadcastable(self, shape: Sequence[int]) -> list[int]:
        return [self.one_of(1, size, size) for size in shape[self.integer(0, len(shape)) :]]

    def axis(self, rank: int) -> int:
        return self.integer(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int) -> list[int]:
        dims = self.generator.permutation(rank)[: self.integer(1, rank)]
        return [int(dim) - rank * (self.opset >= 11 and self.chance()) for dim in dims]

    def between(self, shape: Sequence[int], low: int, high: int, dtype: str = "int64") -> Array:
        return np.asarray(self.generator.integers(low, high + 1, shape)).astype(dtype)

    def tensor(self, shape: Sequence[int], dtype: str | None = None, least: int = -16) -> Array:
        """Floats are eighths, so that ties are common and sums are exact. `least` counts them."""
        kind = np.dtype(dtype or self.dtype)
        if kind.kind == "b":
            return self.between(shape, 0, 1, "bool")
        levels = self.generator.integers(max(least, 0) if kind.kind == "u" else least, 17, shape)
        return np.asarray(levels / 8 if kind.kind == "f" else levels).astype(kind)

    def positive(self, shape: Sequence[int], dtype: str | None = None) -> Array:
        return self.tensor(shape, dtype, least=1)

    def scale(self, shape: Sequence[int] = ()) -> Array:
        """It makes a tie in rounding unlikely, since engines may break one either way."""
        return np.asarray(self.generator.uniform(0.01, 0.1, shape), np.float32)

    def quantized(self, shape: Sequence[int], dtype: str, channels: Sequence[int] = ()) -> list[Array]:
        """Integers, a scale and a zero point. They stay within 7 bits, where no CPU's 16-bit sums saturate."""
        low = -64 if dtype == "int8" else 0
        zero_points = np.full(channels, low + self.integer(48, 80), dtype)
        return [self.between(shape, low, low + 127, dtype), self.scale(channels), zero_points]

    def window(self, rank: int) -> dict[str, object]:
        padding = self.one_of(None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
        return {
            "auto_pad": padding,
            "pads": None if padding else self.maybe(self.integers(2 * rank, 0, 1)),
            "strides": self.maybe(self.integers(rank, 1, 2)),
            "dilations": None if padding else self.maybe(self.integers(rank, 1, 2)),
        }

    def image(self, channels: int, rank: int) -> list[int]:
        return [self.integer(1, 2), channels, *self.integers(rank, 5, 8)]


Recipe = Callable[[Draw], Call]


def family(names: str, recipe: Recipe) -> dict[str, Recipe]:
    return dict.fromkeys(names.split(), recipe)
