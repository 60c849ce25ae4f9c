"""Warm-up and adaptive sampling of one call."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import dataclass
from typing import Callable, Sequence

from benchgrid.backends.base import Call
from benchgrid.measure.memory import resident_bytes
from benchgrid.trials.base import Needs

# Long enough that reading the clock and entering the loop are far under 1% of a sample.
SAMPLE_S = 0.001
# A median is steady once its standard error is this share of it.
STEADY = 0.005
# A call this slow averages out the short disturbances that more samples would guard against.
SLOW_CALL_S = 0.25
# The turns that the budget is spread over. Each finds caches cold and threads asleep.
TURNS, _REWARMING_S = 5, 0.002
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
    run, setup, clock = call.run, call.setup, time.perf_counter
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


class Sampler:
    """`made` are the times of the calls made so far. All but the first count as warm-up."""

    def __init__(self, call: Call, budget_s: float, needs: Needs, made: Sequence[float]) -> None:
        self._call, self._budget_s, self._needs = call, budget_s, needs
        self._count, self._unrestored = 1, len(made)
        self._warm_up_times, self._warm_up_s = list(made[1:]), sum(made[1:])

    def sample(
        self, last_call: Callable[[], float], pause: Callable[[], None] | None = None
    ) -> Samples:
        """Warm up, then sample until the median is steady or the budget is spent.

        `last_call` is made at the end, from the restored state, and returns its time. That is the
        last sample where samples are single calls. `pause` waits for the next turn.
        """
        self._warm_up()
        # A longer call would spend most of each turn on warming up again.
        if self._warm_up_times[-1] * self._count > self._budget_s / 3:
            pause = None
        times: list[float] = []
        wall_s = cpu_s = turn_s = 0.0
        while not self._suffices(times, wall_s):
            is_due = turn_s >= self._budget_s / TURNS
            if pause and is_due:
                pause()
                turn_s = 0.0
            start, cpu_start = time.perf_counter(), time.process_time()
            while pause and is_due and time.perf_counter() - start < _REWARMING_S:
                self._warm_up_s += self._time()
            times.append(self._time() / self._count)
            taken_s = time.perf_counter() - start
            wall_s, turn_s = wall_s + taken_s, turn_s + taken_s
            cpu_s += time.process_time() - cpu_start
        if self._call.restore:
            self._call.restore()
        last_s = last_call()
        times += [last_s] if self._count == 1 else []
        sampling_s = sum(times) * self._count
        return Samples(times, self._count, self._warm_up_s, sampling_s, cpu_s / wall_s)

    def _suffices(self, times: list[float], wall_s: float) -> bool:
        to_come = times[-1:] if self._count == 1 else []
        return _enough(times + to_come, wall_s + sum(to_come), self._budget_s)

    def _time(self) -> float:
        """The seconds of one sample."""
        if self._call.restore and self._unrestored + self._count > (self._needs.most_calls or 0):
            self._call.restore()
            self._unrestored = 0
        self._unrestored += self._count
        return time_calls(self._call, self._count)

    def _warm_up(self) -> None:
        """Call until time and memory settle, and find how many calls make a sample."""
        times, budget_s = self._warm_up_times, self._needs.warm_up * self._budget_s
        # The sample after a restore starts cold. The median ignores it if it is one of several.
        most = math.ceil(self._needs.most_calls / 4) if self._needs.most_calls else math.inf
        if self._call.setup:
            most = min(most, 20)  # untimed set-up can dwarf the call, and use up the budget
        start, growing = time.perf_counter() - self._warm_up_s, False
        while growing or not _warm(times, time.perf_counter() - start, budget_s):
            resident = resident_bytes()
            seconds = self._time()
            faulting_s = (resident_bytes() - resident) / _FAULTED_BYTES_PER_S
            growing = faulting_s > 0.02 * seconds and len(times) < _MOST_GROWING_CALLS
            self._warm_up_s += seconds
            times.append(seconds / self._count)
            wanted = math.ceil(SAMPLE_S / max(times[-1], 1e-9))
            self._count = int(min(wanted, most, 30 * self._count))


def _warm(times: Sequence[float], elapsed_s: float, budget_s: float) -> bool:
    if not times or elapsed_s < budget_s / 2:
        return False
    if len(times) < 6:
        # Pools of threads and of memory take a few calls to fill, which matters to short ones.
        return elapsed_s >= budget_s and (len(times) >= 4 or elapsed_s >= SLOW_CALL_S / 3)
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
