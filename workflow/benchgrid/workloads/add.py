from __future__ import annotations

from numpy.random import RandomState

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload


@workload(grid={"count": [4], "n": [32, 256, 1024]}, phases=["forward", "backward"])
class Add:
    """Sum of several square arrays: memory bandwidth, and in reverse the cost of autodiff."""

    def inputs(self, rng: RandomState, count: int, n: int) -> Array:
        return rng.uniform(-0.5, 0.5, (count, n, n))

    def run(self, xp: Namespace, *arrays: Array) -> Array:
        return xp.add_n(arrays)

    def flops(self, count: int, n: int, phase: str) -> int | None:
        return (count - 1) * n**2 if phase == "forward" else None

    def elements(self, count: int, n: int) -> int:
        return (count + 1) * n**2
