"""XLA or IREE on one thread, with a function that JAX saved. It answers jax.mjs, a line of JSON at a time."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import iree.runtime as ireert
import jax
import numpy as np
from iree_driver import compile_module, open_device

Call = Callable[[], object]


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


def time_turn(call: Call, milliseconds: float) -> list[float]:
    times: list[float] = []
    while sum(times) < milliseconds:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times


def last_elements(results: object, count: int) -> list[float]:
    first = results[0] if isinstance(results, list | tuple) else results
    return np.asarray(first).ravel()[-count:].tolist()


def serve(engine: str, path: Path, scratch: Path) -> None:
    exported = jax.export.deserialize(bytearray(path.read_bytes()))
    inputs = [np.load(path.with_name(f"input-{i}.npy")) for i in range(len(exported.in_avals))]
    call, seconds = open_xla(exported, inputs) if engine == "XLA" else open_iree(exported, inputs, scratch)
    print(json.dumps(1000 * seconds), flush=True)
    for line in sys.stdin:
        request, amount = json.loads(line)
        print(json.dumps(time_turn(call, amount) if request == "time" else last_elements(call(), amount)), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        serve(sys.argv[1], Path(sys.argv[2]), Path(temporary))
