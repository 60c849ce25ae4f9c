from __future__ import annotations

import math
from typing import Any, Callable

import numba
import numpy as np

rng = np.random.RandomState(0)


def activation(environment: str) -> Callable[[], Any]:
    x = rng.standard_normal((8, 8)).astype(np.float32)
    tanh = numba.njit(lambda x: np.tanh(x))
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
