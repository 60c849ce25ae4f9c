"""Who is fastest in each contest: one case, on one machine, at one dtype and thread count."""

from __future__ import annotations

import enum
from collections import defaultdict

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import CONTEST, timed
from benchgrid.analysis.statistics import SMALLEST_RATIO, contrast
from benchgrid.analysis.units import listed, ratio

# The leader must beat every rival in a two-sided test. Picking it from many makes its own time
# look too good, but it must then beat the best of the rest, whose time is flattered likewise: the
# more that enter, the rarer a false winner. The level is under the promised 5% because real noise
# is not quite normal.
_LEVEL = 0.04
# A tie needs the rounds to show, at 95%, that each unbeaten rival is less than this far behind.
_WIDEST_TIE = 1.25


class Outcome(enum.StrEnum):
    WINNER = "winner"
    TIE = "tie"
    TOO_NOISY = "too noisy"
    ONE_ROUND = "one round"
    UNOPPOSED = "unopposed"
    NO_RESULT = "no result"


def beats(leaders: pd.DataFrame, rivals: pd.DataFrame) -> np.ndarray:
    """Row by row, whether the rounds show the leader to be faster than the rival."""
    behind = contrast(rivals, leaders)
    return (behind.p_value < _LEVEL) & (behind.ratio >= SMALLEST_RATIO)


def verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each contest of an annotated summary, in its order, with its names and these.

    outcome     an Outcome's value
    leaders     a tuple: the fastest contender, then those that it did not beat
    median_s    the fastest one's time
    runner_up, margin   the second fastest, and its time over the fastest one's
    """
    rows = rows.assign(contest=rows.groupby(CONTEST, sort=False).ngroup()).reset_index(drop=True)
    entrants = timed(rows).sort_values("median_s", kind="stable")
    fastest = entrants.drop_duplicates("contest").set_index("contest").loc[entrants["contest"]]
    behind = contrast(entrants, fastest)
    fields = defaultdict(list)
    for contest, *entrant in zip(
        entrants["contest"],
        entrants["contender"],
        entrants["median_s"],
        beats(fastest, entrants),
        behind.interval(0.9)[1],
    ):
        fields[contest].append(tuple(entrant))

    names = ["setting", "case", "series", "size", "size_axis", "size_label"]
    contests = rows.drop_duplicates("contest")
    judged = pd.DataFrame(
        [_judge(fields[contest]) for contest in contests["contest"]],
        columns=["outcome", "leaders", "median_s", "runner_up", "margin"],
    )
    return contests[[*CONTEST, *names]].reset_index(drop=True).join(judged)


def _judge(
    field: list[tuple[str, float, bool, float]],
) -> tuple[str, tuple[str, ...], float, str | None, float]:
    if not field:
        return Outcome.NO_RESULT.value, (), np.nan, None, np.nan
    names, times, beaten, furthest_behind = zip(*field)
    if len(field) == 1:
        return Outcome.UNOPPOSED.value, names, times[0], None, np.nan
    standing = [place for place, lost in enumerate(beaten) if not lost]
    if np.isnan(furthest_behind).any():
        outcome = Outcome.ONE_ROUND
    elif len(standing) == 1:
        outcome = Outcome.WINNER
    else:
        level = all(furthest_behind[place] < _WIDEST_TIE for place in standing[1:])
        outcome = Outcome.TIE if level else Outcome.TOO_NOISY
    leaders = tuple(names[place] for place in standing)
    return outcome.value, leaders, times[0], names[1], times[1] / times[0]


def in_words(outcome: str, leaders: tuple[str, ...], runner_up: str, margin: float) -> str:
    match outcome:
        case Outcome.WINNER:
            return f"{leaders[0]}, {ratio(margin)} as fast as {runner_up}"
        case Outcome.UNOPPOSED:
            return f"{leaders[0]} (no other ran)"
        case Outcome.ONE_ROUND:
            return f"no verdict from one round ({leaders[0]} led)"
        case Outcome.NO_RESULT:
            return outcome
    return f"{outcome}: {listed(leaders, 3)}"
