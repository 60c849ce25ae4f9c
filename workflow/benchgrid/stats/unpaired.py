"""The one estimate for times that were taken apart: Welch's t, on logs since noise multiplies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

import numpy as np
import pandas as pd
from scipy.special import digamma, polygamma, stdtr, stdtrit

from benchgrid.stats.sequence import FEWEST_ROUNDS, Estimate
from benchgrid.stats.verdicts import Gap, standing_of

# The leader must beat every rival in a two-sided test. Picking it from many makes its own time
# look too good, but it must then beat the best of the rest, whose time is flattered likewise: the
# more that enter, the rarer a false winner. The level is under the promised 5% because real noise
# is not quite normal.
_LEVEL = 0.04
# Rounds that happen to agree to the last digit are not proof of no noise.
_LEAST_LOG_SD = 1e-4
# Fewer cells than this say too little of what noise is usual.
_FEWEST_POOLED = 8
# What usual noise can be worth, in degrees of freedom. Little, since one cell may be unlike all.
_PRIOR_FREEDOMS = np.linspace(0.5, 6, 56)

# What a contrast needs of a row.
TIMING = ["time_s", "noise_sd", "noise_freedom", "rounds"]


@dataclass(frozen=True)
class Contrast:
    """Times over base times, row by row, by Welch's t. Too few rounds give an error of NaN."""

    log_ratio: np.ndarray
    error: np.ndarray
    freedom: np.ndarray

    @property
    def ratio(self) -> np.ndarray:
        return np.exp(self.log_ratio)

    @property
    def p_value(self) -> np.ndarray:
        """Two-sided, against equal times."""
        return 2 * stdtr(self.freedom, -np.abs(self.log_ratio) / self.error)

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        reach = stdtrit(self.freedom, (1 + level) / 2) * self.error
        with np.errstate(over="ignore"):
            return np.exp(self.log_ratio - reach), np.exp(self.log_ratio + reach)


def contrast(rows: pd.DataFrame, base: pd.DataFrame) -> Contrast:
    """Both have the columns of TIMING, and are matched by position."""
    (log, variance, freedom), (base_log, base_variance, base_freedom) = map(_moments, (rows, base))
    total = variance + base_variance
    combined = total**2 / (variance**2 / freedom + base_variance**2 / base_freedom)
    return Contrast(log - base_log, np.sqrt(total), combined)


def gaps(rivals: pd.DataFrame, bases: pd.DataFrame, resolutions: Iterable[float]) -> list[Gap]:
    """Each rival against its base. Both have the columns of TIMING and `counted_rounds`."""
    behind = contrast(rivals, bases)
    reaches = stdtrit(behind.freedom, 1 - _LEVEL / 2) * behind.error
    estimates = map(Estimate.from_log, behind.log_ratio.tolist(), reaches.tolist())
    counted, raced = (
        np.minimum(rivals[name].to_numpy(int), bases[name].to_numpy(int)).tolist()
        for name in ("counted_rounds", "rounds")
    )
    return [
        Gap(estimate, standing_of(estimate, resolution), rounds, all_rounds - rounds)
        for estimate, resolution, rounds, all_rounds in zip(estimates, resolutions, counted, raced)
    ]


def _moments(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    time_s, sd, freedom, rounds = (rows[name].to_numpy(float) for name in TIMING)
    return np.log(time_s), sd**2 / rounds, freedom


def own_noise(rows: pd.DataFrame) -> pd.DataFrame:
    """With each row's noise judged from its own rounds alone, or NaN if too few of them count.

    Rounds that load tilted say nothing, so the noise is raised to make up for them in `rounds`.
    """
    raced = rows["rounds"].astype(float)
    counted = rows["counted_rounds"].astype(float)
    counted = counted.where(counted >= FEWEST_ROUNDS)
    sd = rows["time_log_sd"].astype(float).clip(lower=_LEAST_LOG_SD) * np.sqrt(raced / counted)
    return rows.assign(noise_sd=sd, noise_freedom=counted - 1)


def pooled_noise(rows: pd.DataFrame, alike: list[str]) -> pd.DataFrame:
    """With each row's noise judged from its rounds, and from those of the rows `alike` in these.

    A few rounds can agree by luck, and a test on them alone must allow so widely for that as to
    miss real differences. This is Smyth's (2004) moderated variance, but it never lowers one.
    """
    rows = own_noise(rows)
    sd, freedom = (rows[name].to_numpy(float, copy=True) for name in TIMING[1:3])
    for places in rows.groupby(alike, dropna=False).indices.values():
        known = places[np.isfinite(sd[places])]
        if len(known) >= _FEWEST_POOLED:
            own, own_freedom = sd[known] ** 2, freedom[known]
            usual, worth = _usual_variance(own, own_freedom)
            moderated = (worth * usual + own_freedom * own) / (worth + own_freedom)
            sd[known], freedom[known] = np.sqrt(np.maximum(own, moderated)), worth + own_freedom
    return rows.assign(noise_sd=sd, noise_freedom=freedom)


def _usual_variance(variances: np.ndarray, freedoms: np.ndarray) -> tuple[float, float]:
    """The usual variance and its degrees of freedom, which are few if cells differ beyond luck."""
    logs = np.log(variances) - digamma(freedoms / 2) + np.log(freedoms / 2)
    unexplained = logs.var(ddof=1) - polygamma(1, freedoms / 2).mean()
    worth = _PRIOR_FREEDOMS[np.abs(polygamma(1, _PRIOR_FREEDOMS / 2) - unexplained).argmin()]
    return np.exp(logs.mean() + digamma(worth / 2) - np.log(worth / 2)), worth


def holm(p_values: np.ndarray, level: float) -> np.ndarray:
    """Which tests reject, such that any false rejection at all has at most this chance."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    passes = p_values[order] <= level / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected
