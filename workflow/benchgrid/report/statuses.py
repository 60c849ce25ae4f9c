"""What became of every cell, and why."""

from __future__ import annotations

from collections import Counter, defaultdict

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis.failures import STATUS_ORDER, failure_groups
from benchgrid.analysis.units import counted, listed, number
from benchgrid.report.context import Report
from benchgrid.report.markup import (
    Cell,
    Number,
    Section,
    folded,
    join,
    left_out,
    matrix,
    note,
    subheading,
    table,
    tag,
)
from benchgrid.report.panels import shortened

_SIGNS = {
    "ok": "✓",
    "wrong": "W",
    "crashed": "C",
    "out_of_memory": "M",
    "timeout": "T",
    "unsupported": "–",
    "unavailable": "·",
}
_MOST_GROUPS = 200
_MOST_CELLS_LISTED = 3000


def statuses(report: Report) -> Section:
    rows = report.rows
    counts = rows["status"].value_counts()
    key = (
        join(_badge(status, sign), f"\u00a0{counts[status]:,}\u00a0{status} \u2002")
        for status, sign in _SIGNS.items()
        if status in counts
    )
    parts = [note(*key)]
    several = rows["machine"].nunique() > 1
    for machine, own in rows.groupby("machine"):
        parts += [subheading(machine if several else ""), _matrix(report, own)]
    groups = failure_groups(rows)
    if groups:
        most_listed = _MOST_CELLS_LISTED // min(len(groups), _MOST_GROUPS)
        parts += [
            subheading("Cells that are not ok"),
            table(
                ["Status", "Reason", "Cells", "Machine", "Frameworks", "Workloads"],
                (_failure(group, several, min(most_listed, 100)) for group in groups),
                _MOST_GROUPS,
            ),
        ]
    return Section("statuses", "What ran", join(*parts), "Trust")


def _badge(status: str, text: str, title: str | None = None) -> Markup:
    return tag("span", text, class_=f"status {status if status in _SIGNS else ''}", title=title)


def _matrix(report: Report, rows: pd.DataFrame) -> Markup:
    """A device on which nothing was available would only add blank rows: the table below has it."""
    usable = rows.loc[rows["status"] != "unavailable", "device"].unique()
    rows = rows[rows["device"].isin(usable)]
    found: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for row in rows[["contender", "workload", "status", "reason"]].itertuples():
        found[row.contender, row.workload].append((row.status, row.reason))
    workloads = list(rows["workload"].unique())
    return matrix(
        ["Framework", *workloads],
        (
            [report.palette.name(name), *(_worst(found[name, workload]) for workload in workloads)]
            for name in sorted(set(rows["contender"]))
        ),
    )


def _worst(cells: list[tuple[str, str]]) -> str:
    if not cells:
        return ""
    counts = Counter(status for status, _ in cells)
    worst = next((status for status in STATUS_ORDER if status in counts), cells[0][0])
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    reason = next(reason for status, reason in cells if status == worst)
    share = f"{counts['ok']}/{len(cells)}" if 0 < counts["ok"] < len(cells) else None
    sign = _SIGNS.get(worst, "?")
    text = sign if share is None else f"{sign}\u200a{counts[worst]}" if sign.isalpha() else share
    return _badge(worst, text, f"{tally}. {shortened(reason, 160)}".strip())


def _failure(group: pd.DataFrame, name_machine: bool, most_listed: int) -> list[Cell]:
    first = group.iloc[0]
    reason = tag("span", shortened(first["reason"], 1000), class_="reason")
    cells = [
        tag(
            "li",
            ", ".join(filter(None, [row.contender, row.workload, row.case, row.setting])),
            "" if row.reason == first["reason"] else f": {shortened(row.reason, 500)}",
        )
        for row in group.head(most_listed).itertuples()
    ]
    rest = left_out(most_listed, "cells") if len(group) > most_listed else ""
    alone = len(group) == 1
    return [
        _badge(first["status"], first["status"]),
        join(reason, "" if alone else folded(counted(len(group), "cell"), tag("ul", *cells), rest)),
        Number(len(group), number),
        first["machine"] if name_machine else "",
        tag("span", listed(sorted(set(group["contender"]))), class_="case"),
        tag(
            "span",
            listed(list(group["workload"].unique())),
            f" {first['case']}" if alone else "",
            class_="case",
        ),
    ]
