"""What every section of the report starts from."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis.cases import annotate, timed
from benchgrid.analysis.verdicts import named_verdicts, with_defeats
from benchgrid.report.markup import MOST_ROWS, tag
from benchgrid.report.palette import Palette
from benchgrid.results.tables import read_table
from benchgrid.results.verdicts import is_race

# These bound the page's size and its time to render. The workloads share them evenly.
_MOST_WORKLOADS = 60
_MOST_SERIES = 56
_MOST_ROWS_OF_A_KIND = 4000


class Report:
    def __init__(
        self, summary: pd.DataFrame, verdicts: pd.DataFrame, machines: pd.DataFrame
    ) -> None:
        self.machines = machines
        self.rows = annotate(summary)
        self.verdicts = named_verdicts(self.rows, verdicts)
        self.timed = with_defeats(timed(self.rows), self.verdicts)
        self.is_race = is_race(summary)
        self.palette = Palette(self.rows)
        # Those with a section of their own.
        self.workloads = list(self.timed["workload"].unique()[:_MOST_WORKLOADS])
        self.most_rows = min(MOST_ROWS, _MOST_ROWS_OF_A_KIND // max(len(self.workloads), 1))
        wanted = self.timed.drop_duplicates(["workload", "setting", "series"])[
            "workload"
        ].value_counts()
        self.most_series = max(
            (
                most
                for most in range(1, _MOST_SERIES)
                if wanted.clip(upper=most).sum() <= _MOST_SERIES
            ),
            default=1,
        )

    @classmethod
    def read(cls, run: str | Path) -> Report:
        return cls(*(read_table(Path(run), name) for name in ("summary", "verdicts", "machines")))

    def anchor(self, workload: str) -> str:
        plain = re.fullmatch(r"[A-Za-z]\w*", workload, re.ASCII)
        return f"workload-{workload if plain else self.workloads.index(workload)}"

    def names(self, row: Any) -> list[Markup]:
        """The two cells that begin a table's row: its case and its framework."""
        case = ", ".join(filter(None, [row.case, row.setting]))
        return [tag("span", case, class_="case"), self.palette.name(row.contender)]

    def link(self, workload: str) -> Markup:
        if workload not in self.workloads:
            return tag("span", workload)
        return tag("a", workload, href=f"#{self.anchor(workload)}")
