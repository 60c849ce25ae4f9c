"""Contenders in order, by their ratios' geometric mean over the cases that they all completed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import CASE
from benchgrid.judge.standings import SMALLEST_RATIO

# A contender that would shrink the common cases below this share of them is not ranked, since
# the ranking would then describe its few cases and not the suite.
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Ranking:
    # Contender -> its mean time over the best one's, best first.
    slowdown: dict[str, float]
    # The first, and those that it does not clearly beat.
    leaders: tuple[str, ...]
    common_cases: int
    # Contender -> how many cases it completed, for the unranked too.
    completed: dict[str, int]
    cases: int


def rank(timed: pd.DataFrame) -> Ranking:
    """`timed` is the ok rows of one setting, with `beaten` from their verdicts. It is not empty."""
    case = timed.groupby(CASE, sort=False).ngroup().to_numpy()
    names = timed["contender"].to_numpy(object)
    done = {name: set(case[names == name]) for name in sorted(set(names))}
    order = sorted(done, key=lambda name: -len(done[name]))
    common, ranked = done[order[0]], []
    for name in order:
        if len(common & done[name]) >= _LEAST_SHARE * len(done[order[0]]):
            common = common & done[name]
            ranked.append(name)

    shared = np.isin(case, list(common))
    logs = np.log(timed[["ratio", "ratio_low"]].to_numpy(float))
    # One that was outclassed in a single round has no interval, so allow it a factor of 2.
    is_outclassed = np.isnan(logs[:, 1]) & timed["beaten"].to_numpy()
    logs[is_outclassed, 1] = logs[is_outclassed, 0] - np.log(2)
    own = {name: shared & (names == name) for name in ranked}
    means = dict(sorted(((n, logs[its, 0].mean()) for n, its in own.items()), key=lambda x: x[1]))
    # Each contest has processes of its own, so their errors add as squares.
    reaches = {n: np.hypot.reduce(np.diff(logs[its]).ravel()) / its.sum() for n, its in own.items()}
    first, beaten = next(iter(means)), timed["beaten"].to_numpy()

    def is_behind(name: str) -> bool:
        gap, reach = means[name] - means[first], np.hypot(reaches[name], reaches[first])
        return gap > reach and gap >= np.log(SMALLEST_RATIO) and beaten[own[name]].any()

    return Ranking(
        slowdown={name: float(np.exp(mean - means[first])) for name, mean in means.items()},
        leaders=tuple(name for name in means if not is_behind(name)),
        common_cases=len(common),
        completed={name: len(done[name]) for name in order},
        cases=len(set(case)),
    )
