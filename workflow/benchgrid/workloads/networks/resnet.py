from __future__ import annotations

from typing import Mapping

from benchgrid.layers import (
    AveragePool,
    BatchNorm,
    Conv,
    Dense,
    Flatten,
    Layer,
    Network,
    Relu,
    Sgd,
    Sum,
)
from benchgrid.workloads.network import network
from benchgrid.workloads.network_images import cifar10


def unit(filters: int, kernel: int, stride: int = 1) -> list[Layer]:
    return [BatchNorm(), Relu(), Conv(filters, kernel, stride, kernel // 2, bias=False)]


def keep(filters: int) -> list[Layer]:
    return [Sum([], [*unit(filters, 3), *unit(filters, 3)])] * 3


def shrink(filters: int) -> Layer:
    return Sum(unit(filters, 1, 2), [*unit(filters, 3, 2), *unit(filters, 3)])


@network(grid={"batch": [8], "phase": ["forward", "train_step"]}, data=["cifar10"])
def resnet(data: Mapping[str, str]) -> Network:
    """A residual network with batch norm on small images: many small convolutions."""
    body = [Conv(16, 3, 1, 1, bias=False), *keep(16), shrink(32), *keep(32), shrink(64), *keep(64)]
    head = [BatchNorm(), Relu(), AveragePool(8, 1), Flatten(), Dense(10)]
    # At MinPy's rate of 0.1, honest runs diverge within three steps. The cost is the same.
    optimiser = Sgd(0.01, momentum=0.9)
    return Network((3, 32, 32), [*body, *head], optimiser=optimiser, examples=cifar10(data))
