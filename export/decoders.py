"""Decoder-only language models, wrapped to take and return a flat key-value cache."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM, DynamicCache, OPTConfig, OPTForCausalLM, PreTrainedModel

Inputs = list[torch.Tensor]


class FlatCacheDecoder(torch.nn.Module):
    """forward(input_ids, attention_mask, *past) -> (logits, *presents), two cache tensors a layer."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model
        self.layers: int = model.config.num_hidden_layers
        self.heads: int = model.config.num_attention_heads
        self.head_size: int = model.config.hidden_size // self.heads
        self.vocabulary: int = model.config.vocab_size

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[0::2], past[1::2], strict=True):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        result = self.model(input_ids=input_ids, attention_mask=attention_mask, past_key_values=cache, use_cache=True)
        presents = [tensor for layer in result.past_key_values.layers for tensor in (layer.keys, layer.values)]
        return (result.logits, *presents)

    def cache_names(self, prefix: str) -> list[str]:
        return [f"{prefix}.{layer}.{part}" for layer in range(self.layers) for part in ("key", "value")]

    def random_inputs(self, batch: int, sequence: int, past: int) -> Inputs:
        ids = torch.randint(0, self.vocabulary, (batch, sequence))
        mask = torch.ones((batch, past + sequence), dtype=torch.int64)
        cache = [torch.randn(batch, self.heads, past, self.head_size) for _ in range(2 * self.layers)]
        return [ids, mask, *cache]


@dataclass(frozen=True)
class Loaded:
    model: PreTrainedModel
    pretrained_name: str | None


def random_opt(config: OPTConfig) -> Loaded:
    config._attn_implementation = "eager"
    model = OPTForCausalLM(config)
    # Biases start as zeros and norms as ones, and the ONNX exporter would merge the equal ones.
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter.add_(0.02 * torch.randn_like(parameter))
    return Loaded(model, None)


def pretrained(name: str) -> Loaded:
    return Loaded(AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager", dtype=torch.float32), name)


def opt_125m() -> Loaded:
    try:
        return pretrained("facebook/opt-125m")
    except OSError:
        print("facebook/opt-125m could not be downloaded: using seeded random weights at full size", file=sys.stderr)
        return random_opt(OPTConfig())


def opt_tiny() -> Loaded:
    return random_opt(
        OPTConfig(
            vocab_size=200,
            hidden_size=32,
            word_embed_proj_dim=32,
            ffn_dim=72,
            num_hidden_layers=2,
            num_attention_heads=4,
            max_position_embeddings=64,
            init_std=0.2,
        )
    )


DECODERS: dict[str, Callable[[], Loaded]] = {
    "opt-125m": opt_125m,
    "opt-tiny": opt_tiny,
    "distilgpt2": lambda: pretrained("distilbert/distilgpt2"),
}
