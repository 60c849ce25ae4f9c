"""Put a run's tables in the report's folder, and run there the notebook that makes the page."""

from __future__ import annotations

import shutil
from pathlib import Path

from benchgrid.model.files import atomically
from benchgrid.model.locations import REPORTS, RESULTS
from benchgrid.report.notebook import executed_in
from benchgrid.results.history import read_history
from benchgrid.results.tables import read_tables

_BESIDE = [f"{name}.parquet" for name in ("summary", "verdicts", "samples", "machines", "history")]


def render(run: Path, into: Path | None = None) -> None:
    """Make reports/index.html in `into`, or else `run`, with the notebook and the tables."""
    folder = (into or run) / REPORTS
    folder.mkdir(parents=True, exist_ok=True)
    _copy_tables(run, folder)
    notebook = executed_in(folder)
    with atomically(folder / "report.ipynb") as partial:
        partial.write_text(notebook, encoding="utf-8")


def _copy_tables(run: Path, folder: Path) -> None:
    frames = {}
    # Read here, so that a damaged file gets its message and not the notebook's traceback.
    if read_history(run) is None or (run / RESULTS / "summary.parquet").exists():
        frames = {f"{name}.parquet": frame for name, frame in vars(read_tables(run)).items()}
    is_format_1 = not (run / RESULTS / "verdicts.parquet").exists()
    for name in [*_BESIDE, "plugins.json"]:
        (folder / name).unlink(missing_ok=True)
        if is_format_1 and name in frames:
            frames[name].to_parquet(folder / name)
        elif (run / RESULTS / name).exists():
            shutil.copyfile(run / RESULTS / name, folder / name)
