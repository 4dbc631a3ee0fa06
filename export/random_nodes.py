"""Writes seeded random one-node models with onnxruntime's results, as an archive for the scorer `onnx.mjs`."""

import argparse
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from contrib_recipes import CONTRIB, CONTRIB_RECIPES
from draw import Array, Call, Draw
from node_recipes import RECIPES

FIRST_OPSET = 7
LAST_OPSET = onnx.defs.onnx_opset_version()
TRIES = 100
DTYPES = {"float": "float32", "double": "float64", "float16": "float16", "bool": "bool"} | {
    name: name for name in ("int8", "uint8", "int16", "int32", "int64", "uint64")
}


def dtypes_of(schema: onnx.defs.OpSchema) -> list[str]:
    """The element types that an operator's data may have. Floats are listed again, since most models have them."""
    data = schema.inputs[-1 if schema.name == "Where" else 0]
    allowed = [dtype for name, dtype in DTYPES.items() if f"tensor({name})" in data.types]
    return allowed + ["float32"] * 3 * ("float32" in allowed)


def placed(call: Call, schema: onnx.defs.OpSchema) -> Call:
    """Each option as an attribute or as an input, whichever this version of the operator has. Others are dropped."""
    inputs = list(call.inputs)
    for position, formal in enumerate(schema.inputs):
        value = call.options.get(formal.name)
        if value is not None:
            inputs += [None] * (position - len(inputs))
            inputs.append(np.asarray(value, dtype=None if isinstance(value, np.ndarray) else np.int64))
    attributes = {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in call.options.items()
        if name in schema.attributes
    }
    return Call(*inputs, outputs=min(call.outputs, schema.max_output), **attributes)


def model_of(draw: Draw, operator: str, opset: int, call: Call) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """Each input but the first may be a constant, and the sizes of the others are all static or all dynamic."""
    is_dynamic = draw.chance()
    given = {f"x{i}": array for i, array in enumerate(call.inputs) if array is not None}
    feeds = {name: array for name, array in given.items() if name == "x0" or draw.chance()}
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim if is_dynamic else array.shape
        )
        for name, array in feeds.items()
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in given.items() if name not in feeds]
    domain, _, op_type = operator.rpartition(".")
    inputs = ["" if array is None else f"x{i}" for i, array in enumerate(call.inputs)]
    outputs = [f"y{i}" for i in range(call.outputs)]
    attributes = {name: value for name, value in call.options.items() if value is not None and value != []}
    node = helper.make_node(op_type, inputs, outputs, domain=domain, **attributes)
    graph = helper.make_graph([node], op_type, declared, [onnx.ValueInfoProto(name=y) for y in outputs], constants)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def write_case(generator: np.random.Generator, operator: str, folder: Path) -> bool:
    """Whether onnxruntime ran the model that was drawn. It has no kernel for many types and opsets."""
    opset = int(generator.integers(FIRST_OPSET, LAST_OPSET + 1))
    if operator in CONTRIB_RECIPES:
        draw = Draw(generator, "float32", opset)
        call = CONTRIB_RECIPES[operator](draw)
    elif onnx.defs.has(operator, opset):
        schema = onnx.defs.get_schema(operator, opset)
        draw = Draw(generator, str(generator.choice(dtypes_of(schema))), opset)
        call = placed(RECIPES[operator](draw), schema)
    else:
        return False
    model, feeds = model_of(draw, operator, opset, call)
    try:
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    except Exception:  # onnxruntime's errors have no common base but this.
        return False
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    for stem, arrays in (("input", feeds.values()), ("output", results)):
        for i, array in enumerate(arrays):
            np.save(folder / f"{stem}_{i}.npy", np.array(array, order="C"))
    return True


def operators(generator: np.random.Generator) -> Iterator[str]:
    """Every operator comes once before any comes again."""
    while True:
        yield from map(str, generator.permutation([*RECIPES, *CONTRIB_RECIPES]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--out", type=Path, required=True, help="the folder for onnx.tar.gz")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    generator = np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        for number, operator in enumerate(itertools.islice(operators(generator), arguments.count)):
            folder = Path(scratch, f"{operator}_{number}")
            if not any(write_case(generator, operator, folder) for _ in range(TRIES)):
                print(f"onnxruntime ran none of {TRIES} models of {operator}")
        shutil.make_archive(str(arguments.out / "onnx"), "gztar", scratch)


if __name__ == "__main__":
    main()
