"""The interval of one cell's own time, which says how far the machine wandered during the run."""

from __future__ import annotations

import math
import statistics
from typing import Sequence

from scipy.special import stdtrit

from benchgrid.stats.sequence import LEVEL, Estimate


def log_sd(round_times: Sequence[float]) -> float | None:
    """The standard deviation of the logs of the rounds' times, or None for one round."""
    return statistics.stdev(map(math.log, round_times)) if len(round_times) > 1 else None


def around(time_s: float, round_times: Sequence[float]) -> Estimate:
    """Student's t on the logs, since noise between processes scales a time rather than shifts it.

    Samples within a round share a process and a moment, so they count as one observation.
    """
    count, sd = len(round_times), log_sd(round_times)
    if sd is None:
        return Estimate(time_s)
    factor = math.exp(float(stdtrit(count - 1, 1 - LEVEL / 2)) * sd / math.sqrt(count))
    return Estimate(time_s, time_s / factor, time_s * factor)
