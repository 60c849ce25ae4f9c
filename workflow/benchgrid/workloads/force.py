from __future__ import annotations

from typing import ClassVar, Sequence

import numpy as np

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload

# Rounding errors grow along the trajectory; past this step only its statistics are comparable.
COMPARABLE_STEPS = 1000
TRACKING_ERROR = "mean |z - f|"


def target_signal(steps: int) -> np.ndarray:
    theta = np.pi * np.arange(steps) / 600
    waves = np.sin(theta) + np.sin(2 * theta) / 2 + np.sin(3 * theta) / 6 + np.sin(4 * theta) / 3
    return np.asarray(1.3 / 1.5 * waves)


def advance(xp: Namespace, x: Array, r: Array, z: Array, w: Array, consts: Array) -> Array:
    m, u = consts
    x = 0.9 * x + 0.1 * (xp.matmul(m, r) + u * z)
    r = xp.tanh(x)
    return x, r, xp.matmul(w, r)


def advance_twice_and_learn(xp: Namespace, carry: Array, f: Array, consts: Array) -> Array:
    """An even step and an odd one, so that the loop needs no branch."""
    x, r, z, w, p = carry
    x, r, z_even = advance(xp, x, r, z, w, consts)
    x, r, z = advance(xp, x, r, z_even, w, consts)
    k = xp.matmul(p, r)
    ck = k / (1 + xp.matmul(r, k))
    return (x, r, z, w - (z - f) * ck, p - xp.outer(ck, k)), xp.stack((z_even, z))


@workload(grid={"units": [32, 100, 320], "steps": [100]}, tolerance=1e-3, minimum={"steps": 2})
class Force:
    """FORCE learning: a chaotic network learns a signal by recursive least squares."""

    fixed_tolerances: ClassVar = {TRACKING_ERROR: 0.25}

    def inputs(self, rng: np.random.RandomState, units: int, steps: int) -> list[Array]:
        m = rng.normal(0, 1.5 / np.sqrt(0.1 * units), (units, units))
        m *= rng.uniform(size=m.shape) < 0.1
        u = rng.uniform(-1, 1, units)
        x, z = rng.normal(0, 0.5, units), rng.normal(0, 0.5)
        return [m, u, x, z, np.eye(units), target_signal(steps)[1::2].copy()]

    def run(
        self,
        xp: Namespace,
        m: Array,
        u: Array,
        x: Array,
        z: Array,
        p: Array,
        f_odd: Array,
        *,
        steps: int,
    ) -> tuple[Array, Array]:
        start = (x, xp.tanh(x), z, xp.zeros_like(x), p)
        (x, r, z, w, _), pairs = xp.scan(advance_twice_and_learn, start, f_odd, (m, u))
        zs = xp.reshape(pairs, (-1,))
        if steps % 2:
            zs = xp.concat((zs, xp.reshape(advance(xp, x, r, z, w, (m, u))[2], (1,))))
        return zs, w

    def compared(self, outputs: Sequence[np.ndarray], steps: int) -> dict[str, Array]:
        z, w = outputs
        if steps <= COMPARABLE_STEPS:
            return {"z": z, "w": w}
        tracking_error = np.abs(z - target_signal(steps)).mean()
        return {"z": z[:COMPARABLE_STEPS], TRACKING_ERROR: tracking_error}

    def flops(self, units: int, steps: int) -> int:
        return 2 * units**2 * (steps + 2 * (steps // 2))

    def elements(self, units: int, steps: int) -> int:
        return 2 * units**2 + 3 * units + steps
