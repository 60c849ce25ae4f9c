from __future__ import annotations

from pathlib import Path
from typing import Mapping

from benchgrid.layers import Dense, Network, Relu, Sgd
from benchgrid.workloads.network import network
from benchgrid.workloads.network_images import Images

BUNDLED_FILE = Path(__file__).parents[2] / "data" / "bundled" / "mnist-sample.npz"


@network(
    grid={"units": [100, 1000], "batch": [100], "phase": ["forward", "train_step"]},
    phases=["forward", "train_step", "epoch"],
    data=["mnist"],
)
def mnist_mlp(units: int, data: Mapping[str, str]) -> Network:
    """A three-layer perceptron on handwritten digits: at small sizes, a framework's overhead."""
    if data:
        digits = Images(data["mnist"], "your MNIST files")
    else:
        digits = Images(BUNDLED_FILE, "bundled MNIST sample", sizes=(60_000, 10_000))
    layers = [Dense(units), Relu(), Dense(units), Relu(), Dense(10)]
    return Network((784,), layers, optimiser=Sgd(0.01, momentum=0.9), examples=digits)
