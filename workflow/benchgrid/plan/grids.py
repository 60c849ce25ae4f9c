"""The config's grids, checked against each workload and expanded into cases."""

from __future__ import annotations

import itertools
import math
import re
from typing import Any, Iterator, Mapping

from benchgrid.plan.config import Config
from benchgrid.workloads.base import Workload, as_list

LARGEST_SIZE = 2**40
Grid = dict[str, list[Any]]


def chosen_workloads(config: Config, known: Mapping[str, Workload]) -> list[tuple[Workload, Any]]:
    """Each listed workload, with what the config wrote under it."""
    listed = config.values["workloads"]
    hint = "`benchgrid list` shows all."
    return [
        (known[config.choose(f"workloads.{name}", name, known, "a workload", hint)], written)
        for name, written in (listed if isinstance(listed, dict) else dict.fromkeys(listed)).items()
    ]


def grids_of(
    config: Config, workload: Workload, written: Any, data: Mapping[str, str]
) -> list[Grid]:
    """Whole grids, `phase` included: an axis that the config leaves out keeps its default."""
    defaults = [{"phase": list(workload.phases), **one} for one in workload.default_grids(data)]
    grids = []
    for one in as_list(written or {}):
        given = dict(_checked_axis(config, workload, *item) for item in one.items())
        filled = [{**default, **given} for default in defaults]
        grids += [grid for index, grid in enumerate(filled) if grid not in filled[:index]]
    return grids


def point_count(grids: list[Grid]) -> int:
    return sum(math.prod(map(len, grid.values())) for grid in grids)


def points(workload: Workload, grids: list[Grid]) -> Iterator[tuple[dict[str, Any], str]]:
    """The params and phase of each point in the union of the grids."""
    axes = [*workload.axes, "phase"]
    products = (itertools.product(*(grid[axis] for axis in axes)) for grid in grids)
    for *values, phase in dict.fromkeys(itertools.chain.from_iterable(products)):
        yield dict(zip(workload.axes, values)), phase


def _checked_axis(config: Config, workload: Workload, name: str, values: Any) -> tuple[str, Any]:
    key, axes = f"workloads.{workload.name}.{name}", [*workload.axes, "phase"]
    hint = f"Its axes are {', '.join(axes)}."
    axis = config.choose(key, name, axes, f"an axis of {workload.name}", hint)
    if values is None or values == []:
        raise config.error(f"{key} is empty. List a value, or leave the axis out for its default.")
    return axis, [_checked_value(config, workload, key, axis, one) for one in as_list(values)]


def _checked_value(config: Config, workload: Workload, key: str, axis: str, value: Any) -> Any:
    if axis in workload.choices:
        choices = workload.choices[axis]
        hint = f"Choose from {', '.join(choices)}."
        return config.choose(f'{key}: "{value}"', value, choices, "a known value", hint)
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", value):
        value = float(value)  # quoted, or 1e3, which Snakemake's YAML 1.1 reads as text
    defaults = [one for grid in workload.grids for one in grid[axis]]
    if all(isinstance(one, bool) for one in defaults):
        if isinstance(value, bool):
            return value
        raise config.error(f"{key} holds {value!r}, but must be true or false.")
    is_number = type(value) in (int, float) and abs(value) < math.inf
    if any(isinstance(one, float) for one in defaults):
        if is_number:
            return float(value)
        raise config.error(f"{key} holds {value!r}, but must be a number.")
    least = workload.minimum.get(axis, min(1, *defaults))
    if is_number and value == int(value) and least <= value <= LARGEST_SIZE:
        return int(value)
    raise config.error(f"{key} holds {value!r}, but must be a whole number from {least} to 2^40.")
