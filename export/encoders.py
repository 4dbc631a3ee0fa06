"""Models that run in one pass and give one tensor: text encoders, image classifiers and Whisper's two halves."""

from collections.abc import Callable

import torch
from transformers import AutoModel, AutoModelForImageClassification, WhisperForConditionalGeneration

from recipe import LOAD_OPTIONS, DynamicAxes, Inputs, Recipe, SingleOutput

BATCH = {0: "batch"}
TOKENS = {0: "batch", 1: "sequence"}
WHISPER = "openai/whisper-tiny"


def single_output(
    model: torch.nn.Module,
    inputs: dict[str, DynamicAxes],
    output: tuple[str, DynamicAxes],
    *,
    traced: Inputs,
    single: Inputs,
    batch: Inputs,
    tokenizer: str | None = None,
) -> Recipe:
    module = SingleOutput(model, list(inputs), output[0])
    return Recipe(module, inputs, dict([output]), traced, {"single": single, "batch": batch}, tokenizer)


def minilm() -> Recipe:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = AutoModel.from_pretrained(name, add_pooling_layer=False, **LOAD_OPTIONS)

    def sentences(*lengths: int) -> Inputs:
        shape = (len(lengths), max(lengths))
        mask = torch.arange(shape[1]) < torch.tensor(lengths).unsqueeze(1)
        return [torch.randint(0, model.config.vocab_size, shape), mask.long(), torch.randint(0, 2, shape)]

    return single_output(
        model,
        {"input_ids": TOKENS, "attention_mask": TOKENS, "token_type_ids": TOKENS},
        ("last_hidden_state", TOKENS),
        traced=sentences(5, 3),
        single=sentences(9),
        batch=sentences(37, 20, 4),
        tokenizer=name,
    )


def resnet(layers: int) -> Recipe:
    return single_output(
        AutoModelForImageClassification.from_pretrained(f"microsoft/resnet-{layers}", **LOAD_OPTIONS),
        {"pixel_values": {0: "batch", 2: "height", 3: "width"}},
        ("logits", BATCH),
        traced=[torch.randn(2, 3, 96, 128)],
        single=[torch.randn(1, 3, 224, 224)],
        batch=[torch.randn(3, 3, 97, 130)],
    )


def vit() -> Recipe:
    return single_output(
        AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224", **LOAD_OPTIONS),
        {"pixel_values": BATCH},
        ("logits", BATCH),
        traced=[torch.randn(2, 3, 224, 224)],
        single=[torch.randn(1, 3, 224, 224)],
        batch=[torch.randn(3, 3, 224, 224)],
    )


def whisper_encoder() -> Recipe:
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER, **LOAD_OPTIONS)

    def spectrograms(batch: int) -> Inputs:
        return [2 * torch.rand(batch, model.config.num_mel_bins, 2 * model.config.max_source_positions) - 1]

    return single_output(
        model.model.encoder,
        {"input_features": BATCH},
        ("last_hidden_state", BATCH),
        traced=spectrograms(2),
        single=spectrograms(1),
        batch=spectrograms(3),
    )


class WhisperDecoder(torch.nn.Module):
    """The decoder and its output projection, which take and return no key-value cache."""

    def __init__(self, model: WhisperForConditionalGeneration) -> None:
        super().__init__()
        self.decoder = model.model.decoder
        self.projection = model.proj_out

    def forward(self, **inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        # Without a cache of its own it looks for packed sequences with `diff`, which ONNX lacks.
        return {"logits": self.projection(self.decoder(**inputs, use_cache=True).last_hidden_state)}


def whisper_decoder() -> Recipe:
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER, **LOAD_OPTIONS)

    def transcripts(batch: int, sequence: int, frames: int) -> Inputs:
        ids = torch.randint(0, model.config.vocab_size, (batch, sequence))
        return [ids, torch.randn(batch, frames, model.config.d_model)]

    return single_output(
        WhisperDecoder(model),
        {"input_ids": TOKENS, "encoder_hidden_states": {0: "batch", 1: "frames"}},
        ("logits", TOKENS),
        traced=transcripts(batch=2, sequence=3, frames=5),
        single=transcripts(batch=1, sequence=4, frames=model.config.max_source_positions),
        batch=transcripts(batch=3, sequence=7, frames=50),
        tokenizer=WHISPER,
    )


ENCODERS: dict[str, Callable[[], Recipe]] = {
    "minilm": minilm,
    "resnet-18": lambda: resnet(18),
    "resnet-50": lambda: resnet(50),
    "vit": vit,
    "whisper-tiny-encoder": whisper_encoder,
    "whisper-tiny-decoder": whisper_decoder,
}
