"""Where a case's time may have stepped. These are only suspects, which a race then tries."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

import numpy as np
import ruptures


def suspects(rounds: Sequence[Sequence[float]], least: float) -> list[int]:
    """The places that begin a new level, given each commit's log ratios over the anchor."""
    if len(rounds) < 2:
        return []
    levels = np.array([statistics.median(its) for its in rounds])
    variances = [statistics.variance(its) / len(its) for its in rounds if len(its) > 1]
    smallest = math.log(least) / 2
    # Low, since a false suspect costs one race, and a step that is missed here is lost.
    penalty = max(3 * statistics.median(variances or [0]), smallest**2 / 2, 1e-6)
    search = ruptures.Pelt(model="l2", min_size=1, jump=1)
    ends = [0, *search.fit_predict(levels, penalty)]
    means = [levels[start:end].mean() for start, end in itertools.pairwise(ends)]
    changes = zip(ends[1:], itertools.pairwise(means))
    return [int(place) for place, (before, after) in changes if abs(after - before) >= smallest]
