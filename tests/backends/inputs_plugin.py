"""Inputs and results that are not plain C-ordered floats."""

import numpy as np

from benchgrid import workload

LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "gaps": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1],
}


@workload(grid={"layout": LAYOUTS})
class LaidOut:
    def inputs(self, rng, layout):
        return layout(rng.standard_normal((6, 5)))

    def run(self, xp, x):
        return xp.sum(x, axis=1)


@workload(grid={})
class Complex:
    def inputs(self, rng):
        return rng.standard_normal(64) + 1j * rng.standard_normal(64)

    def run(self, xp, z):
        return z * z


@workload(grid={})
class Spectrum(Complex):
    def run(self, xp, z):
        return xp.fft.fft(z)


@workload(grid={})
class Infinite:
    def inputs(self, rng):
        return rng.standard_normal((8, 100))

    def run(self, xp, x):
        return xp.log(xp.maximum(x, xp.zeros_like(x)))


@workload(grid={})
class NearZero(Infinite):
    def run(self, xp, x):
        return xp.mean(x - xp.mean(x, axis=1, keepdims=True), axis=1)


@workload(grid={})
class Transposed(Infinite):
    def run(self, xp, x):
        return xp.matrix_transpose(x)


@workload(grid={})
class Sliced(Infinite):
    def run(self, xp, x):
        return x[2:4]


@workload(grid={})
class InPlace(Infinite):
    def run(self, xp, x):
        x += x
        return x


@workload(grid={}, changes_inputs=True)
class SaysInPlace(InPlace):
    pass


@workload(grid={})
class LargeIntegers:
    def inputs(self, rng):
        return rng.randint(2**40, 2**41, 9)

    def run(self, xp, x):
        return x + x
