"""Usage: python clock.py MODULE ENVIRONMENT WORKLOAD...   Prints seconds per call, by timeit."""

from __future__ import annotations

import importlib
import json
import statistics
import sys
import timeit
from typing import Any, Callable


def seconds_per_call(call: Callable[[], Any]) -> float:
    call()
    timer = timeit.Timer(call)
    warm = min(timer.repeat(3, 1))
    number = max(1, int(0.02 / warm))
    timer.timeit(number)
    return statistics.median(timer.repeat(9 if warm < 0.05 else 3, number)) / number


if __name__ == "__main__":
    module, environment, *workloads = sys.argv[1:]
    by_hand = importlib.import_module(module)
    times = {}
    for name in workloads:
        call = getattr(by_hand, name, lambda _: None)(environment)
        if call is not None:
            times[name] = seconds_per_call(call)
    print(json.dumps(times))
