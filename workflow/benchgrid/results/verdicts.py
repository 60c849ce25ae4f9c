"""The verdicts, the pairs and the summary's ratios, which are made together so that they agree."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchgrid.results.entrants import NAMING_COLUMNS, entrant_names, fields
from benchgrid.results.pairs import Gaps, every_gap, pairs_table
from benchgrid.results.schema import CONTEST_COLUMNS, RATIO_COLUMNS, VERDICTS
from benchgrid.stats.stored import reversed_gap
from benchgrid.stats.verdicts import Gap, Standings

_MARGIN_COLUMNS = ["margin", "margin_low", "margin_high"]


def judged(
    summary: pd.DataFrame, raced: Gaps, resolution: float
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The summary with its ratios, the verdicts and the pairs.

    `raced` has the gaps of those that shared rounds. A cluster's CPU and GPU nodes may be alike,
    and then the rivals of one contest did not all meet.
    """
    gaps = every_gap(summary, raced, resolution)
    cells = summary[[*CONTEST_COLUMNS, *NAMING_COLUMNS, "rounds"]].to_dict("records")
    times: list[float] = summary["time_s"].tolist()
    views: set[int] = set(np.flatnonzero(summary["view"].isin([True])))

    def gap(rival: int, base: int) -> Gap:
        """Only a view can be ahead of its base."""
        return gaps.get((rival, base)) or reversed_gap(gaps[base, rival], resolution)

    ratios, verdicts = np.full((len(summary), 3), np.nan), []
    for field in fields(summary):
        found = Standings.of({row: times[row] for row in field}, gap, views)
        ratios[found.fastest] = 1
        for row, behind in {**found.gaps, **found.aside}.items():
            ratios[row] = behind.estimate.for_tables()
        verdicts.append(_verdict(found, cells, resolution))
    return (
        summary.assign(**dict(zip(RATIO_COLUMNS, ratios.T))),
        pd.DataFrame(verdicts, columns=VERDICTS.names),
        pairs_table(summary, gaps),
    )


def _verdict(
    found: Standings[int], cells: Sequence[Mapping[Any, Any]], resolution: float
) -> dict[str, Any]:
    rows = [found.fastest, *found.gaps]
    names = dict(zip(rows, entrant_names([cells[row] for row in rows])))
    margin = found.gaps[rows[1]].estimate.for_tables() if found.gaps else ()
    undecided = [found.gaps[row] for row in found.undecided]
    # More rounds of a race narrow only the gaps between those that were in it.
    needed = [gap.rounds_to_decide(resolution) for gap in undecided if gap.spread is not None]
    return {
        **cells[found.fastest],
        "verdict": found.verdict.value,
        "fastest": names[found.fastest],
        "tied": json.dumps([names[row] for row in found.unbeaten]),
        **dict(zip(_MARGIN_COLUMNS, margin)),
        "paired": found.paired,
        "busy": found.lost_to_load,
        "rounds_needed": max(needed, default=None),
    }
