"""Where a case's time may have stepped. These are only suspects, which a race then tries."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

import numpy as np


def suspects(rounds: Sequence[Sequence[float]], least: float) -> list[int]:
    """The places that begin a new level, given each commit's log ratios over the anchor."""
    if len(rounds) < 2:
        return []
    levels = np.array([statistics.median(its) for its in rounds])
    variances = [statistics.variance(its) / len(its) for its in rounds if len(its) > 1]
    smallest = math.log(least) / 2
    # Low, since a false suspect costs one race, and a step that is missed here is lost.
    penalty = max(3 * statistics.median(variances or [0]), smallest**2 / 2, 1e-6)
    ends = _partition(levels, penalty)
    means = [levels[start:end].mean() for start, end in itertools.pairwise(ends)]
    changes = zip(ends[1:], itertools.pairwise(means))
    return [int(place) for place, (before, after) in changes if abs(after - before) >= smallest]


def _partition(levels: np.ndarray, penalty: float) -> list[int]:
    """The ends of the flat stretches, from 0, by least squares with a penalty for each."""
    sums, squares = (np.r_[0, np.cumsum(levels**power)] for power in (1, 2))
    least, starts = np.zeros(len(sums)), [0]
    for end in range(1, len(sums)):
        lengths = end - np.arange(end)
        errors = squares[end] - squares[:end] - (sums[end] - sums[:end]) ** 2 / lengths
        starts.append(int(np.argmin(least[:end] + errors)))
        least[end] = least[starts[end]] + errors[starts[end]] + penalty
    ends = [len(levels)]
    while ends[0]:
        ends.insert(0, starts[ends[0]])
    return ends
