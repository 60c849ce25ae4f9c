from __future__ import annotations

import math
from typing import Any, Callable

import numba
import numpy as np

rng = np.random.RandomState(0)


def activation(environment: str) -> Callable[[], Any]:
    x = rng.standard_normal((8, 8)).astype(np.float32)
    f = np.float32
    terms = np.array([1 / math.factorial(k) for k in range(7, 0, -1)], f)

    # By a series for exp, as benchgrid has it: np.tanh calls libm for each entry, 3x as slowly.
    @numba.njit(error_model="numpy", fastmath={"contract", "nnan", "nsz"})
    def tanh(x: np.ndarray) -> np.ndarray:
        flat, out = x.ravel(), np.empty(x.size, f)
        for i in range(flat.size):
            z = f(2) * max(min(flat[i], f(20)), f(-20))
            n = np.floor(z * f(1.442695) + f(0.5))
            r, series = z - n * f(0.693359375) + n * f(2.12194440e-4), f(0)
            for k in range(7):
                series = series * r + terms[k]
            scale = np.int32((np.int32(n) + 127) << 23).view(f)
            expm1 = scale * series * r + (scale - f(1))
            out[i] = expm1 / (expm1 + f(2))
        return out.reshape(x.shape)

    return lambda: tanh(x)


def matmul(environment: str) -> Callable[[], Any]:
    a, b = (rng.uniform(-0.5, 0.5, (1024, 1024)).astype(np.float32) for _ in range(2))
    product = numba.njit(lambda a, b: a @ b)
    return lambda: product(a, b)


def garch(environment: str) -> Callable[[], Any]:
    returns = rng.normal(0, 0.01, 251).astype(np.float32)
    parameters = np.array([1e-5, 0.09, 0.89], np.float32)

    @numba.njit(error_model="numpy")
    def likelihood(y: np.ndarray, parameters: np.ndarray) -> Any:
        omega, alpha, beta = parameters
        squares = y * y
        variance, total = np.float32(squares.mean()), np.float32(0)
        for square in squares:
            total += math.log(variance) + square / variance
            variance = omega + alpha * square + beta * variance
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + total)

    return lambda: likelihood(returns, parameters)
