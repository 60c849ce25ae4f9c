"""The entrants among a summary's rows: their names, which compete, and in what order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from benchgrid.results.schema import CONTEST_COLUMNS, ENTRANT_COLUMNS

# The backend of the rows that `benchgrid.race` makes.
CALLABLES = "callables"
# What `entrant_names` needs of a row.
NAMING_COLUMNS = [*ENTRANT_COLUMNS, "backend"]


def implementations(summary: pd.DataFrame) -> list[str]:
    """Where a row names none, its backend chose, and its mode tells which."""
    return [
        name if isinstance(name, str) else "native" if "native" in str(mode) else "portable"
        for name, mode in zip(summary["implementation"], summary["mode"])
    ]


def is_race(summary: pd.DataFrame) -> bool:
    return bool((summary["backend"] == CALLABLES).all())


def entrant_names(rows: Sequence[Mapping[Any, Any]]) -> list[str]:
    """The names of one contest's competing rows, with as much as it takes to tell them apart."""
    places = Counter((row["environment"], row["device"]) for row in rows)
    devices = Counter(environment for environment, _ in places)

    def name(row: Mapping[Any, Any]) -> str:
        environment, device, implementation = (row[key] for key in ENTRANT_COLUMNS)
        has_several = places[environment, device] > 1
        if row["backend"] == CALLABLES or (has_several and len(places) == 1):
            return str(implementation)
        which = f" ({implementation})" if has_several and implementation != "portable" else ""
        where = f" on {device}" if devices[environment] > 1 and device != "cpu" else ""
        return f"{environment}{which}{where}"

    return list(map(name, rows))


def set_aside(summary: pd.DataFrame) -> pd.Series:
    """The rows that only return a view, where a rival copies."""
    is_view = summary["view"].isin([True])
    copies = summary[CONTEST_COLUMNS].assign(copies=(summary["status"] == "ok") & ~is_view)
    return is_view & copies.groupby(CONTEST_COLUMNS, dropna=False)["copies"].transform("any")


def fields(summary: pd.DataFrame) -> list[list[int]]:
    """The places of each contest's ok rows, from the least time to the most."""
    rows = summary.reset_index(drop=True)
    contest = rows.groupby(CONTEST_COLUMNS, sort=False, dropna=False).ngroup()
    # Format 2 gave a near-equal the fastest one's ratio, but not its interval of no width.
    rows = rows.assign(contest=contest, is_rival=rows["ratio_high"] != 1)
    rows = rows[(rows["status"] == "ok") & (rows["time_s"] > 0)]
    rows = rows.sort_values(["contest", "time_s", "is_rival"], kind="stable")
    found: dict[int, list[int]] = {}
    for number, place in zip(rows["contest"].tolist(), rows.index.tolist()):
        found.setdefault(number, []).append(place)
    return list(found.values())
