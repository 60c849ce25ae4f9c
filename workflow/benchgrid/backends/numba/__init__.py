"""Numba: compiled loops on the CPU, and `cuda.jit` kernels on the GPU."""

from __future__ import annotations

from benchgrid.backends.base import Backend
from benchgrid.model.cells import Target


def for_target(target: Target) -> Backend:
    """The two targets share no code, and each is slow to import."""
    if target.device == "gpu":
        from benchgrid.backends.numba.gpu import NumbaCuda

        return NumbaCuda(target)
    from benchgrid.backends.numba.cpu import Numba

    return Numba(target)
