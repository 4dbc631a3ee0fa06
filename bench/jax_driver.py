"""XLA or IREE on one thread, with a function that JAX saved."""

import os
import sys
import tempfile
import time
from pathlib import Path

import iree.runtime as ireert
import jax
import numpy as np
from iree_driver import compile_module, open_device
from serving import Call, serve


def open_xla(exported: jax.export.Exported, inputs: list[object]) -> tuple[Call, float]:
    # XLA sizes its thread pool by the cores that it may use.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    arrays = [jax.device_put(each) for each in inputs]
    start = time.perf_counter()
    compiled = jax.jit(exported.call).lower(*arrays).compile()
    return lambda: jax.block_until_ready(compiled(*arrays)), time.perf_counter() - start


def open_iree(exported: jax.export.Exported, inputs: list[object], folder: Path) -> tuple[Call, float]:
    source = folder / "model.mlirbc"
    source.write_bytes(exported.mlir_module_serialized)
    module = folder / "model.vmfb"
    seconds = compile_module(source, module)["wall_s"]
    config = open_device(1)
    main = ireert.load_vm_module(ireert.VmModule.mmap(config.vm_instance, str(module)), config)["main"]
    arrays = [ireert.asdevicearray(config.device, each) for each in inputs]
    return lambda: main(*arrays), seconds


def main(engine: str, path: Path, scratch: Path) -> None:
    exported = jax.export.deserialize(bytearray(path.read_bytes()))
    inputs = [np.load(path.with_name(f"input-{i}.npy")) for i in range(len(exported.in_avals))]
    call, seconds = open_xla(exported, inputs) if engine == "XLA" else open_iree(exported, inputs, scratch)
    serve(call, seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(temporary))
