"""What every section of the report starts from."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from benchgrid.analysis.cases import annotate, timed
from benchgrid.analysis.pairs import Pairs
from benchgrid.analysis.tuning import tuning_gains
from benchgrid.analysis.verdicts import named_verdicts
from benchgrid.model.files import read_json
from benchgrid.results.history import HISTORY
from benchgrid.results.repeat import kits, read_plugins
from benchgrid.results.schema import TABLES
from benchgrid.results.verdicts import is_race

# Beside a published page.
ENTRY = "run.json"
_MOST_WORKLOADS = 300


class Report:
    """Of the tables in `folder`, which is the page's own. It may hold only a history."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        summary, verdicts, samples, self.machines, self.history = (
            pd.read_parquet(path) if path.exists() else schema.empty_table().to_pandas()
            for name, schema in {**TABLES, "history": HISTORY}.items()
            for path in [self.folder / f"{name}.parquet"]
        )
        self.entry = read_json(self.folder / ENTRY)
        self.summary, self.is_race = summary, is_race(summary)
        self.rows = annotate(summary).assign(
            time=lambda rows: rows["median_s"],
            time_low=lambda rows: rows["ci_low_s"],
            time_high=lambda rows: rows["ci_high_s"],
            network=lambda rows: rows["parameter_count"].notna(),
            # A call that computes and moves nothing measures only the calling.
            works=lambda rows: rows[["flops", "bytes"]].notna().any(axis=1),
        )
        self.verdicts, self.timed = named_verdicts(self.rows, verdicts), timed(self.rows)
        self.ok = self.rows[(self.rows["status"] == "ok") & (self.rows["median_s"] > 0)]
        self.pairs = Pairs(self.rows, samples, self.machines)
        self.gains = tuning_gains(self.timed, self.pairs)
        self.kits = [] if self.is_race else kits(summary, self.machines, read_plugins(self.folder))
        # Those with a section of their own.
        self.workloads = list(self.timed["workload"].unique()[:_MOST_WORKLOADS])
