"""Host memory, as Linux accounts for it. Where there is no /proc, nothing is known."""

from __future__ import annotations

import contextlib
import ctypes
from pathlib import Path
from typing import Iterator

import numpy as np

from benchgrid.worker.system import kernel_table


def settle_allocator() -> None:
    """Put glibc's malloc in the state that any long-running numerical program reaches.

    It maps and unmaps large blocks afresh, at a page fault for every 4 KiB, until a block that
    large has been freed once, up to 32 MiB. Times would otherwise depend on what the harness
    happened to free beforehand.
    """
    np.empty(2**25 - 2**16, np.uint8)


def resident_bytes() -> int:
    return kernel_table("/proc/self/status").get("RssAnon", 0)


def _return_freed_memory() -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim:
        trim(0)


class PeakMemory:
    """The most that this process holds in the watched windows, beyond what it holds now.

    Mapped files are left out: they are the framework's code, which all its cells share.
    """

    def __init__(self) -> None:
        _return_freed_memory()
        self._baseline = kernel_table("/proc/self/status").get("RssAnon")
        self.bytes: int | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        _return_freed_memory()
        try:
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        except OSError:
            self._baseline = None
        yield
        if self._baseline is not None:
            status = kernel_table("/proc/self/status")
            peak = status["VmHWM"] - status["RssFile"] - status["RssShmem"] - self._baseline
            self.bytes = max(self.bytes or 0, peak)
