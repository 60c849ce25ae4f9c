"""Save time against size for some of a run's workloads as one image, for a README or a slide."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchgrid.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_folder", metavar="RUN", type=Path, help="a folder that holds results/")
    parser.add_argument("workloads", metavar="WORKLOAD", nargs="+", help="each gets a panel")
    parser.add_argument(
        "--output", metavar="FILE", type=Path, required=True, help="a .png, .svg or .pdf file"
    )


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.report.poster import save_figure

    if arguments.output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"{arguments.output}: end the name in .png, .svg or .pdf.")
    save_figure(arguments.run_folder, arguments.workloads, arguments.output)
    print(f"Figure: {arguments.output}")
    return 0
