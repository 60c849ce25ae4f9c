"""Reading and writing a run's parquet tables."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchgrid.errors import UserError
from benchgrid.files import atomically
from benchgrid.locations import RESULTS
from benchgrid.results.matmul_costs import write_matmul_costs
from benchgrid.results.schema import FORMAT_KEY, FORMAT_VERSION, TABLES


@dataclass(frozen=True)
class Tables:
    summary: pd.DataFrame
    samples: pd.DataFrame
    machines: pd.DataFrame


def write_tables(run: Path, tables: Tables) -> None:
    for name, schema in TABLES.items():
        frame = getattr(tables, name)
        columns = [
            pa.array(frame[field.name], field.type, from_pandas=True)
            if field.name in frame and frame[field.name].notna().any()
            else pa.nulls(len(frame), field.type)
            for field in schema
        ]
        with atomically(run / RESULTS / f"{name}.parquet") as partial:
            pq.write_table(pa.Table.from_arrays(columns, schema=schema), partial)
    write_matmul_costs(run, tables.summary)


def read_tables(run: Path) -> Tables:
    """The tables of `run`, the folder that holds results/."""
    return Tables(**{name: read_table(run, name) for name in TABLES})


def read_table(run: Path, name: str) -> pd.DataFrame:
    path = run / RESULTS / f"{name}.parquet"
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
            f"{path} is damaged ({error}). Delete it and run the workflow in {run} again; "
            "nothing is measured twice."
        ) from error
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, and this benchgrid reads up to {FORMAT_VERSION}. "
            "Upgrade benchgrid."
        )
    missing = [column for column in TABLES[name].names if column not in table.column_names]
    if missing:
        raise UserError(
            f"{path} lacks the column {missing[0]}, so benchgrid did not write it. "
            f"Delete it and run the workflow in {run} again."
        )
    return table.to_pandas()
