"""A comparison of two runs in words, for a terminal or as Markdown."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

import pandas as pd

from benchgrid.analysis import plain
from benchgrid.analysis.compare import Change, Difference, slower_than
from benchgrid.analysis.units import counted, interval, ratio, seconds

_MOST_ROWS = 100


def comparison_text(
    names: tuple[str, str],
    cells: pd.DataFrame,
    differing: list[Difference],
    percent: float | None,
    *,
    markdown: bool,
    everything: bool,
) -> str:
    text = plain.markdown_text if markdown else plain.terminal_text
    table = plain.markdown_table if markdown else plain.text_table
    by_change = {change: cells[cells["change"] == change] for change in Change}
    tally = ", ".join(f"{len(own):,} {change}" for change, own in by_change.items() if len(own))
    by_change[Change.SLOWER] = by_change[Change.SLOWER].sort_values("ratio", ascending=False)
    shown = pd.concat(
        own for change, own in by_change.items() if everything or change != Change.NEITHER
    )
    most = None if everything else _MOST_ROWS
    varying = [
        name
        for name in ("dtype", "threads", "machine")
        if name in cells and cells[name].nunique() > 1
    ]
    header = [
        "change",
        "workload",
        "case",
        "framework",
        *varying,
        "A",
        "B",
        "B/A",
        "95% interval",
        "reason",
    ]
    blocks = [
        text(f"B ({names[1]}) against A ({names[0]}): {tally}."),
        table(header, [_line(cell, varying) for cell in shown.iloc[:most].itertuples()]),
        _more(len(shown), most, "cells"),
        table(["in", "differs", "A", "B"], [astuple(one) for one in differing[:most]])
        or "No version differs.",
        _more(len(differing), most, "differences"),
        *_conclusions(cells, percent),
    ]
    return "\n\n".join(filter(None, blocks))


def _more(count: int, most: int | None, things: str) -> str:
    return f"--all lists {count - most:,} more {things}." if most and count > most else ""


def _line(cell: Any, varying: list[str]) -> list[str]:
    def result(status: object, time: float) -> str:
        return seconds(time) if status == "ok" else status if isinstance(status, str) else ""

    return [
        cell.change,
        cell.workload,
        cell.case,
        cell.contender,
        *(str(getattr(cell, name)) for name in varying),
        result(cell.status_a, cell.median_s_a),
        result(cell.status_b, cell.median_s_b),
        "" if math.isnan(cell.ratio) else ratio(cell.ratio),
        interval(cell.low, cell.high, ratio),
        cell.reason_b[:200] if cell.change == Change.BROKEN else "",
    ]


def _conclusions(cells: pd.DataFrame, percent: float | None) -> Iterator[str]:
    broken = (cells["change"] == Change.BROKEN).sum()
    if broken:
        yield f"FAIL: {counted(broken, 'cell')} ok in A but not in B."
    if percent is None:
        return
    slow = slower_than(cells, percent)
    if slow.any():
        yield f"FAIL: {counted(slow.sum(), 'cell')} over {percent:g}% slower in B."
    elif not broken:
        yield f"PASS: no cell is shown to be over {percent:g}% slower in B."
    doubtful = ((cells["ratio"] > 1 + percent / 100) & ~slow).sum()
    if doubtful:
        yield (
            f"Noise leaves open {counted(doubtful, 'cell')} that measured over {percent:g}% "
            "slower. More rounds, on a quieter machine, would settle it."
        )
