"""Estimates and gaps that the tables hold, as they read from either side."""

from __future__ import annotations

import dataclasses
import math

from benchgrid.stats.sequence import Estimate
from benchgrid.stats.verdicts import Gap, standing_of


def stored_estimate(ratio: float, low: float, high: float) -> Estimate:
    """The inverse of `Estimate.for_tables`."""
    return Estimate(ratio) if math.isnan(low) else Estimate(ratio, low, high)


def inverse(estimate: Estimate) -> Estimate:
    high = 1 / estimate.low if estimate.low else math.inf
    return Estimate(1 / estimate.ratio, 1 / estimate.high, high)


def reversed_gap(gap: Gap, resolution: float) -> Gap:
    """The base's time over the rival's."""
    estimate, logs = inverse(gap.estimate), [-log for log in gap.logs]
    standing = standing_of(estimate, resolution)
    return dataclasses.replace(gap, estimate=estimate, standing=standing, logs=logs)
