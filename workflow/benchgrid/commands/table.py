"""Write a run's times, memory or errors as a table for a paper: Markdown, LaTeX or CSV.

benchgrid table . matmul --where environment=numpy,pytorch --baseline numpy
benchgrid table . --show memory --output memory.tex
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from benchgrid.commands.figure import add_choices, chosen
from benchgrid.model.errors import UserError
from benchgrid.model.files import atomically

_FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_choices(parser, workloads="*")
    parser.add_argument(
        "--format", choices=list(_FORMATS.values()), help="default: by --output, or else markdown"
    )
    parser.add_argument("--output", metavar="FILE", type=Path, help="default: print it")


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.analysis.paper_table import paper_table

    output = arguments.output
    form = arguments.format or (_FORMATS.get(output.suffix.lower()) if output else "markdown")
    if not form:
        raise UserError(f"{output}: end the name in .md, .tex or .csv, or give --format.")
    selection = chosen(arguments)
    text = paper_table(selection, form)
    for note in selection.notes:
        print(note, file=sys.stderr)
    if output:
        with atomically(output) as partial:
            partial.write_text(f"{text}\n", encoding="utf-8")
    print(f"Table: {output}" if output else text)
    return 0
