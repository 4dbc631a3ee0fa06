"""Saves ONNX models of one operation each, with inputs, for the benchmark of single operations."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.float32] | NDArray[np.int64]
random = np.random.default_rng(0)


def floats(*shape: int) -> Array:
    return random.standard_normal(shape, dtype=np.float32)


def integers(*values: int) -> Array:
    return np.array(values, dtype=np.int64)


@dataclass(frozen=True)
class Operation:
    op: str
    inputs: list[Array]
    constants: list[Array] = field(default_factory=list)
    attributes: dict[str, object] = field(default_factory=dict)


def convolution(channels: int, filters: int, side: int, window: int, stride: int = 1, group: int = 1) -> Operation:
    weights = floats(filters, channels // group, window, window)
    weights /= window * np.sqrt(channels // group)
    attributes: dict[str, object] = {"pads": [window // 2] * 4, "strides": [stride] * 2, "group": group}
    return Operation("Conv", [floats(1, channels, side, side)], [weights], attributes)


OPERATIONS = {
    "softmax-rows": Operation("Softmax", [floats(1024, 1000)]),
    "softmax-columns": Operation("Softmax", [floats(1000, 1024)], attributes={"axis": 0}),
    "layer-norm": Operation("LayerNormalization", [floats(1024, 768)], [floats(768), floats(768)]),
    "gelu": Operation("Gelu", [floats(512, 3072)]),
    "transpose-2d": Operation("Transpose", [floats(1024, 2000)]),
    "transpose-heads": Operation("Transpose", [floats(4, 256, 12, 64)], attributes={"perm": [0, 2, 1, 3]}),
    "transpose-channels": Operation("Transpose", [floats(1, 3, 512, 512)], attributes={"perm": [0, 2, 3, 1]}),
    **{f"sum-axis-{axis}": Operation("ReduceSum", [floats(128, 130, 125)], [integers(axis)]) for axis in range(3)},
    "sum-all": Operation("ReduceSum", [floats(128, 130, 125)]),
    "max-rows": Operation("ReduceMax", [floats(2000, 1000)], [integers(1)]),
    "argmax-rows": Operation("ArgMax", [floats(40, 50000)], attributes={"axis": 1}),
    "conv-3x3": convolution(64, 64, 56, 3),
    "conv-strided": convolution(64, 128, 56, 3, stride=2),
    "conv-1x1": convolution(96, 384, 28, 1),
    "conv-depthwise": convolution(144, 144, 56, 3, group=144),
    "conv-depthwise-strided": convolution(96, 96, 112, 3, stride=2, group=96),
    "conv-depthwise-7x7": convolution(96, 96, 56, 7, group=96),
    "max-pool": Operation("MaxPool", [floats(1, 64, 112, 112)], attributes={"kernel_shape": [3, 3], "strides": [2, 2]}),
    "gather-rows": Operation("Gather", [floats(5000, 384), random.integers(0, 5000, 2048)]),
    "gather-columns": Operation("Gather", [floats(512, 2000), random.integers(0, 2000, 1000)], attributes={"axis": 1}),
    "matmul-inputs": Operation("MatMul", [floats(301, 299), floats(299, 303)]),
}


def save(name: str, operation: Operation, folder: Path) -> None:
    inputs = [
        helper.make_tensor_value_info(f"input{i}", helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for i, array in enumerate(operation.inputs)
    ]
    constants = [numpy_helper.from_array(array, f"constant{i}") for i, array in enumerate(operation.constants)]
    names = [each.name for each in [*inputs, *constants]]
    node = helper.make_node(operation.op, names, ["output"], **operation.attributes)
    graph = helper.make_graph([node], name, inputs, [onnx.ValueInfoProto(name="output")], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    (folder / "case").mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.shape_inference.infer_shapes(model), folder / f"{name}.onnx")
    for i, array in enumerate(operation.inputs):
        np.save(folder / "case" / f"input-{i}.npy", array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("models"), help="gets one folder an operation")
    out = parser.parse_args().out
    for name, operation in OPERATIONS.items():
        save(f"op-{name}", operation, out / f"op-{name}")


if __name__ == "__main__":
    main()
