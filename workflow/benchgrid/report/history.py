"""A project's history: each case over its commits, and the steps in its time."""

from __future__ import annotations

import html

import pandas as pd

from benchgrid.analysis.cases import annotate
from benchgrid.report.context import Report
from benchgrid.report.markup import Section, folded, join, note, paragraph, subheading
from benchgrid.report.views import CASE, WHO, Column, Plot, charts, table, with_interval
from benchgrid.results.history import SERIES_COLUMNS
from benchgrid.results.schema import SUMMARY

_CHANGE = Column("Over the first commit", "change", "ratio")
_NAMES = [
    Column("Commit", "hash"),
    Column("Subject", "subject"),
    Column("Workload", "workload"),
    CASE,
    WHO,
]


def named(report: Report) -> pd.DataFrame:
    """The history, with the names that a summary's cases and entrants get."""
    rows, keys = report.history, [*SERIES_COLUMNS, "machine"]
    lines = rows[keys].drop_duplicates().assign(status="ok").reindex(columns=SUMMARY.names)
    names = annotate(lines.astype({"reason": object, "warning": object, "family": object}))
    names = names[[*keys, "case", "setting", "contender", "framework", "backend"]]
    ends = {f"ratio{end}": f"change{end}" for end in ("", "_low", "_high")}
    ends |= {"step_low": "step_ratio_low", "step_high": "step_ratio_high", "time_s": "time"}
    rows = rows.merge(names, on=keys).rename(columns=ends).sort_values("position", kind="stable")
    short = rows["commit"].str[:7]
    return rows.assign(hash=short, note=short + " " + rows["subject"].fillna(""))


def sections(report: Report) -> list[Section]:
    if report.history.empty:
        return []
    rows = named(report)
    steps, commits = rows[rows["step"].isin([True])], rows.drop_duplicates("position")
    ticks = commits.iloc[:: len(commits) // 7 + 1]
    axis = {"type": "linear", "tickvals": ticks["position"].tolist()}
    axis |= {"ticktext": list(map(html.escape, ticks["hash"])), "range": [-0.5, len(commits) - 0.5]}
    plot = Plot(
        "Time over the first commit's",
        Column("commit", "position"),
        _CHANGE,
        layout={"xaxis": axis},
    )
    reason, size = Column("Reason", "reason"), with_interval(Column("Size", "step_ratio", "ratio"))
    body = join(
        subheading("history", "Steps"),
        note("A step is a confirmed change, at its first commit. Its size is new time over old."),
        table(steps, _NAMES[0], *size, *_NAMES[1:]) or paragraph("No change was confirmed."),
        subheading("history", "Cases"),
        note("The first commit is the oldest that runs the case. Large marks are steps."),
        charts(rows, plot, by=["workload", "case", "setting"]),
        folded(
            "Commits that did not run",
            table(rows[rows["status"] != "ok"], *_NAMES, Column("Status", "status"), reason),
        ),
        folded("Every commit", table(rows, *_NAMES, *with_interval(_CHANGE))),
    )
    return [Section("history", "History", body, "Answer")]
