"""A colour and a shape for each entrant. A framework's plain version has the same on every page."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import pandas as pd

from benchgrid.results.entrants import CALLABLES

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart, and black.
_COLOURS = {
    "numpy": "#332288",
    "numba": "#44AA99",
    "tensorflow": "#999933",
    "chainer": "#882255",
    "mxnet": "#88CCEE",
    "minpy": "#DDCC77",
    "pytorch": "#CC6677",
    "jax": "#117733",
    "cupy": "#AA4499",
    "cudamat": "#000000",
}
_FURTHER = ["#EE7733", "#0077BB", "#777777", "#CC3311", "#663300", "#EE3377", "#9977EE", "#66BB22"]
_SHAPES = 5


class Look(NamedTuple):
    colour: str
    # Circle, square, triangle, diamond, or triangle on its point.
    shape: int
    dashed: bool
    hollow: bool


def looks(rows: pd.DataFrame) -> dict[str, Look]:
    """By contender. Further implementations are dashed, and a GPU's marks are hollow."""
    rows = rows.sort_values("status", key=lambda status: status != "ok", kind="stable")
    rows = rows.drop_duplicates("contender")
    further = rows["implementation"].where(rows["contender"] != rows["framework"], "")
    keys = list(zip(rows["environment"], further))
    colours = {key: _COLOURS[key[0]] for key in keys if key[0] in _COLOURS and not key[1]}
    spare = itertools.cycle(_FURTHER + [c for c in _COLOURS.values() if c not in colours.values()])
    shapes = {key: place % _SHAPES for place, key in enumerate(dict.fromkeys(keys))}
    colours |= {key: next(spare) for key in shapes if key not in colours}
    return {
        name: Look(
            colours[key], shapes[key], bool(key[1]) and backend != CALLABLES, device != "cpu"
        )
        for name, key, device, backend in zip(
            rows["contender"], keys, rows["device"], rows["backend"]
        )
    }
