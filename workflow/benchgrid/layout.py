"""Copies in C order."""

from __future__ import annotations

from typing import Any

import numpy as np

_TILE, _PADDING = 384, 16


def c_ordered_copy(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """NumPy misses the cache at every entry of a transposed matrix. Tiles avoid that."""
    if array.ndim != 2 or array.flags.c_contiguous or array.size <= _TILE**2:
        return np.array(array, dtype, order="C")
    copy = np.empty(array.shape, dtype or array.dtype)
    # Columns that lie a power of two apart would evict each other, so they are first moved here.
    staging = np.empty((_TILE, _TILE + _PADDING), array.dtype).T
    for row in range(0, copy.shape[0], _TILE):
        for column in range(0, copy.shape[1], _TILE):
            tile = slice(row, row + _TILE), slice(column, column + _TILE)
            rows, columns = copy[tile].shape
            staging[:rows, :columns] = array[tile]
            copy[tile] = staging[:rows, :columns]
    return copy
