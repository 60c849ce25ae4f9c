"""A way around a fault in iDeep's batch norm."""

from __future__ import annotations

import ctypes
import types
from typing import Any

from chainer.backends import intel64

_CHANNELS_IN_A_BLOCK = 16


def limit_batch_norm_threads(threads: int) -> None:
    """Its gradient is wrong when several threads share a block of channels in a large image."""
    ideep = intel64.ideep
    kernels = ideep.batchNormalization
    set_threads = ctypes.CDLL(ideep._ideep4py.__file__).omp_set_num_threads

    def backward(x: Any, *others: Any) -> Any:
        set_threads(max(1, min(threads, x.shape[1] // _CHANNELS_IN_A_BLOCK)))
        try:
            return kernels.Backward(x, *others)
        finally:
            set_threads(threads)

    ideep.batchNormalization = types.SimpleNamespace(Forward=kernels.Forward, Backward=backward)
