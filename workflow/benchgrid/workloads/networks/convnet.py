from __future__ import annotations

from benchgrid.layers import (
    AveragePool,
    Concat,
    Conv,
    Dense,
    Flatten,
    Layer,
    Lrn,
    MaxPool,
    Network,
    Relu,
    Sgd,
    Sum,
)
from benchgrid.workloads.network import network

# At the usual .01 alexnet reaches NaN in six steps, and the rate does not change the cost.
RATE = 1e-5


def conv(filters: int, kernel: int, stride: int = 1, padding: int = 0) -> list[Layer]:
    return [Conv(filters, kernel, stride, padding), Relu()]


def same(*filters: int) -> list[Layer]:
    """3 x 3 convolutions that keep the image's size."""
    return [layer for count in filters for layer in conv(count, 3, padding=1)]


def classifier(*hidden: int) -> list[Layer]:
    return [Flatten(), *(one for units in hidden for one in (Dense(units), Relu())), Dense(1000)]


def alexnet() -> list[Layer]:
    pool = MaxPool(3, 2)
    stem = [*conv(64, 11, 4, 2), pool, *conv(192, 5, padding=2), pool]
    return [*stem, *same(384, 256, 256), pool, *classifier(4096, 4096)]


def overfeat() -> list[Layer]:
    stem = [*conv(96, 11, 4), MaxPool(2, 2), *conv(256, 5), MaxPool(2, 2)]
    return [*stem, *same(512, 1024, 1024), MaxPool(3, 2), *classifier(3072, 4096)]


def vgga() -> list[Layer]:
    stages = [same(64), same(128), same(256, 256), same(512, 512), same(512, 512)]
    return [*(one for stage in stages for one in (*stage, MaxPool(2, 2))), *classifier(4096, 4096)]


def inception(a: int, b: int, c: int, d: int, e: int, f: int) -> Layer:
    return Concat(
        conv(a, 1),
        [*conv(b, 1), *same(c)],
        [*conv(d, 1), *conv(e, 5, padding=2)],
        [MaxPool(3, 1, padding=1), *conv(f, 1)],
    )


def googlenet(side_heads: bool) -> list[Layer]:
    def forked(*trunk: Layer) -> list[Layer]:
        head = [AveragePool(5, 3), *conv(128, 1), *classifier(1024)]
        return [Sum(head, trunk)] if side_heads else list(trunk)

    pool = MaxPool(3, 2)
    after_4d = forked(
        inception(256, 160, 320, 32, 128, 128),
        pool,
        inception(256, 160, 320, 32, 128, 128),
        inception(384, 192, 384, 48, 128, 128),
        AveragePool(7, 1),
        *classifier(),
    )
    after_4a = forked(
        inception(160, 112, 224, 24, 64, 64),
        inception(128, 128, 256, 24, 64, 64),
        inception(112, 144, 288, 32, 64, 64),
        *after_4d,
    )
    stem = [*conv(64, 7, 2, 3), pool, Lrn(), *conv(64, 1), *same(192), Lrn(), pool]
    third = [inception(64, 96, 128, 16, 32, 32), inception(128, 128, 192, 32, 96, 64), pool]
    return [*stem, *third, inception(192, 96, 208, 16, 48, 64), *after_4a]


@network(
    grid={"arch": ["alexnet", "googlenet"], "batch": [1], "phase": ["forward", "train_step"]},
    phases=["forward", "train_step", "backward"],
    choices={"arch": ["alexnet", "overfeat", "vgga", "googlenet"]},
)
def convnet(arch: str, phase: str) -> Network:
    """The classic ImageNet classifiers: large convolutions, then large dense layers."""
    plain = {"alexnet": alexnet, "overfeat": overfeat, "vgga": vgga}
    layers = plain[arch]() if arch in plain else googlenet(side_heads=phase != "forward")
    side = 231 if arch == "overfeat" else 224
    return Network((3, side, side), layers, optimiser=Sgd(RATE))
