"""Show the workloads by family, with their default grids, and the environments."""

from __future__ import annotations

import argparse
import textwrap

from benchgrid.model.errors import UserError, did_you_mean
from benchgrid.model.locations import own_or_shipped
from benchgrid.plan.config import load_config
from benchgrid.plan.declarations import declared_by
from benchgrid.workloads.axes import as_lists
from benchgrid.workloads.base import Workload
from benchgrid.workloads.families import FAMILIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="show only these families or workloads"
    )
    parser.add_argument(
        "--configfile",
        metavar="FILE",
        type=own_or_shipped,
        help="also show what this config's plugins add (default: config.yaml, if it is here)",
    )


def run(arguments: argparse.Namespace) -> int:
    config = load_config([arguments.configfile] if arguments.configfile else [])
    with declared_by(config) as declared:
        chosen = _chosen(declared.workloads, arguments.names)
    print("Workloads")
    for family in dict.fromkeys([*FAMILIES, *sorted(one.family for one in chosen)]):
        members = sorted((one for one in chosen if one.family == family), key=lambda w: w.name)
        if members:
            print(f"\n{family}: {FAMILIES.get(family, '')}".rstrip())
        for workload in members:
            for index, line in enumerate(_describe(workload)):
                print(f"  {workload.name if index == 0 else '':<21} {line}")
    if arguments.names:
        return 0
    print("\nEnvironments")
    for name, spec in declared.backends.items():
        own = "" if any(spec.recipes.values()) else "  (no recipe: bring your own environment)"
        print(f"  {name:<21} {', '.join(spec.recipes)}{own}")
    return 0


def _chosen(known: dict[str, Workload], words: list[str]) -> list[Workload]:
    families = list(dict.fromkeys(one.family for one in known.values()))
    for word in words:
        if word.lower() not in map(str.lower, [*known, *families]):
            raise UserError(
                f'"{word}" is not a family or a workload.{did_you_mean(word, [*families, *known])} '
                f"The families are {', '.join(families)}."
            )
    wanted = {word.lower() for word in words}
    return [w for w in known.values() if not words or wanted & {w.name.lower(), w.family.lower()}]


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
