"""Makes the forms in which an ONNX model is published, with onnxruntime's own optimizer and quantizers."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_model

Step = Callable[[Path, Path], None]


def halve(source: Path, target: Path) -> None:
    model = OnnxModel(onnx.load(source))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(target))


def to_four_bits(source: Path, target: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def to_bnb4(source: Path, target: Path) -> None:
    quantizer = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def to_bytes(source: Path, target: Path, weight_type: QuantType = QuantType.QUInt8) -> None:
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, target, weight_type=weight_type, extra_options=options)


class SavedCases(CalibrationDataReader):
    """The inputs that export.py saved beside a model."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self.cases = (
            {name: np.load(first.with_stem(f"input-{position}")) for position, name in enumerate(names)}
            for first in sorted(folder.glob("*/input-0.npy"))
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.cases, None)


def to_qdq(source: Path, target: Path) -> None:
    graph = onnx.load(source).graph
    # A mask of attention does not survive 8 bits, so a transformer has only its products quantized.
    has_attention = any(node.op_type == "Softmax" for node in graph.node)
    quantize_static(
        source,
        target,
        SavedCases(source.parent, [each.name for each in graph.input]),
        op_types_to_quantize=["MatMul", "Gemm", "Conv"] if has_attention else None,
        per_channel=True,
    )


def optimize(source: Path, target: Path) -> None:
    optimize_model(str(source), model_type="bert", opt_level=1).save_model_to_file(str(target))


# Each form, by the end of its file's name: the form that it is made from, and how.
FORMS: dict[str, tuple[str, Step]] = {
    "_fp16": ("", halve),
    "_uint8": ("", to_bytes),
    "_int8": ("", partial(to_bytes, weight_type=QuantType.QInt8)),
    "_qdq": ("", to_qdq),
    "_q4": ("", to_four_bits),
    "_q4f16": ("_q4", halve),
    "_bnb4": ("", to_bnb4),
    "_O2": ("", optimize),
    "_O2_fp16": ("_O2", halve),
    "_O2_uint8": ("_O2", to_bytes),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a float32 model; the other forms are written beside it")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=[form for form in FORMS if form != "_qdq"])
    options = parser.parse_args()
    model: Path = options.model
    for suffix in options.forms:
        source, step = FORMS[suffix]
        step(model.with_stem(model.stem + source), model.with_stem(model.stem + suffix))


if __name__ == "__main__":
    main()
