"""Makes the forms in which an ONNX encoder is published, with onnxruntime's own optimizer and quantizers."""

import argparse
from collections.abc import Callable
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic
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


def to_bytes(source: Path, target: Path) -> None:
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, target, weight_type=QuantType.QUInt8, extra_options=options)


def optimize(source: Path, target: Path) -> None:
    optimize_model(str(source), model_type="bert", opt_level=1).save_model_to_file(str(target))


# Each form, by the end of its file's name: the form that it is made from, and how.
FORMS: dict[str, tuple[str, Step]] = {
    "_fp16": ("", halve),
    "_uint8": ("", to_bytes),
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
    model: Path = parser.parse_args().model
    for suffix, (source, step) in FORMS.items():
        step(model.with_stem(model.stem + source), model.with_stem(model.stem + suffix))


if __name__ == "__main__":
    main()
