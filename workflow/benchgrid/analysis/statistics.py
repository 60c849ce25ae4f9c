"""Inference from the rounds. Noise multiplies a time, so all of it is done on logarithms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

# A cell whose rounds differ by more than about 10% is flagged.
NOISY_LOG_SD = 0.1
# Memory layout alone can make a steady difference of this size between copies of one program.
SMALLEST_RATIO = 1.02
# Rounds that happen to agree to the last digit are not proof of no noise.
_LEAST_LOG_SD = 1e-4


@dataclass(frozen=True)
class Contrast:
    """Times over base times, row by row, by Welch's t. With one round there is no error: NaN."""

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
    """Both have `median_s`, `log_sd` and `rounds`, and are matched by position."""
    (log, variance, freedom), (base_log, base_variance, base_freedom) = map(_moments, (rows, base))
    total = variance + base_variance
    combined = total**2 / (variance**2 / freedom + base_variance**2 / base_freedom)
    return Contrast(log - base_log, np.sqrt(total), combined)


def _moments(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    median, log_sd, rounds = (
        rows[name].to_numpy(float) for name in ("median_s", "log_sd", "rounds")
    )
    rounds = np.where(rounds > 1, rounds, np.nan)
    return np.log(median), np.maximum(log_sd, _LEAST_LOG_SD) ** 2 / rounds, rounds - 1


def holm(p_values: np.ndarray, level: float) -> np.ndarray:
    """Which tests reject, such that any false rejection at all has at most this chance."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    passes = p_values[order] <= level / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected
