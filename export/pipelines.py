"""Lays out, as transformers.js expects them, the models of `npm run bench -- pipelines`. It needs optimum-onnx."""

import argparse
import json
from pathlib import Path

from huggingface_hub import snapshot_download
from optimum.exporters.onnx import main_export

from variants import FORMS

EXPORTS = {
    "t5": ("google-t5/t5-small", "text2text-generation-with-past"),
    "whisper": ("openai/whisper-tiny", "automatic-speech-recognition-with-past"),
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text-classification"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
    "fill-mask": ("distilbert/distilbert-base-uncased", "fill-mask"),
    "squad": ("distilbert/distilbert-base-cased-distilled-squad", "question-answering"),
    "resnet": ("microsoft/resnet-50", "image-classification"),
    "detr": ("facebook/detr-resnet-50", "object-detection"),
}


def export(repository: str, task: str, folder: Path) -> None:
    """Puts the ONNX files in `folder/onnx`, and the tokenizer and configuration beside that."""
    main_export(repository, folder / "onnx", task=task)
    for file in (folder / "onnx").iterdir():
        if ".onnx" not in file.name:
            file.rename(folder / file.name)


def inline_chat_template(folder: Path) -> None:
    """transformers.js looks for it in the tokenizer's configuration."""
    path = folder / "tokenizer_config.json"
    template = (folder / "chat_template.jinja").read_text()
    path.write_text(json.dumps({**json.loads(path.read_text()), "chat_template": template}))


def add_form(folder: Path, suffix: str) -> None:
    source, step = FORMS[suffix]
    target = folder / "onnx" / f"model{suffix}.onnx"
    if not target.exists():
        step(target.with_stem(f"model{source}"), target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("models"))
    hub: Path = parser.parse_args().out / "hub"
    if not (hub / "minilm").exists():
        snapshot_download("Xenova/all-MiniLM-L6-v2", local_dir=hub / "minilm")
    for form in FORMS:
        add_form(hub / "minilm", form)
    for name, (repository, task) in EXPORTS.items():
        if not (hub / name).exists():
            export(repository, task, hub / name)
    inline_chat_template(hub / "smollm2")
    add_form(hub / "smollm2", "_q4")


if __name__ == "__main__":
    main()
