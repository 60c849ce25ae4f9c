from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

rng = np.random.RandomState(0)


def activation(environment: str) -> Callable[[], Any]:
    x = rng.standard_normal((8, 8)).astype(np.float32)
    return lambda: np.tanh(x)


def matmul(environment: str) -> Callable[[], Any]:
    a, b = (rng.uniform(-0.5, 0.5, (1024, 1024)).astype(np.float32) for _ in range(2))
    return lambda: a @ b


def garch(environment: str) -> Callable[[], Any]:
    returns = rng.normal(0, 0.01, 251).astype(np.float32)
    parameters = tuple(np.array([1e-5, 0.09, 0.89], np.float32))

    def likelihood(y: np.ndarray, omega: Any, alpha: Any, beta: Any) -> Any:
        squares = y * y
        variance, variances = squares.mean(), []
        for square in squares:
            variances.append(variance)
            variance = omega + alpha * square + beta * variance
        h = np.array(variances)
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + np.sum(np.log(h) + squares / h))

    return lambda: likelihood(returns, *parameters)
