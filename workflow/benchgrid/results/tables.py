"""Reading and writing a run's parquet tables."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchgrid import plugins
from benchgrid.model.errors import UserError
from benchgrid.model.files import atomically
from benchgrid.model.locations import RESULTS
from benchgrid.results.formats import format_of_table
from benchgrid.results.migration import Migration, columns_added_after, tables_of
from benchgrid.results.schema import EXPLAINING_TABLES, FORMAT_VERSION, TABLES

# Arrow spells out each sample's names, which for millions at once would double a run's memory.
ROWS_AT_ONCE = 2**18


def _empty(name: str) -> pd.DataFrame:
    return TABLES[name].empty_table().to_pandas()


@dataclass(frozen=True)
class Tables:
    summary: pd.DataFrame
    verdicts: pd.DataFrame
    samples: pd.DataFrame
    machines: pd.DataFrame
    pairs: pd.DataFrame
    profiles: pd.DataFrame = field(default_factory=lambda: _empty("profiles"))
    causes: pd.DataFrame = field(default_factory=lambda: _empty("causes"))
    stacks: pd.DataFrame = field(default_factory=lambda: _empty("stacks"))

    @classmethod
    def empty(cls) -> Tables:
        return cls(**{name: _empty(name) for name in TABLES})


def _arrow(frame: pd.DataFrame, name: str) -> pa.Table:
    schema = TABLES[name]
    columns = [
        pa.array(frame[field.name], field.type, from_pandas=True)
        if field.name in frame and frame[field.name].notna().any()
        else pa.nulls(len(frame), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _typed(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    return _arrow(frame, name).to_pandas()


def typed(tables: Tables) -> Tables:
    """The tables as they would be if they were written and read again."""
    return Tables(**{name: _typed(getattr(tables, name), name) for name in TABLES})


def write_parquet_files(folder: Path, tables: Tables) -> None:
    for name, schema in TABLES.items():
        frame = getattr(tables, name)
        with (
            atomically(folder / f"{name}.parquet") as partial,
            pq.ParquetWriter(partial, schema) as writer,
        ):
            for start in range(0, len(frame), ROWS_AT_ONCE):
                writer.write_table(_arrow(frame.iloc[start : start + ROWS_AT_ONCE], name))


def write_tables(run: Path, tables: Tables) -> None:
    write_parquet_files(run / RESULTS, tables)
    for client in plugins.bundled("tables"):
        importlib.import_module(client).write(run, tables.summary)


def read_tables(run: Path) -> Tables:
    """The tables of `run`, the folder that holds results/, in the current format."""
    version = _version(_file(run, "summary"), run)
    stored = {name: _read(run, name, version) for name in tables_of(version)}
    return Tables(**stored) if version == FORMAT_VERSION else migrated(stored, version)


def read_table(run: Path, name: str) -> pd.DataFrame:
    """One table in the current format, whichever it was stored in."""
    version = _version(_file(run, "summary"), run)
    if version == FORMAT_VERSION or name in EXPLAINING_TABLES:
        return _read(run, name, version)
    stored = {name: _read(run, name, version) for name in tables_of(version)}
    return _typed(getattr(Migration(stored, version), name), name)


def migrated(stored: Mapping[str, pd.DataFrame], version: int) -> Tables:
    """The tables of an older format, in the current one."""
    migration = Migration({name: _typed(frame, name) for name, frame in stored.items()}, version)
    names = [name for name in TABLES if name not in EXPLAINING_TABLES]
    return typed(Tables(**{name: getattr(migration, name) for name in names}))


def _file(run: Path, name: str) -> Path:
    """A published folder keeps its tables beside its page."""
    is_published = not (run / RESULTS).is_dir() and (run / "summary.parquet").is_file()
    return (run if is_published else run / RESULTS) / f"{name}.parquet"


@contextlib.contextmanager
def _reading(path: Path, run: Path) -> Iterator[None]:
    if not path.is_file():
        raise UserError(
            f"{run}: there is no {RESULTS / path.name} here. "
            "Name the folder that holds results/, of a run that has finished."
        )
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Run the workflow in {run} again, "
            "which makes it anew from the stored rounds."
        ) from error


def _version(path: Path, run: Path) -> int:
    with _reading(path, run):
        version = format_of_table(path)
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, and this benchgrid reads up to {FORMAT_VERSION}. "
            "Upgrade benchgrid."
        )
    return version


def _read(run: Path, name: str, version: int) -> pd.DataFrame:
    """The columns that its format lacks are null."""
    path = _file(run, name)
    if name in EXPLAINING_TABLES and not path.exists():
        return _empty(name)
    with _reading(path, run):
        table = pq.read_table(path)
    for column in columns_added_after(version, name):
        if column in table.column_names:
            continue
        field = TABLES[name].field(column)
        table = table.append_column(field, pa.nulls(len(table), field.type))
    missing = [column for column in TABLES[name].names if column not in table.column_names]
    if missing:
        raise UserError(
            f"{path} lacks the column {missing[0]}, so benchgrid did not write it. "
            f"Delete it and run the workflow in {run} again."
        )
    return table.to_pandas()
