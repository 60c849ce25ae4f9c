"""What GPU frameworks without array expressions share: each workload is a port of its own."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Sequence

import numpy as np

from benchgrid.backends.base import Backend, Call
from benchgrid.model.cells import Case, Target
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array, Namespace


class Preallocating(Backend):
    """Runs only its `natives`, which allocate all that they need before the first call.

    These frameworks have no memory pool, so their users keep allocation out of their loops.
    """

    mode = "native"
    uses_default_stream = True
    # Why a workload that is not among the natives cannot run.
    limitation: str

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp = Namespace()
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def counted(self, array: Array) -> Array:
        """Count a new device array, by its `nbytes`, for as long as it lives."""
        self._alive[id(array)] = array
        return array

    def device_peak_bytes(self) -> int | None:
        return sum(array.nbytes for array in self._alive.values())

    def prepare(
        self, case: Case, function: Callable[..., Any], inputs: Sequence[np.ndarray]
    ) -> Call:
        if (case.workload, case.phase) not in self.natives:
            raise Unsupported(self.limitation)
        call = super().prepare(case, function, inputs)
        self.wait(None)
        return call

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        raise Unsupported(self.limitation)
