from __future__ import annotations

import numpy as np

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload

INPUTS = OUTPUTS = 2


def advance(xp: Namespace, a: Array, u: Array, consts: Array) -> tuple[Array, Array]:
    w, v, b, r = consts
    a = 0.5 * a + 0.5 * xp.tanh(xp.matmul(w, a) + xp.matmul(v, u) + b)
    return a, xp.matmul(r, a)


@workload(grid={"units": [48, 160, 512], "steps": [100]})
class EchoState:
    """A leaky reservoir driven by a signal: a sequential loop of matrix-vector products."""

    def inputs(self, rng: np.random.RandomState, units: int, steps: int) -> list[Array]:
        w = rng.standard_normal((units, units))
        w.flat[rng.permutation(w.size)[: w.size // 2]] = 0
        w /= np.abs(np.linalg.eigvals(w)).max() or 1
        v = rng.normal(0, 0.1, (units, INPUTS))
        b = rng.normal(0, 0.5, units)
        r = rng.standard_normal((OUTPUTS, units))
        return [w, v, b, r, rng.standard_normal((steps, INPUTS))]

    def run(self, xp: Namespace, w: Array, v: Array, b: Array, r: Array, u: Array) -> Array:
        return xp.scan(advance, xp.zeros_like(b), u, (w, v, b, r))[1]

    def flops(self, units: int, steps: int) -> int:
        return 2 * steps * units * (units + INPUTS + OUTPUTS)

    def elements(self, units: int, steps: int) -> int:
        return units * (units + 1) + (units + steps) * (INPUTS + OUTPUTS)
