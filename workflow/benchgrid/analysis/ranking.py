"""Contenders in order, by geometric mean over the cases that they all completed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import CASE
from benchgrid.analysis.statistics import own_noise
from benchgrid.analysis.verdicts import beats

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
    """`timed` is the ok rows of one setting, and is not empty."""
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
    values = timed[["median_s", "log_sd", "rounds"]].to_numpy(float)
    # A round's cells share one process and one moment, so their noise may not average out.
    means = pd.DataFrame(
        [
            (np.exp(np.log(own[:, 0]).mean()), own[:, 1].mean(), own[:, 2].min())
            for own in (values[shared & (names == name)] for name in ranked)
        ],
        index=ranked,
        columns=["median_s", "log_sd", "rounds"],
    ).sort_values("median_s", kind="stable")
    means = own_noise(means)
    return Ranking(
        slowdown=(means["median_s"] / means["median_s"].iloc[0]).to_dict(),
        leaders=tuple(means.index[~beats(means.iloc[:1], means)]),
        common_cases=len(common),
        completed={name: len(done[name]) for name in order},
        cases=len(set(case)),
    )
