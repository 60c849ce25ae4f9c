"""Show the workloads, with their default grids, and the environments."""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path

from benchgrid.backends.catalog import all_backends
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import load_plugins
from benchgrid.workloads.axes import as_lists
from benchgrid.workloads.base import Workload, all_workloads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile",
        metavar="FILE",
        type=Path,
        help="also show what this config's plugins add (default: config.yaml, if it is here)",
    )


def run(arguments: argparse.Namespace) -> int:
    plugin_files = load_plugins(load_config([arguments.configfile] if arguments.configfile else []))
    print("Workloads")
    for name, workload in sorted(all_workloads(plugin_files).items()):
        for index, line in enumerate(_describe(workload)):
            print(f"  {name if index == 0 else '':<21} {line}")
    print("\nEnvironments")
    for name, spec in all_backends(plugin_files).items():
        own = "" if any(spec.recipes.values()) else "  (no recipe: bring your own environment)"
        print(f"  {name:<21} {', '.join(spec.recipes)}{own}")
    return 0


def _describe(workload: Workload) -> list[str]:
    lines = [workload.description]
    for grid in workload.grids:
        axes = (
            f"{axis}: [{', '.join(map(str, map(as_lists, values)))}]"
            for axis, values in grid.items()
        )
        lines.append(f"{{{', '.join(axes)}}}")
    for axis, choices in workload.choices.items():
        listed = {value for grid in workload.grids for value in grid.get(axis, [])}
        if len(choices) > 1 and listed != set(choices):
            lines.append(f"{axis} can be {', '.join(map(str, choices))}")
    return [part for line in lines for part in textwrap.wrap(line, 76, subsequent_indent="  ")]
