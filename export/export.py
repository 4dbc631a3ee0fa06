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
from torch.overrides import TorchFunctionMode
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from decoders import DECODERS, FlatCacheDecoder
from encoders import ENCODERS
from int4 import spell_out_dequantization
from recipe import Inputs, Recipe

MODELS = DECODERS | ENCODERS
PROMPT = "Alan Turing theorized that computers would one day become"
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


def export_onnx(recipe: Recipe, path: Path, opset: int = 17) -> None:
    with FlattenLeadingDimensions():
        torch.onnx.export(
            recipe.module,
            tuple(recipe.trace_inputs),
            path,
            dynamo=False,
            opset_version=opset,
            input_names=list(recipe.inputs),
            output_names=list(recipe.outputs),
            dynamic_axes=recipe.inputs | recipe.outputs,
        )


def export_linalg(recipe: Recipe, onnx: Path, linalg: Path) -> None:
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        if spell_out_dequantization(recipe.module):
            onnx = Path(scratch) / "unpacking.onnx"
            export_onnx(recipe, onnx, opset=18)  # The first with BitwiseAnd.
        imported = Path(scratch) / "imported.mlir"
        subprocess.run([tools / "torch-mlir-import-onnx", onnx, "--temp-dir", scratch, "-o", imported], check=True)
        subprocess.run([tools / "torch-mlir-opt", f"--pass-pipeline={TO_LINALG}", imported, "-o", linalg], check=True)


def save_case(module: torch.nn.Module, inputs: Inputs, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for kind, tensors in (("input", inputs), ("output", module(*inputs))):
        for position, tensor in enumerate(tensors):
            np.save(folder / f"{kind}-{position}.npy", tensor.contiguous().numpy())


def save_greedy_text(decoder: FlatCacheDecoder, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    prompt = tokenizer(PROMPT, return_tensors="pt").input_ids
    tokens = prompt
    for _ in range(GREEDY_TOKENS):
        following = decoder.model(input_ids=tokens).logits[:, -1].argmax(-1, keepdim=True)
        tokens = torch.cat([tokens, following], dim=1)
    record = {"prompt": PROMPT, "tokens": tokens[0, prompt.shape[1] :].tolist()}
    (folder / "greedy.json").write_text(json.dumps(record) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--out", type=Path, default=Path("models"), help="gets one folder a model")
    options = parser.parse_args()
    folder = options.out / options.model
    folder.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    recipe = MODELS[options.model]()
    recipe.module.eval()
    for case, inputs in recipe.cases.items():
        save_case(recipe.module, inputs, folder / case)
    if recipe.tokenizer:
        tokenizer = AutoTokenizer.from_pretrained(recipe.tokenizer)
        tokenizer.save_pretrained(folder)
        if isinstance(recipe.module, FlatCacheDecoder):
            save_greedy_text(recipe.module, tokenizer, folder)
    onnx = folder / f"{options.model}.onnx"
    export_onnx(recipe, onnx)
    export_linalg(recipe, onnx, folder / f"{options.model}.linalg.mlir")


if __name__ == "__main__":
    main()
