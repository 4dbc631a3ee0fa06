"""The Python end of python-peer.mjs: a peer answers a line of JSON at a time."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np

Call = Callable[[], object]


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


def serve(call: Call, seconds_to_open: float) -> None:
    print(json.dumps(1000 * seconds_to_open), flush=True)
    for line in sys.stdin:
        request, amount = json.loads(line)
        print(json.dumps(time_turn(call, amount) if request == "time" else last_elements(call(), amount)), flush=True)
