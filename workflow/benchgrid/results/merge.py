"""Several runs as one set of tables, in which every machine keeps its own rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchgrid.errors import UserError
from benchgrid.files import write_json
from benchgrid.locations import RAW, RESULTS, WORK
from benchgrid.results.gather import gather
from benchgrid.results.schema import TABLES
from benchgrid.results.tables import Tables, read_tables, write_tables

# Marks a folder whose tables are only copies, and so may be replaced.
_MERGED = RESULTS / "merged.json"


def merge(runs: Sequence[Path], output: Path) -> Tables:
    folders = [run.resolve() for run in runs]
    for run, folder in zip(runs, folders):
        if folders.count(folder) > 1:
            raise UserError(f"{run} is named twice. Name each run once.")
    has_tables = (output / RESULTS / "summary.parquet").exists()
    measured_here = (output / RAW).exists() or (output / WORK).exists()
    if (
        output.resolve() in folders
        or measured_here
        or (has_tables and not (output / _MERGED).exists())
    ):
        raise UserError(
            f"{output} holds a run, which merging would replace. Give --output a new folder."
        )

    merged = merge_tables([_read(run) for run in runs], [folder.name for folder in folders])
    write_json(output / _MERGED, {"runs": [folder.name for folder in folders]})
    write_tables(output, merged)
    return merged


def merge_tables(parts: Sequence[Tables], labels: Sequence[str] = ()) -> Tables:
    parts = _kept_apart(parts, labels or [f"run {place + 1}" for place in range(len(parts))])
    return Tables(
        **{
            name: pd.concat([getattr(part, name) for part in parts], ignore_index=True)
            for name in TABLES
        }
    )


def _read(run: Path) -> Tables:
    if (run / RAW).is_dir() and not (run / RESULTS / "summary.parquet").exists():
        return gather(run)
    return read_tables(run)


def _kept_apart(parts: Sequence[Tables], labels: Sequence[str]) -> list[Tables]:
    """Two runs on one class of hardware are still two sets of results: each gets its run's name."""
    machines = [
        list(dict.fromkeys([*part.summary["machine"], *part.machines["machine"]])) for part in parts
    ]
    runs_on = Counter(name for names in machines for name in names)
    taken = set(runs_on)
    renamed = []
    for part, label, names in zip(parts, labels, machines):
        new_names = {}
        for name in (name for name in names if runs_on[name] > 1):
            new, copy = f"{name} ({label})", 1
            while new in taken:
                copy += 1
                new = f"{name} ({label} {copy})"
            taken.add(new)
            new_names[name] = new
        renamed.append(
            Tables(**{name: _renamed(getattr(part, name), new_names) for name in TABLES})
        )
    return renamed


def _renamed(frame: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    return frame.assign(machine=frame["machine"].map(lambda name: names.get(name, name)))
