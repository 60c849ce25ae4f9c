from __future__ import annotations

from numpy.random import RandomState

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload


@workload(grid={"n": [64, 256, 1024]})
class Matmul:
    """Product of two square matrices: the peak arithmetic rate of a device."""

    def inputs(self, rng: RandomState, n: int) -> Array:
        return rng.uniform(-0.5, 0.5, (2, n, n))

    def run(self, xp: Namespace, a: Array, b: Array) -> Array:
        return xp.matmul(a, b)

    def flops(self, n: int) -> int:
        return 2 * n**3

    def elements(self, n: int) -> int:
        return 3 * n**2
