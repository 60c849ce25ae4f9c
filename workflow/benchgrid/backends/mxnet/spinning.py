"""Whether MXNet's idle OpenMP threads spin or sleep, which can change a time by 15 times.

Spinning, they are ready for the next operator, but keep the cores from OpenBLAS, which MXNet uses
for products. GNU OpenMP lets them spin only while it has no more threads than CPUs. So a second,
idle team makes them sleep, for as long as the thread that started it lives.
"""

from __future__ import annotations

import ctypes
import threading

import mxnet as mx


class SpareTeam:
    def __init__(self) -> None:
        self._owner: threading.Thread | None = None
        self._dismissed = threading.Event()

    def hold(self) -> None:
        if self._owner is None and hasattr(mx.base._LIB, "GOMP_parallel"):
            started = threading.Event()
            self._dismissed.clear()
            self._owner = threading.Thread(target=self._own, args=[started], daemon=True)
            self._owner.start()
            started.wait()

    def dismiss(self) -> None:
        if self._owner is not None:
            self._dismissed.set()
            self._owner.join()
            self._owner = None

    def _own(self, started: threading.Event) -> None:
        nothing = ctypes.CDLL(None).getpid
        mx.base._LIB.GOMP_parallel(nothing, None, 0, 0)
        started.set()
        self._dismissed.wait()
