"""A race of plain functions, as a short table: a line for each case, a column for each function."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchgrid.analysis import units
from benchgrid.analysis.cases import CONTEST, annotate
from benchgrid.analysis.fairness import fairness_warnings
from benchgrid.analysis.plain import terminal_text, text_table
from benchgrid.analysis.verdicts import NO_RESULT, in_words, named_verdicts
from benchgrid.judge.standings import Verdict

_MOST_LINES = 40


@dataclass(frozen=True)
class RaceTable:
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def text(self) -> str:
        return "\n".join([text_table(self.header, self.rows), *map(terminal_text, self.notes)])


def race_table(summary: pd.DataFrame, verdicts: pd.DataFrame, machines: pd.DataFrame) -> RaceTable:
    rows = annotate(summary)
    judged, names = named_verdicts(rows, verdicts), list(dict.fromkeys(summary["implementation"]))
    contests = [own for _, own in rows.groupby(CONTEST, sort=False)]
    lines = []
    for own, verdict in zip(contests[:_MOST_LINES], judged.itertuples()):
        times = {row.implementation: _time(row) for row in own.itertuples()}
        parts = [verdict.workload * (rows["workload"].nunique() > 1), verdict.case, verdict.setting]
        case = ", ".join(filter(None, parts))
        lines.append([case, *(times.get(name, "") for name in names), _verdict(verdict)])
    notes = [f"{len(contests) - len(lines):,} more cases are in .verdicts."] * (
        len(contests) > len(lines)
    )
    for name in names:
        own = rows[rows["implementation"] == name]
        for status, failed in own[own["status"] != "ok"].groupby("status", sort=False):
            where = f" at {failed['case'].iloc[0]}" * (len(contests) > 1)
            notes.append(f"{name}, {status}{where}: {failed['reason'].iloc[0]}")
        notes += [f"{name}: {caveat}" for caveat in dict.fromkeys(filter(None, own["caveat"]))]
    notes += [f"Warning: {warning}" for warning in fairness_warnings(rows, machines)]
    header, kept = (
        ["case", *names, "verdict"],
        slice(0 if any(one[0] for one in lines) else 1, None),
    )
    return RaceTable(header[kept], [line[kept] for line in lines], notes)


def _time(row: Any) -> str:
    return units.seconds(row.median_s) if row.status == "ok" else str(row.status)


def _verdict(row: Any) -> str:
    if row.verdict == NO_RESULT:
        return NO_RESULT
    if row.verdict == Verdict.WINNER:
        interval = units.interval(row.margin_low, row.margin_high, units.ratio)
        margin = f"{units.ratio(row.margin)} as fast as {row.runner_up} ({interval})"
        return f"{row.leaders[0]} wins: {margin}"
    return in_words(row.verdict, row.leaders, row.runner_up, row.margin)
