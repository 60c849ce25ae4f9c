"""Where the lead changes hands as the size grows. Only measured sizes bound it: it is a range."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from benchgrid.judge.standings import Verdict


@dataclass(frozen=True)
class Crossover:
    before: tuple[str, ...]
    after: tuple[str, ...]
    # The last size at which `after` was beaten, and the first at which `before` was.
    low: float
    high: float


def crossovers(steps: Iterable[tuple[float, Iterable[str]]]) -> list[Crossover]:
    """Each step is a size, ascending, and those that were unbeaten at it.

    A reign lasts while someone stays unbeaten, so the changing members of a tie are no crossover.
    """
    reigns: list[tuple[set[str], list[tuple[float, set[str]]]]] = []
    for size, names in steps:
        unbeaten = set(names)
        if not reigns or not reigns[-1][0] & unbeaten:
            reigns.append((set(unbeaten), []))
        reigns[-1][0].intersection_update(unbeaten)
        reigns[-1][1].append((size, unbeaten))
    return [
        Crossover(
            tuple(sorted(before)),
            tuple(sorted(after)),
            low=max(
                (size for size, unbeaten in early if not unbeaten & after), default=early[0][0]
            ),
            high=late[0][0],
        )
        for (before, early), (after, late) in pairwise(reigns)
    ]


def winner_changes(series: pd.DataFrame) -> list[Crossover]:
    """`series` is the verdicts of one series. A size with no real contest says nothing."""
    contested = series[series["verdict"].isin([Verdict.WINNER, Verdict.TIE, Verdict.TOO_NOISY])]
    return crossovers(sorted(zip(contested["size"], contested["leaders"])))
