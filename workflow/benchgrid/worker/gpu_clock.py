"""A GPU's own clock, by CUDA events, and the emptying of its cache."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import time
from statistics import median
from typing import Any, Callable

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.cuda_driver import DriverError, ask, status_of

_L2_BYTES_ATTRIBUTE, _NOT_READY = 38, 600
_DEFAULT_STREAM = None
_MOST_CALLS, _MOST_S, _SPARE_HOLD_S = 7, 0.5, 0.0005


class GpuClock:
    """In the primary context of the one GPU that a worker sees, which every framework shares."""

    def __init__(self) -> None:
        self._device, context = ctypes.c_int(), ctypes.c_void_p()
        self._start, self._stop = ctypes.c_void_p(), ctypes.c_void_p()
        ask("cuInit", 0)
        ask("cuDeviceGet", ctypes.byref(self._device), 0)
        ask("cuDevicePrimaryCtxRetain", ctypes.byref(context), self._device)
        ask("cuCtxSetCurrent", context)
        for event in (self._start, self._stop):
            ask("cuEventCreate", ctypes.byref(event), 0)
        self._filler, self._filler_bytes = ctypes.c_uint64(), ctypes.c_size_t()

    def around(self, work: Callable[[], Any]) -> float:
        """From one idle moment to the next, so it serves a framework with streams of its own."""
        ask("cuCtxSynchronize")
        ask("cuEventRecord", self._start, _DEFAULT_STREAM)
        ask("cuEventSynchronize", self._start)
        work()
        ask("cuCtxSynchronize")
        ask("cuEventRecord", self._stop, _DEFAULT_STREAM)
        return self._elapsed_s()

    def queued(self, launch: Callable[[], Any], hold_s: float) -> float | None:
        """Holds the default stream until all is launched, so that the GPU never waits for the host.

        None if the hold ended first, as when the call itself waits. The hold is a sleep, which
        the driver runs without Python's lock, so such a call cannot deadlock.
        """
        microseconds = ctypes.c_void_p(int(hold_s * 1e6))
        ask("cuLaunchHostFunc", _DEFAULT_STREAM, ctypes.CDLL(None).usleep, microseconds)
        ask("cuEventRecord", self._start, _DEFAULT_STREAM)
        launch()
        ask("cuEventRecord", self._stop, _DEFAULT_STREAM)
        was_held = status_of("cuEventQuery", self._start) == _NOT_READY
        seconds = self._elapsed_s()
        return seconds if was_held else None

    def empty_cache(self) -> None:
        if not self._filler:
            size = ctypes.c_int()
            ask("cuDeviceGetAttribute", ctypes.byref(size), _L2_BYTES_ATTRIBUTE, self._device)
            self._filler_bytes.value = 2 * size.value  # it does not evict strictly by age
            ask("cuMemAlloc_v2", ctypes.byref(self._filler), self._filler_bytes)
        ask("cuMemsetD8_v2", self._filler, ctypes.c_ubyte(0), self._filler_bytes)
        ask("cuCtxSynchronize")

    def _elapsed_s(self) -> float:
        milliseconds = ctypes.c_float()
        ask("cuEventSynchronize", self._stop)
        ask("cuEventElapsedTime", ctypes.byref(milliseconds), self._start, self._stop)
        return milliseconds.value / 1000


gpu_clock = functools.lru_cache(maxsize=None)(GpuClock)


def with_cold_cache(call: Call) -> Call:
    def setup() -> None:
        if call.setup:
            call.setup()
        gpu_clock().empty_cache()

    return dataclasses.replace(call, setup=setup)


def device_seconds(backend: Backend, call: Call) -> float | None:
    """What the call takes on the GPU itself, where that can be had."""
    launch = getattr(call.run, "launch", None)
    if not (launch and backend.uses_default_stream and backend.target.device == "gpu"):
        return None
    setup, times = call.setup or (lambda: None), []
    try:
        clock = gpu_clock()
        setup()
        start = time.perf_counter()
        result = launch()
        hold_s = 2 * (time.perf_counter() - start) + _SPARE_HOLD_S
        backend.wait(result)
        del result
        for _ in range(_MOST_CALLS if hold_s < _MOST_S else 0):
            setup()
            times.append(clock.queued(launch, hold_s))
            if time.perf_counter() - start > _MOST_S:
                break
    except DriverError:
        return None
    held = [seconds for seconds in times if seconds is not None]
    return median(held) if held else None
