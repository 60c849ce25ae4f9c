"""Put the runs of several machines in one report, side by side and never averaged.

A run that has only its raw results, as copied from an offline host, is gathered first.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from benchgrid.model.locations import REPORTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", metavar="RUN", type=Path, nargs="+", help="a folder that holds results/"
    )
    parser.add_argument(
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="where to put results/ and reports/",
    )


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.analysis.units import counted
    from benchgrid.report.render import render
    from benchgrid.results.runs import merge

    summary = merge(arguments.runs, arguments.output).summary
    render(arguments.output)
    machines = counted(summary["machine"].nunique(), "machine")
    print(f"Merged {counted(len(summary), 'cell')} from {machines}.")
    print(f"Report: {arguments.output / REPORTS / 'index.html'}")
    return 0
