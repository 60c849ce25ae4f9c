"""What someone who serves a call needs beside its mean time: its error, and its slow calls."""

from __future__ import annotations

from typing import Any

import pandas as pd

from benchgrid.analysis import units
from benchgrid.results.settings import settings_of

_MOST_LINES = 12


def time_with_error(row: Any) -> str:
    """A lossy entrant's time never stands alone."""
    if pd.isna(row.tolerance) or pd.isna(row.rel_error):
        return units.seconds(row.time_s)
    return f"{units.seconds(row.time_s)} (error {units.error(row.rel_error)})"


def tail_lines(rows: pd.DataFrame, machines: pd.DataFrame) -> list[str]:
    """A line for each contest of an annotated summary, if the run asked for `min_calls`."""
    if not any(settings_of(config).min_calls for config in machines["config"]):
        return []
    lines, has_several = [], rows["workload"].nunique() > 1
    for _, own in rows.dropna(subset="p95_s").groupby("contest"):
        first = own.iloc[0]
        parts = [first["workload"] if has_several else "", first["case"], first["setting"]]
        case = ", ".join(filter(None, parts))
        tails = (f"{row.contender} {_tail(row)}" for row in own.sort_values("time_s").itertuples())
        lines.append(f"Slow calls{f' at {case}' if case else ''}: {'; '.join(tails)}.")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["The columns p95_s and p99_s have the other cases."]
    return lines


def _tail(row: Any) -> str:
    tails = {"p95": row.p95_s, "p99": row.p99_s}
    return ", ".join(f"{name} {units.seconds(its)}" for name, its in tails.items() if pd.notna(its))
