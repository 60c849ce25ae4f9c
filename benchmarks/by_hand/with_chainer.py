from __future__ import annotations

import math
from typing import Any, Callable

import chainer
import chainer.functions as F
import chainer.links as L
import numpy as np
from chainer.backends import intel64

Timed = Callable[[], Any]
rng = np.random.RandomState(0)
chainer.global_config.type_check = False
chainer.global_config.use_ideep = "auto"
chainer.global_config.enable_backprop = False


def normal(*shape: int, scale: float = 1) -> Any:
    array = rng.normal(0, scale, shape).astype(np.float32)
    if intel64.is_ideep_available() and array.ndim in (1, 2, 4):
        array = intel64.ideep.array(array)
    return chainer.Variable(array, requires_grad=False)


def activation(environment: str) -> Timed:
    x = normal(8, 8)
    return lambda: F.tanh(x)


def matmul(environment: str) -> Timed:
    a, b = normal(1024, 1024), normal(1024, 1024)
    return lambda: F.matmul(a, b)


def garch(environment: str) -> Timed:
    y = normal(251, scale=0.01)
    omega, alpha, beta = (chainer.Variable(np.array(p, np.float32)) for p in (1e-5, 0.09, 0.89))

    def likelihood() -> Any:
        squares = y * y
        variance, variances = F.mean(squares), []
        for square in F.separate(squares):
            variances.append(variance)
            variance = omega + alpha * square + beta * variance
        h = F.stack(variances)
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + F.sum(F.log(h) + squares / h))

    return likelihood


def training(model: Any, loss: Any, optimiser: Any, x: Any, y: Any) -> Timed:
    if intel64.is_ideep_available():
        model.to_intel64()
    optimiser.setup(model)

    def step() -> None:
        model.cleargrads()
        with chainer.force_backprop_mode():
            value = loss(model(x), y)
        value.backward()
        optimiser.update()

    return step


def mnist_mlp(environment: str) -> Timed:
    model = chainer.Sequential(
        L.Linear(784, 100), F.relu, L.Linear(100, 100), F.relu, L.Linear(100, 10)
    )
    x, y = normal(100, 784), np.arange(100, dtype=np.int32) % 10
    return training(model, F.softmax_cross_entropy, chainer.optimizers.MomentumSGD(0.01), x, y)


class LastOutput(chainer.ChainList):
    def forward(self, x: Any) -> Any:
        upward, lateral = self
        c, h = np.zeros((16, 32), np.float32), None
        for gates in F.split_axis(upward(F.swapaxes(x, 0, 1).reshape(-1, 32)), 20, 0):
            summed = gates if h is None else gates + lateral(h)
            with chainer.using_config("use_ideep", "never"):  # its tanh is not exact enough
                c, h = F.lstm(c, summed)
        return h


def lstm(environment: str) -> Timed:
    model = LastOutput(L.Linear(32, 128), L.Linear(32, 128, nobias=True))
    x, y = normal(16, 20, 32), np.eye(16, 32, dtype=np.float32)
    return training(model, F.mean_squared_error, chainer.optimizers.SGD(0.01), x, y)


def unit(inputs: int, filters: int, kernel: int, stride: int = 1) -> Any:
    conv = L.Convolution2D(inputs, filters, kernel, stride, kernel // 2, nobias=True)
    return chainer.Sequential(L.BatchNormalization(inputs, eps=1e-3), F.relu, conv)


class Block(chainer.ChainList):
    def __init__(self, inputs: int, filters: int) -> None:
        stride = filters // inputs
        skip = [unit(inputs, filters, 1, 2)] if stride == 2 else []
        super().__init__(unit(inputs, filters, 3, stride), unit(filters, filters, 3), *skip)

    def forward(self, x: Any) -> Any:
        return (self[2](x) if len(self) == 3 else x) + self[1](self[0](x))


def resnet(environment: str) -> Timed:
    widths = [16] * 4 + [32] * 4 + [64] * 4
    model = chainer.Sequential(
        L.Convolution2D(3, 16, 3, 1, 1, nobias=True),
        *map(Block, widths, widths[1:]),
        *(L.BatchNormalization(64, eps=1e-3), F.relu, lambda x: F.average_pooling_2d(x, 8)),
        L.Linear(64, 10),
    )
    x, y = normal(4, 3, 32, 32), np.arange(4, dtype=np.int32)
    return training(model, F.softmax_cross_entropy, chainer.optimizers.MomentumSGD(0.01), x, y)
