"""Inputs that are slow to make are made once, with the reference, and mapped by every worker."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Mapping

import numpy as np

from benchgrid.files import atomically, read_json, write_json

_ALIGNMENT = 64


def save_inputs(index: Path, inputs: Mapping[str, np.ndarray], room_bytes: int) -> None:
    """One file of all the arrays, and last its index, if the folder has room for them."""
    taken = sum(file.stat().st_size for file in index.parent.glob("*.arrays"))
    if taken + sum(array.nbytes for array in inputs.values()) > room_bytes:
        return
    places = {}
    # Others are saving theirs meanwhile, and may fill the disk. Each worker then makes them anew.
    with contextlib.suppress(OSError):
        with atomically(index.with_suffix(".arrays")) as partial, partial.open("wb") as file:
            for name, array in inputs.items():
                file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
                places[name] = (array.shape, array.dtype.str, file.tell())
                file.write(np.ravel(array).view(np.uint8).data)
        write_json(index, places)


def load_inputs(index: Path) -> dict[str, np.ndarray]:
    """Mapped, so that the harness's own copy is no part of a cell's peak memory."""
    mapped = np.memmap(index.with_suffix(".arrays"), mode="c")
    return {
        name: np.ndarray(shape, dtype, mapped, offset)
        for name, (shape, dtype, offset) in read_json(index).items()
    }
