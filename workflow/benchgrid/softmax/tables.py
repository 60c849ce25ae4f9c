"""The cost tables in a summary's `details`, with a row for each point."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchgrid.model.files import atomically
from benchgrid.model.locations import RESULTS
from benchgrid.results.schema import ROW_COLUMNS, SUMMARY

MATMUL_COSTS = pa.schema(
    [
        *(SUMMARY.field(name) for name in ROW_COLUMNS),
        *((name, pa.int64()) for name in ("batch", "hidden", "classes")),
        ("seconds", pa.float64()),
        # Measured only to find the error of interpolation, and no part of the table.
        ("held_out", pa.bool_()),
    ],
    metadata=SUMMARY.metadata,
)


def cost_cells(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows whose `details` hold a cost table."""
    measured = (summary["workload"] == "matmul_cost") & (summary["status"] == "ok")
    return summary[measured & summary["details"].notna()]


def write(run: Path, summary: pd.DataFrame) -> None:
    """Only a run that has a cost table has the file."""
    path, cells = run / RESULTS / "matmul_costs.parquet", cost_cells(summary)
    if cells.empty:
        path.unlink(missing_ok=True)
        return
    points = pd.concat(
        _points(json.loads(cell["details"])).assign(**{name: cell[name] for name in ROW_COLUMNS})
        for cell in cells.to_dict("records")
    )
    with atomically(path) as partial:
        columns = [pa.array(points[field.name], field.type) for field in MATMUL_COSTS]
        pq.write_table(pa.Table.from_arrays(columns, schema=MATMUL_COSTS), partial)


def _points(table: dict[str, Any]) -> pd.DataFrame:
    ladders = table["class_sizes"], table["hidden_sizes"], table["batch_sizes"]
    sizes = np.reshape(np.meshgrid(*ladders, indexing="ij"), (3, -1))[::-1].T
    held_out = np.array(table["held_out_sizes"], int).reshape(-1, 3)
    return pd.DataFrame(
        np.vstack([sizes, held_out]), columns=["batch", "hidden", "classes"]
    ).assign(
        seconds=np.array([*table["cost_values"], *table["held_out_values"]]) / 1000,
        held_out=np.repeat([False, True], [len(sizes), len(held_out)]),
    )
