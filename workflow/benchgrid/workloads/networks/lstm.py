from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from benchgrid.layers import Examples, Lstm, MeanSquaredError, Network
from benchgrid.workloads.network import network


class OneHotTargets(Examples):
    def draw(
        self, rng: RandomState, network: Network, count: int, held_out: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        x, noise = super().draw(rng, network, count)
        return x, (noise == noise.max(axis=1, keepdims=True)).astype(float)


@network(
    grid={
        "batch": [64],
        "steps": [50],
        "features": [128],
        "units": [64],
        "phase": ["forward", "train_step"],
    },
    phases=["forward", "train_step", "epoch"],
)
def lstm(steps: int, features: int, units: int) -> Network:
    """One LSTM, trained on its last output: the framework's recurrent kernel and little else."""
    layers = [Lstm(units, last=True)]
    return Network((steps, features), layers, MeanSquaredError(), examples=OneHotTargets())
