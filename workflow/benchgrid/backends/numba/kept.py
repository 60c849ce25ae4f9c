"""Compiled code on disk, for a cell's later rounds."""

from __future__ import annotations

import warnings
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.errors import NumbaWarning


class _OfOneCell(FunctionCache):
    """Numba's own key hashes a closure's pickle, which differs from one process to the next."""

    is_parallel = False

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple(), self.is_parallel


_folders: list[str] = []


def keep_in(folder: str) -> None:
    """Only one cell may use the folder, so a function there always has the same closure."""
    _folders.append(folder)
    warnings.filterwarnings("ignore", "Cannot cache compiled function", NumbaWarning)


def kept(dispatcher: Any) -> Any:
    if _folders:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _folders[-1]
        try:
            dispatcher._cache = _OfOneCell(dispatcher.py_func)
            dispatcher._cache.is_parallel = bool(dispatcher.targetoptions.get("parallel"))
        except RuntimeError:
            pass  # a function that has no file
        finally:
            numba.config.CACHE_DIR = usual
    return dispatcher
