"""Add a run's report to a static site, such as one for GitHub Pages.

The site's index lists every run published so far. User names, paths, addresses and the values of
environment variables are taken out of the page and of the files beside it.
"""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_folder", metavar="RUN", type=Path, help="a folder that holds results/")
    parser.add_argument(
        "--output",
        metavar="SITE",
        type=Path,
        required=True,
        help="the site's folder, new or published to before",
    )
    parser.add_argument("--title", default="", help="what to call this run in the index")


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.report.site import publish

    page = publish(arguments.run_folder, arguments.output, arguments.title)
    print(f"Report: {page}\nIndex:  {arguments.output / 'index.html'}")
    return 0
