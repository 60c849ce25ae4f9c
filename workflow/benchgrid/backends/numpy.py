"""NumPy, on whichever BLAS its environment links."""

from __future__ import annotations

import functools
from typing import Any, Callable, ClassVar, Sequence

import numpy as np

from benchgrid.backends.base import Backend, Call
from benchgrid.model.cells import Case, Target
from benchgrid.model.errors import Unavailable
from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.garch import LOG_TWO_PI


class NumpyNamespace(Namespace):
    def add_n(self, arrays: Sequence[Array]) -> Array:
        if len(arrays) == 1:
            return arrays[0]
        total = arrays[0] + arrays[1]
        for array in arrays[2:]:
            total += array
        return total

    def scan(
        self, step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]
    ) -> tuple[Any, Array]:
        ys = []
        for x in xs:
            carry, y = step(self, carry, x, consts)
            ys.append(y)
        # np.stack would wrap each scalar in an array of its own first.
        return carry, np.array(ys)


def _garch(backend: Numpy, case: Case, inputs: Sequence[np.ndarray]) -> Call:
    """A plain loop: a step is so short that calling a function for it would add a fifth."""

    def likelihood(y: Array, omega: Array, alpha: Array, beta: Array) -> Array:
        squares = y * y
        variance, variances = squares.mean(), []
        for square in squares:
            variances.append(variance)
            variance = omega + alpha * square + beta * variance
        h = np.array(variances)
        total = (len(y) - 1) * LOG_TWO_PI + np.sum(np.log(h) + squares / h)
        return y.dtype.type(-0.5 * total)  # NumPy 1 widens a scalar that meets a Python float

    return Call(functools.partial(likelihood, *map(backend.put, inputs)), "native+eager")


class Numpy(Backend):
    dtypes = ("float32", "float64", "float16")
    natives: ClassVar = {("garch", "forward"): _garch}

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp = NumpyNamespace(np)

    def version(self) -> str:
        return np.__version__

    def put(self, array: np.ndarray) -> Array:
        # Arithmetic on a scalar is many times faster than on a 0-d array.
        copy = self.cast(array)
        return copy if copy.ndim else copy[()]


class NumpyMkl(Numpy):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        import threadpoolctl

        if all(pool["internal_api"] != "mkl" for pool in threadpoolctl.threadpool_info()):
            raise Unavailable("this environment's NumPy is not linked to MKL")
