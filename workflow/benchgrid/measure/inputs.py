"""Inputs that are slow to make are made once, with the reference, and read by every worker."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

import numpy as np

from benchgrid.files import atomically


def save_inputs(path: Path, inputs: Mapping[str, np.ndarray]) -> None:
    # Not .npz, whose checksum takes longer than the reading.
    with atomically(path) as partial, partial.open("wb") as file:
        for array in [np.array(list(inputs)), *inputs.values()]:
            np.save(file, array, allow_pickle=False)


def load_inputs(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        return {str(name): np.load(file) for name in np.load(file)}
