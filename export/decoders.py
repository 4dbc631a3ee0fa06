"""Decoder-only language models, wrapped to take and return a flat key-value cache."""

import sys
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, DynamicCache, DynamicLayer, OPTConfig, OPTForCausalLM, PreTrainedModel

from int4 import quantize
from recipe import LOAD_OPTIONS, Inputs, Recipe


class FlatCacheDecoder(torch.nn.Module):
    """forward(input_ids, attention_mask, *past) -> (logits, *presents), two cache tensors a layer."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model
        self.layers: int = model.config.num_hidden_layers
        query_heads: int = model.config.num_attention_heads
        self.heads: int = getattr(model.config, "num_key_value_heads", query_heads)
        self.head_size: int = model.config.hidden_size // query_heads
        self.vocabulary: int = model.config.vocab_size

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[0::2], past[1::2], strict=True):
            assert isinstance(layer, DynamicLayer)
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


def decoder_recipe(model: PreTrainedModel, tokenizer: str | None = None) -> Recipe:
    decoder = FlatCacheDecoder(model)
    padded = decoder.random_inputs(batch=3, sequence=7, past=0)
    padded[1][1, :2] = 0
    padded[1][2, :5] = 0
    return Recipe(
        decoder,
        inputs={
            "input_ids": {0: "batch", 1: "sequence"},
            "attention_mask": {0: "batch", 1: "total"},
            **{name: {0: "batch", 2: "past"} for name in decoder.cache_names("past")},
        },
        outputs={
            "logits": {0: "batch", 1: "sequence"},
            **{name: {0: "batch", 2: "total"} for name in decoder.cache_names("present")},
        },
        cases={
            "prefill": decoder.random_inputs(batch=1, sequence=9, past=0),
            "decode": decoder.random_inputs(batch=1, sequence=1, past=9),
            "padded": padded,
        },
        trace_inputs=decoder.random_inputs(batch=2, sequence=3, past=5),
        tokenizer=tokenizer,
    )


def random_opt(config: OPTConfig) -> Recipe:
    config._attn_implementation = "eager"
    model = OPTForCausalLM(config)
    # Biases start as zeros and norms as ones, and the ONNX exporter would merge the equal ones.
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter.add_(0.02 * torch.randn_like(parameter))
    return decoder_recipe(model)


def pretrained(name: str) -> Recipe:
    return decoder_recipe(AutoModelForCausalLM.from_pretrained(name, **LOAD_OPTIONS), tokenizer=name)


def opt_125m() -> Recipe:
    try:
        return pretrained("facebook/opt-125m")
    except OSError:
        print("facebook/opt-125m could not be downloaded: using seeded random weights at full size", file=sys.stderr)
        return random_opt(OPTConfig())


def opt_125m_int4() -> Recipe:
    recipe = opt_125m()
    quantize(recipe.module)
    return recipe


def opt_tiny() -> Recipe:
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


DECODERS: dict[str, Callable[[], Recipe]] = {
    "opt-125m": opt_125m,
    "opt-125m-int4": opt_125m_int4,
    "opt-tiny": opt_tiny,
    "distilgpt2": lambda: pretrained("distilbert/distilgpt2"),
    "gpt2": lambda: pretrained("openai-community/gpt2"),
    "smollm2-135m": lambda: pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"),
}
