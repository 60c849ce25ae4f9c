from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from benchgrid.layers import Adam, Dense, Examples, Lstm, MeanSquaredError, Network, Relu
from benchgrid.workloads.network import network


class Uniform(Examples):
    def draw(
        self, rng: RandomState, network: Network, count: int, held_out: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        return rng.rand(count, *network.input_shape), rng.rand(count, *network.output_shape)


@network(grid={"batch": [16], "phase": ["forward", "train_step"]})
def lstm_stack() -> Network:
    """Three LSTMs and four dense layers that forecast a series: many small operations."""
    hidden = [layer for units in (64, 128, 64) for layer in (Dense(units), Relu())]
    layers = [Lstm(128, depth=2), Lstm(64, last=True), *hidden, Dense(1)]
    return Network((30, 4), layers, MeanSquaredError(), Adam(), Uniform())
