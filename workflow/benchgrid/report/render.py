"""Run the report's notebook with papermill, and set its outputs in one self-contained page."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from benchgrid.files import atomically
from benchgrid.locations import PACKAGE, REPORTS, RESULTS, ROOT

if TYPE_CHECKING:
    import pandas as pd

_NOTEBOOK = ROOT / "workflow" / "notebooks" / "report.py"
_KERNEL = "import benchgrid.report.workloads, ipykernel.kernelapp as app; app.launch_new_instance()"


def render(run: Path, into: Path | None = None) -> None:
    """Make reports/index.html in `into`, or else `run`, with the notebook and the tables."""
    with _kernel(run) as kernel:
        # Only now, so that this process and the kernel do their slow imports side by side.
        from benchgrid.results.tables import read_table

        summary = read_table(run, "summary")
        for name in ("verdicts", "machines"):
            read_table(run, name)  # so that a damaged file gets its message, not a traceback
        notebook = _execute(kernel)
    _write(run, (into or run) / REPORTS, notebook, summary)


def _write(run: Path, folder: Path, notebook: Any, summary: pd.DataFrame) -> None:
    import nbformat
    from markupsafe import Markup

    from benchgrid.report.page import write_page
    from benchgrid.results.schema import TABLES

    for name in TABLES:
        with atomically(folder / f"{name}.parquet") as partial:
            shutil.copyfile(run / RESULTS / f"{name}.parquet", partial)
    with atomically(folder / "summary.csv") as partial:
        _for_spreadsheets(summary, TABLES["summary"]).to_csv(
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
    write_page(
        folder / "index.html",
        "benchgrid report",
        [Markup(output.data["text/html"]) for output in outputs],
        [output.metadata["text/html"] for output in outputs if output.metadata.get("text/html")],
    )


class _ThisPython(KernelManager):
    """A kernel with this interpreter and this benchgrid, whatever kernels the user installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        return KernelSpec(
            argv=[
                *(sys.executable, "-P", "-c", _KERNEL, "-f", "{connection_file}"),
                *("--HistoryManager.enabled=False", "--log-level=ERROR"),
            ],
            env={"PYTHONPATH": path, "MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1"},
            language="python",
        )


@contextlib.contextmanager
def _kernel(run: Path) -> Iterator[KernelManager]:
    (run / REPORTS).mkdir(exist_ok=True)
    kernel = _ThisPython(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    kernel.start_kernel(cwd=str(run / REPORTS))
    try:
        yield kernel
    finally:
        kernel.shutdown_kernel(now=True)


def _execute(kernel: KernelManager) -> Any:
    import jupytext
    import papermill

    source = jupytext.read(_NOTEBOOK)
    source.metadata["kernelspec"] = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    notebook = papermill.execute_notebook(
        source,
        None,
        # Relative, so that the notebook holds no path of this machine and survives a move.
        parameters={"run": ".."},
        progress_bar=False,
        request_save_on_cell_execute=False,
        km=kernel,
        start_timeout=300,
    )
    del notebook.metadata["papermill"]["input_path"]
    for cell in notebook.cells:
        if "outputs" in cell:
            # A library's warning names its file, and with it the user's home.
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    return notebook


def _for_spreadsheets(summary: pd.DataFrame, schema: Any) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    That includes text after a semicolon or tab, where some locales start a new cell.
    """
    safe = summary.copy()
    for field in schema:
        if field.type == "string":
            text = summary[field.name].astype("string")
            safe[field.name] = text.str.replace(
                r"(^|[;\t\r\n])(\s*\"?[=+@-])", r"\1'\2", regex=True
            )
        elif field.type == "int64":
            safe[field.name] = summary[field.name].astype("Int64")
    return safe
