from __future__ import annotations

from numpy.random import RandomState

from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload

FUNCTIONS = ["logistic", "tanh", "relu", "softplus", "linear", "softmax", "replicated_softmax"]


@workload(grid={"function": FUNCTIONS, "units": [32, 512, 4096], "batch": [128]})
class Activation:
    """An activation function over a units x batch array, in which a column is one example."""

    def inputs(self, rng: RandomState, function: str, units: int, batch: int) -> list[Array]:
        x = rng.standard_normal((units, batch))
        if function == "replicated_softmax":
            return [x, rng.randint(1, 101, (1, batch)).astype(float)]
        return [x]

    def run(self, xp: Namespace, x: Array, word_counts: Array = None, *, function: str) -> Array:
        if function == "linear":
            return x
        if function == "tanh":
            return xp.tanh(x)
        if function == "relu":
            return xp.relu(x)
        if function == "logistic":
            return xp.sigmoid(x)
        if function == "softplus":
            return xp.softplus(x)
        if function == "softmax":
            return xp.softmax(x, 0)
        return xp.softmax(x, 0) * word_counts

    def flops(self, function: str, units: int, batch: int) -> int | None:
        # One operation an entry, since frameworks expand exp and tanh differently.
        return None if function == "linear" else units * batch

    def elements(self, function: str, units: int, batch: int) -> int:
        return 0 if function == "linear" else 2 * units * batch
