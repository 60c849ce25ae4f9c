"""Reading and writing a run's parquet tables."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchgrid import plugins
from benchgrid.model.errors import UserError
from benchgrid.model.files import atomically
from benchgrid.model.locations import RESULTS
from benchgrid.results.schema import FORMAT_KEY, FORMAT_VERSION, RATIO_COLUMNS, TABLES
from benchgrid.results.verdicts import FORMAT_1_RESOLUTION, implementations, judged_unpaired
from benchgrid.workloads.families import OWN

_NEW_IN_FORMAT_2 = {
    "summary": ["implementation", "view", "data_files", "family", *RATIO_COLUMNS],
    "samples": ["heat", "implementation"],
    "machines": ["simd"],
}
# Null in a run that was stored before they were added.
_OPTIONAL = {
    "summary": ["gpu_clock_mhz", "gpu_joules", "throttled_heats", "device_s", "gpu_cache"],
    "machines": ["gpu_peaks"],
}
# The built-in workloads of format 1. Any other name there is a plugin's.
_FORMAT_1_FAMILIES = {
    name: family
    for family, names in {
        "basics": "matmul gemm add activation garch logistic_regression echo_state force transfer",
        "networks": "lstm lstm_stack mnist_mlp cifar_mlp seq2seq convnet resnet",
        "softmax": "matmul_cost adaptive_softmax",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Tables:
    summary: pd.DataFrame
    verdicts: pd.DataFrame
    samples: pd.DataFrame
    machines: pd.DataFrame


def _arrow(tables: Tables, name: str) -> pa.Table:
    frame, schema = getattr(tables, name), TABLES[name]
    columns = [
        pa.array(frame[field.name], field.type, from_pandas=True)
        if field.name in frame and frame[field.name].notna().any()
        else pa.nulls(len(frame), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def typed(tables: Tables) -> Tables:
    """As they would be if they were written and read again."""
    return Tables(**{name: _arrow(tables, name).to_pandas() for name in TABLES})


def write_tables(run: Path, tables: Tables) -> None:
    for name in TABLES:
        with atomically(run / RESULTS / f"{name}.parquet") as partial:
            pq.write_table(_arrow(tables, name), partial)
    for client in plugins.bundled("tables"):
        importlib.import_module(client).write(run, tables.summary)


def read_tables(run: Path) -> Tables:
    """The tables of `run`, the folder that holds results/."""
    return Tables(**{name: read_table(run, name) for name in TABLES})


def read_table(run: Path, name: str) -> pd.DataFrame:
    """In the current format, whichever it was stored in."""
    if name == "verdicts" and not _file(run, name).exists():
        summary, version = _read(run, "summary")
        if version == 1:
            return from_format_1(summary)[1]
    frame, version = _read(run, name)
    return from_format_1(frame)[0] if version == 1 and name == "summary" else frame


def from_format_1(summary: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary and its verdicts. Its rivals were timed apart, and are judged so."""
    families = [_FORMAT_1_FAMILIES.get(name, OWN) for name in summary["workload"]]
    summary = summary.assign(implementation=implementations(summary), family=families)
    return judged_unpaired(summary, FORMAT_1_RESOLUTION)


def _file(run: Path, name: str) -> Path:
    """A published folder keeps its tables beside its page."""
    is_published = not (run / RESULTS).is_dir() and (run / "summary.parquet").is_file()
    return (run if is_published else run / RESULTS) / f"{name}.parquet"


def _read(run: Path, name: str) -> tuple[pd.DataFrame, int]:
    path = _file(run, name)
    if not path.is_file():
        raise UserError(
            f"{run}: there is no {RESULTS / path.name} here. "
            "Name the folder that holds results/, of a run that has finished."
        )
    try:
        table = pq.read_table(path)
        version = int((table.schema.metadata or {}).get(FORMAT_KEY, FORMAT_VERSION))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Run the workflow in {run} again, "
            "which makes it anew from the stored rounds."
        ) from error
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, and this benchgrid reads up to {FORMAT_VERSION}. "
            "Upgrade benchgrid."
        )
    absent = [column for column in _OPTIONAL.get(name, ()) if column not in table.column_names]
    for column in [*(_NEW_IN_FORMAT_2.get(name, ()) if version == 1 else ()), *absent]:
        field = TABLES[name].field(column)
        table = table.append_column(field, pa.nulls(len(table), field.type))
    missing = [column for column in TABLES[name].names if column not in table.column_names]
    if missing:
        raise UserError(
            f"{path} lacks the column {missing[0]}, so benchgrid did not write it. "
            f"Delete it and run the workflow in {run} again."
        )
    return table.to_pandas(), version
