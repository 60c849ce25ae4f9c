from __future__ import annotations

from typing import Mapping

from benchgrid.layers import Dense, Network, Relu
from benchgrid.workloads.network import network
from benchgrid.workloads.network_images import cifar10


@network(grid={"batch": [16], "phase": ["forward", "train_step"]}, data=["cifar10"])
def cifar_mlp(data: Mapping[str, str]) -> Network:
    """A wide five-layer perceptron on small images: at small batches, the cost of its weights."""
    hidden = [Dense(1024), Relu()] * 4
    return Network((3072,), [*hidden, Dense(10)], examples=cifar10(data))
