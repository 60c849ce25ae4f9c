from __future__ import annotations

import numpy as np

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload

RATE = 0.01


def loss_of_logits(xp: Namespace, z: Array, y: Array) -> Array:
    return xp.sum(xp.softplus(z) - y * z)


def loss(xp: Namespace, w: Array, x: Array, y: Array) -> Array:
    return loss_of_logits(xp, xp.matmul(x, w), y)


@workload(
    grid={"batch": [16, 256, 2048], "features": [500], "classes": [250]},
    phases=["forward", "train_step"],
)
class LogisticRegression:
    """The loss of independent sigmoid classifiers, and one step of gradient descent on it."""

    def inputs(
        self, rng: np.random.RandomState, batch: int, features: int, classes: int
    ) -> list[Array]:
        x = rng.uniform(-0.5, 0.5, (batch, features))
        w = rng.uniform(-0.5, 0.5, (features, classes))
        y = np.zeros((batch, classes))
        y[np.arange(batch), rng.randint(classes, size=batch)] = 1
        return [w, x, y]

    def run(self, xp: Namespace, w: Array, x: Array, y: Array) -> Array:
        return loss(xp, w, x, y)

    def train_step(self, xp: Namespace, w: Array, x: Array, y: Array) -> tuple[Array, Array]:
        if xp.has_autodiff:
            value, gradient = xp.value_and_grad(loss, w, (x, y))
        else:
            z = xp.matmul(x, w)
            value = loss_of_logits(xp, z, y)
            gradient = xp.matmul(xp.matrix_transpose(x), xp.sigmoid(z) - y)
        return value, w - RATE * gradient

    def flops(self, batch: int, features: int, classes: int, phase: str) -> int:
        return (2 if phase == "forward" else 4) * batch * features * classes

    def elements(self, batch: int, features: int, classes: int, phase: str) -> int:
        return batch * (features + classes) + (1 if phase == "forward" else 2) * features * classes
