"""The pairs table: each ok cell of a contest against each other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping

import pandas as pd

from benchgrid.results.entrants import fields
from benchgrid.results.schema import CONTEST_COLUMNS, ENTRANT_COLUMNS, PAIRS, RATIO_COLUMNS
from benchgrid.stats import unpaired
from benchgrid.stats.verdicts import Gap

# By the places in the summary of the slower and the faster.
Gaps = Mapping[tuple[int, int], Gap]
# Cells that agree in these share an estimate of their noise.
LIKE_CELLS = ["machine", "dtype", "threads", "environment", "device"]
_GAP_COLUMNS = [*RATIO_COLUMNS, "standing", "rounds", "tilted_rounds", "paired", "round_ratios"]


def every_gap(summary: pd.DataFrame, raced: Gaps, resolution: float | pd.Series) -> Gaps:
    """Those in `raced`, and an unpaired one for each two rivals that were in no round together."""
    wanted = [
        (slower, faster)
        for field in fields(summary)
        for faster, slower in itertools.combinations(field, 2)
    ]
    apart = [pair for pair in wanted if pair not in raced]
    if apart:
        rows = unpaired.pooled_noise(summary.assign(resolution=resolution), LIKE_CELLS)
        rows = rows[[*unpaired.TIMING, "counted_rounds", "resolution"]]
        rivals, bases = (rows.iloc[list(side)] for side in zip(*apart))
        raced = {**raced, **dict(zip(apart, unpaired.gaps(rivals, bases, rivals["resolution"])))}
    return {pair: raced[pair] for pair in wanted}


def pairs_table(summary: pd.DataFrame, gaps: Gaps) -> pd.DataFrame:
    slower, faster = (
        summary[[*CONTEST_COLUMNS, *ENTRANT_COLUMNS]].iloc[[pair[side] for pair in gaps]]
        for side in (0, 1)
    )
    figures = [
        (
            *gap.estimate.for_tables(),
            *(gap.standing.value, gap.rounds, gap.tilted_rounds, gap.paired),
            list(map(math.exp, gap.logs)),
        )
        for gap in gaps.values()
    ]
    parts = [
        faster[CONTEST_COLUMNS],
        faster[ENTRANT_COLUMNS].add_prefix("faster_"),
        slower[ENTRANT_COLUMNS].add_prefix("slower_"),
        pd.DataFrame(figures, columns=_GAP_COLUMNS),
    ]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)[PAIRS.names]
