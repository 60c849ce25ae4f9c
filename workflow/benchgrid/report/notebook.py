"""Running the report's notebook with papermill, in this process. A kernel takes longer to start."""

from __future__ import annotations

import ast
import warnings
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from papermill.engines import Engine, papermill_engines

from benchgrid.model.locations import ROOT

_SOURCE = ROOT / "workflow" / "notebooks" / "report.py"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


class _ThisProcess(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **_: Any) -> None:
        names: dict[str, Any] = {}
        cells = [cell for cell in nb_man.nb.cells if cell.cell_type == "code"]
        for count, cell in enumerate(cells, 1):
            nb_man.cell_start(cell)
            cell.execution_count, value = count, _value_of(cell.source, names)
            if value is not None:
                shown = {"text/plain": repr(value)}
                cell.outputs = [
                    nbformat.v4.new_output("execute_result", shown, execution_count=count)
                ]
            nb_man.cell_complete(cell)


def _value_of(source: str, names: dict[str, Any]) -> Any:
    """Run a cell. As in Jupyter, its value is that of an expression at its end."""
    *statements, last = ast.parse(source).body
    exec(ast.unparse(ast.Module(statements, [])), names)
    return (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)


def executed_in(folder: Path) -> str:
    """The notebook's JSON, after it has made the page from the tables in `folder`."""
    papermill_engines.register(__name__, _ThisProcess)
    source = jupytext.read(_SOURCE)
    source.metadata["kernelspec"] = _KERNEL
    # A library's warning is of no use to the reader of a report.
    with warnings.catch_warnings(action="ignore"):
        notebook = papermill.execute_notebook(
            source,
            None,
            # Relative, so that the notebook holds no path of this machine and survives a move.
            parameters={"folder": "."},
            cwd=folder,
            engine_name=__name__,
            progress_bar=False,
        )
    del notebook.metadata["papermill"]["input_path"]
    return str(nbformat.writes(notebook))
