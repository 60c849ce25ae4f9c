"""The verdicts table, and the ratios in the summary, which are made together."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchgrid.judge.standings import Gap, Standings
from benchgrid.results.schema import CONTEST_COLUMNS, RATIO_COLUMNS, VERDICTS
from benchgrid.stats.unpaired import beats, contrast, pooled_noise

FORMAT_1_RESOLUTION = 0.25
ENTRANT_COLUMNS = ["environment", "device", "implementation", "backend"]
# The backend of the rows that `benchgrid.race` makes.
CALLABLES = "callables"
# Each contest's standings, whose keys are the numbers of the summary's rows.
Judged = Sequence[Standings[int]]


def is_race(summary: pd.DataFrame) -> bool:
    return bool((summary["backend"] == CALLABLES).all())


def implementations(summary: pd.DataFrame) -> list[str]:
    """Where a row names none, its backend chose, and its mode tells which."""
    return [
        name if isinstance(name, str) else "native" if "native" in str(mode) else "portable"
        for name, mode in zip(summary["implementation"], summary["mode"])
    ]


def entrant_names(rows: Sequence[Mapping[Any, Any]]) -> list[str]:
    """Of one contest's competing rows: as much as it takes to tell them apart."""
    places = Counter((row["environment"], row["device"]) for row in rows)
    devices = Counter(environment for environment, _ in places)

    def name(row: Mapping[Any, Any]) -> str:
        environment, device, implementation = (row[key] for key in ENTRANT_COLUMNS[:3])
        has_several = places[environment, device] > 1
        if row["backend"] == CALLABLES or (has_several and len(places) == 1):
            return str(implementation)
        which = f" ({implementation})" * (has_several and implementation != "portable")
        return f"{environment}{which}" + f" on {device}" * (
            devices[environment] > 1 and device != "cpu"
        )

    return list(map(name, rows))


def set_aside(summary: pd.DataFrame) -> pd.Series:
    """The rows that only return a view, where a rival copies."""
    is_view = summary["view"].isin([True])
    copies = summary[CONTEST_COLUMNS].assign(copies=(summary["status"] == "ok") & ~is_view)
    return is_view & copies.groupby(CONTEST_COLUMNS, dropna=False)["copies"].transform("any")


def judged(summary: pd.DataFrame, contests: Judged) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary with its ratios, and the verdicts."""
    columns = [*CONTEST_COLUMNS, *ENTRANT_COLUMNS, "rounds"]
    cells: list[Mapping[Any, Any]] = list(summary[columns].to_dict("records"))
    ratios, verdicts = np.full((len(summary), 3), np.nan), []
    for found in sorted(contests, key=lambda found: found.fastest):
        rows = [found.fastest, *found.gaps]
        names = entrant_names([cells[row] for row in rows])
        ratios[rows] = [(1, 1, 1), *((gap.ratio, gap.low, gap.high) for gap in found.gaps.values())]
        for row, gap in found.aside.items():
            ratios[row] = gap.ratio, gap.low, gap.high
        gaps = dict(zip(names[1:], found.gaps.values()))
        verdicts.append(
            {
                **cells[found.fastest],
                "verdict": found.verdict.value,
                "fastest": names[0],
                "tied": json.dumps([name for name, gap in gaps.items() if not gap.beaten]),
                **dict(zip(["margin", "margin_low", "margin_high"], ratios[rows[1:2]].ravel())),
                "paired": found.paired,
            }
        )
    with_ratios = summary.assign(**dict(zip(RATIO_COLUMNS, ratios.T)))
    return with_ratios, pd.DataFrame(verdicts, columns=VERDICTS.names)


def judged_unpaired(summary: pd.DataFrame, resolution: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    return judged(summary, unpaired_standings(summary, resolution))


def unpaired_standings(summary: pd.DataFrame, resolution: float) -> Judged:
    """By Welch's test on the times, for rivals that were in no round together."""
    rows = summary.reset_index(drop=True)
    rows = pooled_noise(rows, ["machine", "dtype", "threads", "environment", "device"])
    rows["contest"] = rows.groupby(CONTEST_COLUMNS, sort=False, dropna=False).ngroup()
    rows = rows[(rows["status"] == "ok") & (rows["median_s"] > 0) & ~set_aside(rows)]
    rows = rows.sort_values("median_s", kind="stable")
    fastest = rows.drop_duplicates("contest").set_index("contest").loc[rows["contest"]]
    behind = contrast(rows, fastest)
    low, high = (np.where(np.isnan(end), None, end) for end in behind.interval())  # type: ignore[call-overload]
    close = behind.interval(0.9)[1] < 1 + resolution
    gaps = map(Gap, behind.ratio, low, high, beats(fastest, rows), close)
    found: dict[int, Standings[int]] = {}
    for contest, row, gap in zip(rows["contest"], rows.index, gaps):
        if contest in found:
            found[contest].gaps[row] = gap
        else:
            found[contest] = Standings(row, {}, paired=False)
    return list(found.values())
