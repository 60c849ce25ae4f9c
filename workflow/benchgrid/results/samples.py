"""What the samples table says of each cell's rounds."""

from __future__ import annotations

import pandas as pd

from benchgrid.results.schema import ROW_COLUMNS


def places(samples: pd.DataFrame, summary: pd.DataFrame) -> pd.Series:
    """The place in the summary of each sample's cell, or -1 if it has none."""
    keys = [*ROW_COLUMNS, "implementation"]
    cells = summary[keys].assign(place=range(len(summary))).drop_duplicates(keys)
    found = samples[keys].merge(cells, on=keys, how="left")["place"]
    return found.fillna(-1).astype(int).set_axis(samples.index)


def round_means(samples: pd.DataFrame, summary: pd.DataFrame) -> dict[int, list[float]]:
    """By a cell's place in the summary, its mean seconds a call in each round."""
    placed = samples.assign(place=places(samples, summary))
    turns = placed[placed["place"] >= 0].drop_duplicates(["place", "round", "heat"])
    means = turns.groupby(["place", "round"])["turn_s"].mean()
    found: dict[int, list[float]] = {}
    for place, seconds in zip(means.index.get_level_values(0).tolist(), means.tolist()):
        found.setdefault(place, []).append(seconds)
    return found
