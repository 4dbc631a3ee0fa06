"""What the exporter needs to know about a model."""

from dataclasses import dataclass
from typing import TypedDict

import torch

Inputs = list[torch.Tensor]
DynamicAxes = dict[int, str]


class LoadOptions(TypedDict):
    attn_implementation: str
    dtype: torch.dtype


# Eager attention traces to plain matmuls and a softmax.
LOAD_OPTIONS: LoadOptions = {"attn_implementation": "eager", "dtype": torch.float32}


@dataclass(frozen=True)
class Recipe:
    module: torch.nn.Module
    inputs: dict[str, DynamicAxes]
    outputs: dict[str, DynamicAxes]
    trace_inputs: Inputs
    """Its dynamic sizes are distinct and above 1, so that tracing specialises on none of them."""
    cases: dict[str, Inputs]
    tokenizer: str | None = None


class SingleOutput(torch.nn.Module):
    """Passes positional inputs to a Hugging Face model by name, and returns one field of its result."""

    def __init__(self, model: torch.nn.Module, input_names: list[str], output_name: str) -> None:
        super().__init__()
        self.model = model
        self.input_names = input_names
        self.output_name = output_name

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model(**dict(zip(self.input_names, inputs, strict=True)))[self.output_name],)
