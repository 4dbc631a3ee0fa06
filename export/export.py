"""Exports a Hugging Face model to ONNX and to linalg MLIR, and saves PyTorch's outputs beside them."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from decoders import DECODERS, FlatCacheDecoder, Inputs
from torch.overrides import TorchFunctionMode
from transformers import AutoTokenizer

PROMPT = "The best way to learn about compilers is"
GREEDY_TOKENS = 32
TO_LINALG = "builtin.module(torch-onnx-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline)"


class FlattenLeadingDimensions(TorchFunctionMode):
    """Traces `x.view(-1, x.size(-1))` as the equal `x.flatten(0, -2)`.

    torch-mlir lowers that view of a `?x?xN` tensor to a cast to `?x1xN`, which is wrong unless the second size is 1.
    """

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        if func in (torch.Tensor.view, torch.Tensor.reshape) and len(args) == 3:
            tensor, rows, columns = args
            if isinstance(tensor, torch.Tensor) and tensor.dim() > 2 and rows == -1 and columns == tensor.shape[-1]:
                return tensor.flatten(0, -2)
        return func(*args, **(kwargs or {}))


def export_onnx(decoder: FlatCacheDecoder, path: Path) -> None:
    past, present = decoder.cache_names("past"), decoder.cache_names("present")
    torch.onnx.export(
        decoder,
        # Distinct sizes above 1, so that tracing specialises on none of them.
        tuple(decoder.random_inputs(batch=2, sequence=3, past=5)),
        path,
        dynamo=False,
        opset_version=17,
        input_names=["input_ids", "attention_mask", *past],
        output_names=["logits", *present],
        dynamic_axes={
            "input_ids": {0: "batch", 1: "sequence"},
            "attention_mask": {0: "batch", 1: "total"},
            "logits": {0: "batch", 1: "sequence"},
            **{name: {0: "batch", 2: "past"} for name in past},
            **{name: {0: "batch", 2: "total"} for name in present},
        },
    )


def lower_to_linalg(onnx: Path, linalg: Path) -> None:
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        imported = Path(scratch) / "imported.mlir"
        subprocess.run([tools / "torch-mlir-import-onnx", onnx, "--temp-dir", scratch, "-o", imported], check=True)
        subprocess.run([tools / "torch-mlir-opt", f"--pass-pipeline={TO_LINALG}", imported, "-o", linalg], check=True)


def reference_cases(decoder: FlatCacheDecoder) -> dict[str, Inputs]:
    padded = decoder.random_inputs(batch=3, sequence=7, past=0)
    padded[1][1, :2] = 0
    padded[1][2, :5] = 0
    return {
        "prefill": decoder.random_inputs(batch=1, sequence=9, past=0),
        "decode": decoder.random_inputs(batch=1, sequence=1, past=9),
        "padded": padded,
    }


def save_case(decoder: FlatCacheDecoder, inputs: Inputs, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for kind, tensors in (("input", inputs), ("output", decoder(*inputs))):
        for position, tensor in enumerate(tensors):
            np.save(folder / f"{kind}-{position}.npy", tensor.contiguous().numpy())


def save_greedy_text(decoder: FlatCacheDecoder, name: str, folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.save_pretrained(folder)
    prompt = tokenizer(PROMPT, return_tensors="pt").input_ids
    tokens = prompt
    for _ in range(GREEDY_TOKENS):
        following = decoder.model(input_ids=tokens).logits[:, -1].argmax(-1, keepdim=True)
        tokens = torch.cat([tokens, following], dim=1)
    record = {"prompt": PROMPT, "tokens": tokens[0, prompt.shape[1] :].tolist()}
    (folder / "greedy.json").write_text(json.dumps(record) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=DECODERS)
    parser.add_argument("--out", type=Path, default=Path("models"), help="gets one folder a model")
    options = parser.parse_args()
    folder = options.out / options.model
    folder.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    loaded = DECODERS[options.model]()
    decoder = FlatCacheDecoder(loaded.model).eval()
    for case, inputs in reference_cases(decoder).items():
        save_case(decoder, inputs, folder / case)
    if loaded.pretrained_name:
        save_greedy_text(decoder, loaded.pretrained_name, folder)
    onnx = folder / f"{options.model}.onnx"
    with FlattenLeadingDimensions():
        export_onnx(decoder, onnx)
    lower_to_linalg(onnx, folder / f"{options.model}.linalg.mlir")


if __name__ == "__main__":
    main()
