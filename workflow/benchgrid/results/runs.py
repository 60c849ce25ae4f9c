"""Whole runs: one gathered, or several as one, in which every machine keeps its own rows."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchgrid.model.errors import UserError
from benchgrid.model.files import atomically, write_json
from benchgrid.model.locations import RAW, RESULTS, WORK
from benchgrid.plan.schedule import Schedule
from benchgrid.results import format1
from benchgrid.results.formats import format_of_rounds
from benchgrid.results.gather import gather
from benchgrid.results.repeat import PLUGINS, Plugins, captured, read_plugins
from benchgrid.results.schema import TABLES
from benchgrid.results.tables import Tables, read_tables, typed, write_tables
from benchgrid.tournament.store import Store

# Each marks a folder whose tables the same command may replace.
_MERGED, _SAVED = RESULTS / "merged.json", RESULTS / "saved.json"


def gather_into(folder: Path, schedule: Schedule) -> None:
    """Write the tables, plugins and resolved recipes of the run in the working directory."""
    parts = [gather(schedule, Store()), *(_gathered(Path(r)) for r in schedule.plan.offline_runs)]
    write_tables(folder, merge_tables(parts) if parts[1:] else parts[0])
    plugins = captured(schedule.plan.plugins)
    write_json(folder / PLUGINS, dict.fromkeys(parts[0].machines["run_id"], plugins))
    for name, by_kind in schedule.installations.items():
        for device in schedule.plan.devices:
            if (found := by_kind.get(device[:3])) and not found.failure:
                parts_of_name = (re.sub(r"\W+", "-", p, flags=re.ASCII) for p in (name, device))
                stem = ".".join(part.strip("-") or "x" for part in parts_of_name)
                with atomically(folder / RESULTS / "envs" / f"{stem}.yaml") as partial:
                    partial.write_text(found.resolved_recipe, encoding="utf-8")


def _gathered(run: Path) -> Tables:
    """The tables of a run's raw results, which may have been measured on another host."""
    if schedule := Schedule.last(run):
        found = gather(schedule, Store(run.resolve()))
        machines = found.machines.assign(measured_format=format_of_rounds(run))
        return typed(dataclasses.replace(found, machines=machines))
    tables = format1.gather(run)
    if tables is None:
        raise UserError(
            f"{run}: there is no schedule in {WORK} that this benchgrid can read. "
            "Name the folder that holds results/, and copy all of it."
        )
    return tables


def merge(runs: Sequence[Path], output: Path) -> Tables:
    folders = [run.resolve() for run in runs]
    for run, folder in zip(runs, folders):
        if folders.count(folder) > 1:
            raise UserError(f"{run} is named twice. Name each run once.")
    if output.resolve() in folders or _is_irreplaceable(output, _MERGED):
        raise UserError(
            f"{output} holds a run, which merging would replace. Give --output a new folder."
        )
    merged = merge_tables(list(map(read_run, runs)), [folder.name for folder in folders])
    write_json(output / _MERGED, {"runs": [folder.name for folder in folders]})
    write_json(output / PLUGINS, {k: v for run in runs for k, v in read_plugins(run).items()})
    write_tables(output, merged)
    return merged


def save(tables: Tables, folder: Path, plugins: Plugins) -> None:
    """It may replace only what an earlier `save` left."""
    if _is_irreplaceable(folder, _SAVED):
        raise UserError(f"{folder} holds a run, which saving would replace. Name a new folder.")
    write_json(folder / _SAVED, {})
    write_json(folder / PLUGINS, plugins)
    write_tables(folder, tables)


def _is_irreplaceable(run: Path, marker: Path) -> bool:
    has_tables = (run / RESULTS / "summary.parquet").exists()
    is_measured = (run / RAW).exists() or (run / WORK).exists()
    return is_measured or (has_tables and not (run / marker).exists())


def merge_tables(parts: Sequence[Tables], labels: Sequence[str] = ()) -> Tables:
    parts = _kept_apart(parts, labels or [f"run {place + 1}" for place in range(len(parts))])
    return Tables(
        **{
            name: pd.concat([getattr(part, name) for part in parts], ignore_index=True)
            for name in TABLES
        }
    )


def read_run(run: Path) -> Tables:
    if (run / RAW).is_dir() and not (run / RESULTS / "summary.parquet").exists():
        return _gathered(run)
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
