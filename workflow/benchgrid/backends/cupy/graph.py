"""CuPy, with each call replayed as a CUDA graph."""

from __future__ import annotations

import functools
from typing import Any, Callable

import cupy

from benchgrid.backends.cupy import Cupy
from benchgrid.backends.replaying import Replaying
from benchgrid.model.cells import Target


class CupyGraph(Replaying, Cupy):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        # Each launch writes to a graph's temporary arrays, so nothing else may get their memory.
        self._pools: list[Any] = []

    def record(self, call: Callable[[], Any]) -> tuple[Callable[[], Any], Any]:
        stream, pool = cupy.cuda.Stream(non_blocking=True), cupy.cuda.MemoryPool()
        self._pools.append(pool)
        self.wait(None)
        with stream, cupy.cuda.using_allocator(pool.malloc):
            call()  # compiles the kernels, and fills the pool
            stream.synchronize()
            with self.recording():
                stream.begin_capture()
                try:
                    result = call()
                finally:
                    graph = stream.end_capture()
        return functools.partial(graph.launch, cupy.cuda.Stream.null), result
