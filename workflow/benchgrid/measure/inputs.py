"""Inputs that are slow to make are made once, with the reference, and mapped by every worker."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

import numpy as np

from benchgrid.files import atomically, read_json, write_json


def save_inputs(index: Path, inputs: Mapping[str, np.ndarray]) -> None:
    """A file for each array, and last the list of their names."""
    for number, array in enumerate(inputs.values()):
        with atomically(_file(index, number)) as partial, partial.open("wb") as file:
            np.save(file, array, allow_pickle=False)
    write_json(index, list(inputs))


def load_inputs(index: Path) -> dict[str, np.ndarray]:
    """Mapped, so that the harness's own copy is no part of a cell's peak memory."""
    return {
        name: np.asarray(np.load(_file(index, number), mmap_mode="c"))
        for number, name in enumerate(read_json(index))
    }


def _file(index: Path, number: int) -> Path:
    return index.with_name(f"{index.stem}.{number}.npy")
