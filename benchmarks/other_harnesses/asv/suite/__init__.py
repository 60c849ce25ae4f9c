from __future__ import annotations

import json
import os

import numpy as np

SIZES = json.loads(os.environ["SIZES"])


class Matmul:
    params = SIZES

    def setup(self, n: int) -> None:
        self.a, self.b = np.random.RandomState(0).uniform(-0.5, 0.5, (2, n, n)).astype(np.float32)

    def time_matmul(self, n: int) -> None:
        self.a @ self.b


class Activation:
    params = SIZES

    def setup(self, units: int) -> None:
        self.x = np.random.RandomState(0).standard_normal((units, 128)).astype(np.float32)

    def time_activation(self, units: int) -> None:
        np.tanh(self.x)
