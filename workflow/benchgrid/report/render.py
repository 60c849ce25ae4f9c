"""Run the report's notebook with papermill, and set its outputs in one self-contained page."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import pandas as pd
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from markupsafe import Markup

from benchgrid.files import atomically
from benchgrid.locations import PACKAGE, REPORTS, RESULTS, ROOT
from benchgrid.report.page import write_page
from benchgrid.results.schema import TABLES
from benchgrid.results.tables import read_table

_NOTEBOOK = ROOT / "workflow" / "notebooks" / "report.py"


def render(run: Path) -> None:
    """Make reports/index.html in `run`, with the notebook, the tables and a CSV beside it."""
    summary = read_table(run, "summary")
    read_table(run, "machines")  # so that a damaged file gets its message, not a kernel's traceback
    folder = run / REPORTS
    notebook = _execute(run)
    for name in TABLES:
        with atomically(folder / f"{name}.parquet") as partial:
            shutil.copyfile(run / RESULTS / f"{name}.parquet", partial)
    with atomically(folder / "summary.csv") as partial:
        _for_spreadsheets(summary).to_csv(
            partial, index=False, encoding="utf-8-sig", lineterminator="\r\n"
        )
    with atomically(folder / "report.ipynb") as partial:
        partial.write_text(nbformat.writes(notebook), encoding="utf-8")

    outputs = [
        output
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "text/html" in output.get("data", {})
    ]
    # Last, since the page's being there tells Snakemake that the report is whole.
    write_page(
        folder / "index.html",
        "benchgrid report",
        [Markup(output.data["text/html"]) for output in outputs],
        [output.metadata["text/html"] for output in outputs if output.metadata.get("text/html")],
    )


class _ThisPython(AsyncKernelManager):
    """A kernel with this interpreter and this benchgrid, whatever kernels the user installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        return KernelSpec(
            argv=[
                *(sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"),
                *("--HistoryManager.enabled=False", "--log-level=ERROR"),
            ],
            env={"PYTHONPATH": path, "MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1"},
            language="python",
        )


def _execute(run: Path) -> Any:
    source = jupytext.read(_NOTEBOOK)
    source.metadata["kernelspec"] = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    (run / REPORTS).mkdir(exist_ok=True)
    notebook = papermill.execute_notebook(
        source,
        None,
        # Relative, so that the notebook holds no path of this machine and survives a move.
        parameters={"run": ".."},
        cwd=run / REPORTS,
        progress_bar=False,
        request_save_on_cell_execute=False,
        kernel_manager_class=_ThisPython,
        start_timeout=300,
    )
    del notebook.metadata["papermill"]["input_path"]
    for cell in notebook.cells:
        if "outputs" in cell:
            # A library's warning names its file, and with it the user's home.
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    return notebook


def _for_spreadsheets(summary: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    That includes text after a semicolon or tab, where some locales start a new cell.
    """
    safe = summary.copy()
    for field in TABLES["summary"]:
        if field.type == "string":
            text = summary[field.name].astype("string")
            safe[field.name] = text.str.replace(
                r"(^|[;\t\r\n])(\s*\"?[=+@-])", r"\1'\2", regex=True
            )
        elif field.type == "int64":
            safe[field.name] = summary[field.name].astype("Int64")
    return safe
