"""Put a run's tables in the report's folder, and run there the notebook that makes the page."""

from __future__ import annotations

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchgrid.model.files import atomically
from benchgrid.model.locations import REPORTS, RESULTS
from benchgrid.report.notebook import executed_in
from benchgrid.results.history import HISTORY, HISTORY_FILE, read_history
from benchgrid.results.repeat import PLUGINS
from benchgrid.results.schema import TABLES
from benchgrid.results.tables import read_tables, write_parquet_files


def render(run: Path, into: Path | None = None) -> None:
    """Make reports/index.html in `into`, or else `run`, with the notebook and the tables."""
    folder = (into or run) / REPORTS
    folder.mkdir(parents=True, exist_ok=True)
    _copy_tables(run, folder)
    notebook = executed_in(folder)
    with atomically(folder / "report.ipynb") as partial:
        partial.write_text(notebook, encoding="utf-8")


def _copy_tables(run: Path, folder: Path) -> None:
    """Write them in the current format, whichever the run has."""
    history = read_history(run)
    has_tables = history is None or (run / RESULTS / "summary.parquet").exists()
    # Read here, so that a damaged file gets its message and not the notebook's traceback.
    tables = read_tables(run) if has_tables else None
    for name in [*(f"{name}.parquet" for name in TABLES), HISTORY_FILE.name, PLUGINS.name]:
        (folder / name).unlink(missing_ok=True)
    if tables:
        write_parquet_files(folder, tables)
    if history is not None:
        pq.write_table(pa.Table.from_pandas(history, HISTORY), folder / HISTORY_FILE.name)
    if (run / PLUGINS).exists():
        shutil.copyfile(run / PLUGINS, folder / PLUGINS.name)
