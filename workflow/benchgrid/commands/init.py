"""Write a commented config.yaml and an example plugin, ready for `benchgrid run`."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from benchgrid.model.errors import UserError
from benchgrid.model.locations import ROOT

_STARTER = ROOT / "config" / "starter"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="where to write (default: here)"
    )


def run(arguments: argparse.Namespace) -> int:
    targets = [arguments.folder / name for name in ("config.yaml", "my_workloads.py")]
    for target in targets:
        if target.exists():
            raise UserError(f"{target} exists, so nothing was written. Name another folder.")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for target in targets:
        shutil.copyfile(_STARTER / target.name, target)
        print(f"Wrote {target}")
    print(
        "Next, in that folder: `benchgrid run --use-conda`, "
        "or without conda `benchgrid run`, which measures what this Python can import."
    )
    return 0
