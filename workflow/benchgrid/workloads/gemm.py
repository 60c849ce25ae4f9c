from __future__ import annotations

from numpy.random import RandomState

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload


@workload(
    grid=[
        {"m": 60, "k": 100, "n": 60},
        {"m": 300, "k": 500, "n": 300},
        {"m": 600, "k": 1500, "n": 300},
    ]
)
class Gemm:
    """Product of an m x k and a k x n matrix."""

    def inputs(self, rng: RandomState, m: int, k: int, n: int) -> list[Array]:
        return [rng.uniform(-0.5, 0.5, shape) for shape in [(m, k), (k, n)]]

    def run(self, xp: Namespace, a: Array, b: Array) -> Array:
        return xp.matmul(a, b)

    def flops(self, m: int, k: int, n: int) -> int:
        return 2 * m * k * n

    def elements(self, m: int, k: int, n: int) -> int:
        return m * k + k * n + m * n
