"""Compare two runs cell by cell: before and after an upgrade, or two machines.

Each cell is faster, slower, same or too noisy in B, allowing for the number of cells compared.
Exits 1 if a cell that was ok in A is not in B, or if --fail-if-slower trips.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from benchgrid.model.errors import UserError
from benchgrid.revisions.options import percentage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "a", metavar="A", type=Path, help="the baseline: a folder that holds results/"
    )
    parser.add_argument("b", metavar="B", type=Path, help="the run to judge against it")
    add_verdict_arguments(parser)


def add_verdict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-if-slower",
        metavar="PERCENT",
        type=percentage,
        help="exit 1 if the rounds show a cell to take over PERCENT more time than in the baseline",
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=["text", "markdown"],
        default="text",
        help="markdown suits a pull request or a job summary (default: text)",
    )
    parser.add_argument(
        "--all", action="store_true", help="list every cell, however many there are"
    )


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.analysis.compare import Change, compare, differences, slower_than
    from benchgrid.analysis.compare_text import comparison_text
    from benchgrid.results.tables import read_table

    a, b = (
        (read_table(folder, "summary"), read_table(folder, "machines"))
        for folder in (arguments.a, arguments.b)
    )
    cells, percent = compare(a[0], b[0]), arguments.fail_if_slower
    failed = (cells["change"] == Change.BROKEN).any()
    if percent is not None:
        # A gate that could never trip must not look as if it had been passed.
        if not failed and cells["low"].isna().all():
            raise UserError(
                "--fail-if-slower needs cells that are ok in both runs, with two rounds or more, "
                "and there are none. Measure both runs with `rounds: 5`."
            )
        failed |= slower_than(cells, percent).any()
    print(
        comparison_text(
            (str(arguments.a), str(arguments.b)),
            cells,
            differences(a, b),
            percent,
            markdown=arguments.format == "markdown",
            everything=arguments.all,
        )
    )
    return int(failed)
