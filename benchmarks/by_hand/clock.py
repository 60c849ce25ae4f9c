"""Usage: python clock.py MODULE ENVIRONMENT WORKLOAD...

For each line of input, prints each workload's seconds per call, by timeit, as a line of JSON.
"""

from __future__ import annotations

import importlib
import json
import statistics
import sys
import time
import timeit

# The workloads take turns, so that each meets the machine in several states.
PASSES, SAMPLE_S = 5, 0.004


def wait_for_idle_threads() -> None:
    """Those of one workload's BLAS would spin on through the next workload's samples."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def samples(timer: timeit.Timer) -> list[float]:
    wait_for_idle_threads()
    first_s = timer.timeit(1)
    if first_s > 0.1:
        return [first_s]
    number = max(1, int(SAMPLE_S / timer.timeit(1)))
    number = max(1, int(SAMPLE_S * number / timer.timeit(number)))
    return [seconds / number for seconds in timer.repeat(3 if first_s < 0.01 else 1, number)]


if __name__ == "__main__":
    module, environment, *workloads = sys.argv[1:]
    # Once a block this large has been freed, glibc reuses smaller ones, as in any long program.
    bytes(2**25 - 2**16)
    by_hand = importlib.import_module(module)
    calls = {name: getattr(by_hand, name, lambda _: None)(environment) for name in workloads}
    timers = {name: timeit.Timer(call) for name, call in calls.items() if call}
    for timer in timers.values():
        timer.timeit(12)
    for _ in sys.stdin:
        passes = [{name: samples(timer) for name, timer in timers.items()} for _ in range(PASSES)]
        times = {n: statistics.median(s for one in passes for s in one[n]) for n in timers}
        print("times", json.dumps(times), flush=True)
