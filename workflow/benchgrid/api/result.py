"""What `race`, `run` and `load` return."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from benchgrid.analysis.race_table import race_table
from benchgrid.analysis.winners import winners_text
from benchgrid.results import runs
from benchgrid.results.tables import Tables
from benchgrid.results.verdicts import is_race

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """A run's tables. It prints as its verdicts. docs/results.md describes the columns."""

    def __init__(self, tables: Tables) -> None:
        self.summary: pd.DataFrame = tables.summary
        self.verdicts: pd.DataFrame = tables.verdicts
        self.samples: pd.DataFrame = tables.samples
        self.machines: pd.DataFrame = tables.machines

    def __repr__(self) -> str:
        if is_race(self.summary):
            return race_table(self.summary, self.verdicts, self.machines).text()
        return winners_text(self.summary, self.verdicts, self.machines)

    def _repr_html_(self) -> str:
        from benchgrid.report.markup import tag

        if not is_race(self.summary):
            return str(tag("pre", repr(self)))
        shown = race_table(self.summary, self.verdicts, self.machines)
        cell: dict[str, Any] = {"style": "text-align:left;white-space:nowrap"}
        head = tag("tr", *(tag("th", title, **cell) for title in shown.header))
        lines = (tag("tr", *(tag("td", text, **cell) for text in row)) for row in shown.rows)
        table = tag("table", tag("thead", head), tag("tbody", *lines))
        return str(tag("div", table, *(tag("p", line) for line in shown.notes)))

    def plot(self, *workloads: str) -> Figure:
        """Time against size, for these workloads or else the first nine."""
        import matplotlib as mpl
        from matplotlib import pyplot

        from benchgrid.report.context import Report
        from benchgrid.report.poster import draw_figure

        report = Report(self.summary, self.verdicts, self.machines)
        figure = draw_figure(report, workloads, pyplot.figure)
        if "inline" in mpl.get_backend():
            pyplot.close(figure)  # or a notebook would show it twice
        return figure

    def save(self, folder: str | os.PathLike[str]) -> None:
        """As a run, which `load` and the commands `compare`, `merge` and `publish` accept."""
        tables = Tables(self.summary, self.verdicts, self.samples, self.machines)
        runs.save(tables, Path(folder).expanduser())


def load(folder: str | os.PathLike[str]) -> Result:
    """Any stored run: the folder that holds results/."""
    return Result(runs.read_run(Path(folder).expanduser()))
