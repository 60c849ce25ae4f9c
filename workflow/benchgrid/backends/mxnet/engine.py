"""MXNet's engine and devices, on which MinPy runs too."""

from __future__ import annotations

import ctypes
from typing import Any

import mxnet as mx
import numpy as np

from benchgrid.backends.base import Backend
from benchgrid.backends.mxnet.spinning import SpareTeam
from benchgrid.model.cells import Target
from benchgrid.model.errors import Unavailable


class OnMxnet(Backend):
    # In a forked child MXNet turns OpenMP off.
    survives_fork = False
    has_complex = False

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.context = mx.gpu() if target.device == "gpu" else mx.cpu()
        self.spare_team = SpareTeam()

    def start(self) -> None:
        # Without NumPy's shapes there are no 0-d arrays, and a scalar looks like a vector.
        mx.set_np_shape(True)
        if self.target.device == "gpu":
            _check_gpu(self.context)

    def facts(self) -> dict[str, Any]:
        library = mx.base._LIB
        facts: dict[str, Any] = {"threads": _ask(library, "omp_get_max_threads") or 1}
        if self.target.device == "gpu":
            cuda = ctypes.c_int()
            _ask(library, "cudaRuntimeGetVersion", ctypes.byref(cuda))
            cudnn = _ask(library, "cudnnGetVersion")
            facts["tf32"] = self.target.dtype == "tf32"
            facts["cuda"] = str(cuda.value) if cuda.value else None
            facts["cudnn"] = str(cudnn) if cudnn else None
        return facts


def overlap(a: Any, b: Any) -> bool:
    """Whether one NDArray starts within another."""
    first, second = ctypes.c_void_p(), ctypes.c_void_p()
    for array, address in ((a, first), (b, second)):
        mx.base.check_call(mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(address)))
    return 0 <= (first.value or 0) - (second.value or 0) < b.size * np.dtype(b.dtype).itemsize


def _ask(library: ctypes.CDLL, function: str, *arguments: Any) -> int | None:
    """Call a function of a library that MXNet links to, if this build links to it."""
    return getattr(library, function)(*arguments) if hasattr(library, function) else None


def _check_gpu(context: Any) -> None:
    if not mx.runtime.Features().is_enabled("CUDA"):
        raise Unavailable("this build of MXNet has no CUDA")
    try:
        if not mx.context.num_gpus():
            raise Unavailable("MXNet finds no GPU")
        ones = mx.nd.ones((2, 2), context)
        mx.nd.dot(ones + ones, ones).asnumpy()
    except mx.MXNetError as error:
        cause = str(error).strip().splitlines()[-1]
        if "no kernel image" in str(error) or "invalid device function" in str(error):
            cause = f"MXNet {mx.__version__} is too old for it ({cause})"
        raise Unavailable(f"MXNet cannot use this GPU: {cause}") from error
