"""Warm-up and adaptive sampling of one call."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import dataclass
from typing import Sequence

from benchgrid.backends.base import Call
from benchgrid.measure.memory import resident_bytes

# Long enough that reading the clock and entering the loop are far under 1% of a sample.
SAMPLE_S = 0.001
# Restoring leaves caches cold and threads asleep, which only a sample's first call pays for.
RESTORED_SAMPLE_S = 0.015
# A median is steady once its standard error is this share of it.
STEADY = 0.005
# A call this slow averages out the short disturbances that more samples would guard against.
SLOW_CALL_S = 0.25
# glibc reuses an aligned block only from the ninth call. Until then each call faults in new pages,
# and is steadily slower than it will be.
_MOST_GROWING_CALLS, _FAULTED_BYTES_PER_S = 9, 2e9


@dataclass(frozen=True)
class Samples:
    per_call_s: list[float]
    calls_per_sample: int
    warm_up_s: float
    sampling_s: float
    # CPU time over wall time, which shows how many threads were really at work.
    cpu_cores_used: float


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def time_calls(call: Call, count: int) -> float:
    """Seconds that `count` calls take, from the restored state."""
    run, setup, clock = call.run, call.setup, time.perf_counter
    if call.restore:
        call.restore()
    if setup is None:
        repeats = itertools.repeat(None, count)
        start = clock()
        for _ in repeats:
            run()
        return clock() - start
    total = 0.0
    for _ in range(count):
        setup()
        start = clock()
        run()
        total += clock() - start
    return total


def sample(
    call: Call, budget_s: float, most_calls: int | None = None, warm_calls: Sequence[float] = ()
) -> Samples:
    """Warm up, then sample until the median is steady or the budget is spent.

    `warm_calls` are the times of calls already made after the first, which count as warm-up.
    """
    # A training step passes through so much code that it goes on speeding up for dozens of calls.
    warm_up_budget_s = 2 * budget_s if call.restore else budget_s / 3
    count, warm_up_s = _warm_up(call, warm_up_budget_s, most_calls, warm_calls)
    times: list[float] = []
    start, cpu_start = time.perf_counter(), time.process_time()
    while not _enough(times, time.perf_counter() - start, budget_s):
        times.append(time_calls(call, count) / count)
    cores = (time.process_time() - cpu_start) / (time.perf_counter() - start)
    return Samples(times, count, warm_up_s, sum(times) * count, cores)


def _warm_up(
    call: Call, budget_s: float, most_calls: int | None, warm_calls: Sequence[float]
) -> tuple[int, float]:
    """Call until time and memory settle. Returns the calls per sample, and the time in calls."""
    times, spent, count = list(warm_calls), sum(warm_calls), 1
    start, growing = time.perf_counter() - spent, False
    while growing or not _warm(times, time.perf_counter() - start, budget_s):
        resident = resident_bytes()
        seconds = time_calls(call, count)
        faulting_s = (resident_bytes() - resident) / _FAULTED_BYTES_PER_S
        growing = faulting_s > 0.02 * seconds and len(times) < _MOST_GROWING_CALLS
        spent += seconds
        times.append(seconds / count)
        wanted = math.ceil((RESTORED_SAMPLE_S if call.restore else SAMPLE_S) / max(times[-1], 1e-9))
        count = min(wanted, most_calls or wanted, 30 * count)
        if call.setup and count > 1:
            # Untimed set-up can dwarf the call, and must not use up the budget in one sample.
            count = min(count, 20)
    return (count if len(times) > len(warm_calls) else 1), spent


def _warm(times: Sequence[float], elapsed_s: float, budget_s: float) -> bool:
    if not times or elapsed_s < budget_s / 2:
        return False
    if len(times) < 6:
        # One slow second call may be a second compilation, which a third would show.
        return elapsed_s >= budget_s and (len(times) > 1 or times[0] >= SLOW_CALL_S / 10)
    third = len(times) // 3
    falling = median(times[-third:]) < 0.97 * median(times[-2 * third : -third])
    return not falling or elapsed_s >= 3 * budget_s


def _enough(times: Sequence[float], elapsed_s: float, budget_s: float) -> bool:
    if len(times) < (2 if times and min(times) >= SLOW_CALL_S else 3):
        return False
    if elapsed_s >= budget_s:
        return True
    if elapsed_s < budget_s / 2 or len(times) < 10 or len(times) % 5:
        return False
    middle = median(times)
    deviation = 1.4826 * median([abs(one - middle) for one in times])
    return 1.2533 * deviation / math.sqrt(len(times)) <= STEADY * middle
