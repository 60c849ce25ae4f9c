"""The CPU's peak arithmetic rate and memory bandwidth: the roof of the report's roofline."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import numpy as np

from benchgrid.worker.serving import Service
from benchgrid.worker.system import OtherWork, usable_cpus

# Together, the three arrays of a sum must be far larger than the last cache.
_ARRAY_BYTES_PER_THREAD, _MOST_ARRAY_BYTES = 2**25, 2**29


class PeaksService(Service):
    def measure(self, dtype: str, threads: int) -> dict[str, Any]:
        others = OtherWork(usable_cpus())
        # Large enough to keep every thread busy, and no larger, since a small run waits for it.
        side = 1024 if threads <= 2 else 1536 if threads <= 8 else 3072
        matrix, product = np.ones((2, side, side), dtype)
        flops_per_s = 2 * side**3 / _fastest(lambda: np.matmul(matrix, matrix, out=product))

        size = min(_ARRAY_BYTES_PER_THREAD * max(threads, 2), _MOST_ARRAY_BYTES)
        with ThreadPoolExecutor(threads) as pool:  # NumPy's add is serial, but releases the GIL
            shape = (3, size // threads // np.dtype(dtype).itemsize)
            shares = list(pool.map(lambda _: np.ones(shape, dtype), range(threads)))
            seconds = _fastest(
                lambda: list(pool.map(lambda s: np.add(s[0], s[1], out=s[2]), shares))
            )
        return {
            "flops_per_s": flops_per_s,
            "bytes_per_s": sum(share.nbytes for share in shares) / seconds,
            "disturbed": bool(others.cores()),
        }


def _fastest(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
