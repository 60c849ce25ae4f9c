"""Lai's confidence sequence: an interval for a mean that holds after every round at once.

An ordinary interval that is looked at after each round finds a difference between twins sooner or
later. This one misses the truth, at any look from the third round on, in at most `level` of all
races, whatever the size of the (normal) noise. So a race may stop whenever it likes.

T. L. Lai, "On confidence sequences" (1976), as set out by H. Wang and A. Ramdas in "Anytime-valid
t-tests and confidence sequences for Gaussian means with unknown variance", arXiv:2310.03722.
"""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass
from typing import Sequence

LEVEL = 0.05
# Processes can come in two speeds, and two rounds of twins then agree by chance one time in eight.
FEWEST_ROUNDS = 3
# No race goes on past this, and no guess at the rounds that are needed does.
MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Estimate:
    """A ratio and its interval, which is 0 to infinity where the rounds are too few to bound it."""

    ratio: float
    low: float = 0.0
    high: float = math.inf

    @classmethod
    def from_log(cls, log_ratio: float, reach: float) -> Estimate:
        if not reach < 700:  # the exponential would overflow
            return cls(math.exp(log_ratio))
        return cls(*(math.exp(log_ratio + sign * reach) for sign in (0, -1, 1)))

    @property
    def is_bounded(self) -> bool:
        return self.high < math.inf

    def for_tables(self) -> tuple[float, float, float]:
        """The ratio and its ends, which are NaN if it has none."""
        if self.is_bounded:
            return self.ratio, self.low, self.high
        return self.ratio, math.nan, math.nan

    def is_sharp(self, resolution: float) -> bool:
        """Whether both ends lie within `resolution` of the ratio."""
        most = 1 + resolution
        return self.ratio / most <= self.low and self.high <= self.ratio * most

    def moved_to(self, ratio: float) -> Estimate:
        """Another estimate of the same ratio, with this interval widened to hold it."""
        return Estimate(ratio, min(self.low, ratio), max(self.high, ratio))


def reach(rounds: int, spread: float, level: float = LEVEL) -> float:
    """How far the interval reaches either way. `spread` is the root mean square about the mean.

    Lai's reach is spread * sqrt((b n)^(1/n) - 1). For a first look after m rounds, b is
    (1 + a^2 / (m - 1))^m / m, where 2 (1 - F(a) + a f(a)) = level, and F and f are Student's
    with m - 1 degrees of freedom. For m = 3 that equation solves to the line below.
    """
    if rounds < FEWEST_ROUNDS:
        return math.inf
    b = (1 - (1 - level) ** (2 / 3)) ** -3 / 3
    return spread * math.sqrt((b * rounds) ** (1 / rounds) - 1)


def spread_of(values: Sequence[float]) -> float:
    """The root mean square of the values about their mean."""
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((one - mean) ** 2 for one in values) / len(values))


def rounds_to_reach(wanted: float, spread: float, level: float = LEVEL) -> int:
    """How many rounds of this spread, in all, make an interval that reaches no further."""
    counts = range(MOST_ROUNDS)
    return bisect.bisect(counts, False, key=lambda count: reach(count, spread, level) <= wanted)
