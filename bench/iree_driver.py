"""Times IREE, tuned for this CPU, on a linalg file and folders of input-N.npy files. Prints JSON."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import iree.runtime as ireert
import numpy as np

TUNING = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-stack-allocation-limit=1048576",
]


def compile_module(source: Path, module: Path) -> dict[str, float]:
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("iree-compile"), source, *TUNING, "-o", module], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"wall_s": time.perf_counter() - start, "cpu_s": usage.ru_utime + usage.ru_stime}


def open_device(threads: int) -> ireert.Config:
    ireert.flags.parse_flags(f"--task_topology_group_count={threads}")
    return ireert.Config("local-sync" if threads == 1 else "local-task")


def time_calls(config: ireert.Config, module: Path, function: str, folder: Path, runs: int) -> dict[str, float]:
    """The inputs are on the device before the clock starts, and the results stay there, as in `tessera bench`."""
    call = ireert.load_vm_module(ireert.VmModule.mmap(config.vm_instance, str(module)), config)[function]
    paths = [folder / f"input-{i}.npy" for i, _ in enumerate(folder.glob("input-*.npy"))]
    inputs = [ireert.asdevicearray(config.device, np.load(path)) for path in paths]
    call(*inputs)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call(*inputs)
        times.append(1000 * (time.perf_counter() - start))
    return {"median_ms": statistics.median(times), "min_ms": min(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path, help="IREE's .vmfb file, which --source writes first")
    parser.add_argument("inputs", type=Path, nargs="*", help="folders of input-N.npy files")
    parser.add_argument("--source", type=Path, help="a linalg file to compile, with a clock on it")
    parser.add_argument("--function", default="main_graph")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()

    compiling = compile_module(args.source, args.module) if args.source else None
    config = open_device(args.threads)
    calls = {str(folder): time_calls(config, args.module, args.function, folder, args.runs) for folder in args.inputs}
    print(json.dumps({"compile": compiling, "threads": args.threads, "calls": calls}))


if __name__ == "__main__":
    main()
