from __future__ import annotations

import math
from typing import Any, Callable

import mxnet as mx
from mxnet import autograd, gluon, nd, np, npx
from mxnet.gluon import nn

Timed = Callable[[], Any]
mx.set_np_shape(True)


def with_gluon_shapes(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gluon's blocks take 0 for an unknown size."""

    def wrapped(*arguments: Any) -> Any:
        with mx.np_shape(False):
            return function(*arguments)

    return wrapped


def activation(environment: str) -> Timed:
    x = np.random.normal(size=(8, 8))
    return lambda: npx.activation(x, act_type="tanh").wait_to_read()


def matmul(environment: str) -> Timed:
    a, b = (np.random.uniform(-0.5, 0.5, (1024, 1024)) for _ in range(2))
    return lambda: np.matmul(a, b).wait_to_read()


def garch(environment: str) -> Timed:
    y, (omega, alpha, beta) = np.random.normal(0, 0.01, 251), map(np.array, (1e-5, 0.09, 0.89))

    def likelihood() -> Any:
        squares = y * y
        variance, variances = squares.mean(), []
        for square in squares:
            variances.append(variance)
            variance = omega + alpha * square + beta * variance
        h = np.stack(variances)
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + np.sum(np.log(h) + squares / h))

    return lambda: likelihood().wait_to_read()


class Mean(gluon.HybridBlock):
    def __init__(self, loss: Any) -> None:
        super().__init__()
        self.loss = loss

    def hybrid_forward(self, F: Any, outputs: Any, y: Any) -> Any:
        return F.mean(self.loss(outputs, y))


def training(net: Any, loss: Any, x: Any, y: Any, **sgd: float) -> Timed:
    loss = Mean(loss)
    net.initialize(mx.init.Xavier())
    for block in (net, loss):
        block.hybridize(static_alloc=True, static_shape=True)
    trainer = gluon.Trainer(net.collect_params(), "sgd", sgd, kvstore=None)

    @with_gluon_shapes
    def step() -> None:
        with autograd.record():
            value = loss(net(x), y)
        value.backward()
        trainer.step(1)
        nd.waitall()

    return step


def chain(*blocks: Any) -> Any:
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


@with_gluon_shapes
def mnist_mlp(environment: str) -> Timed:
    net = chain(nn.Dense(100, "relu"), nn.Dense(100, "relu"), nn.Dense(10))
    x, y = nd.random.uniform(shape=(100, 784)), nd.arange(100) % 10
    return training(net, gluon.loss.SoftmaxCELoss(), x, y, learning_rate=0.01, momentum=0.9)


class LastOutput(gluon.HybridBlock):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = gluon.rnn.LSTM(32, layout="NTC", input_size=32)
        self.lstm.l0_h2h_bias.grad_req = "null"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        y, _ = self.lstm(x, [F.zeros((1, 16, 32)), F.zeros((1, 16, 32))])
        return F.flatten(F.slice_axis(y, axis=1, begin=-1, end=None))


@with_gluon_shapes
def lstm(environment: str) -> Timed:
    x, y = nd.random.normal(shape=(16, 20, 32)), nd.eye(16, 32)
    return training(LastOutput(), gluon.loss.L2Loss(2), x, y, learning_rate=0.01)


def unit(filters: int, kernel: int, stride: int = 1) -> Any:
    conv = nn.Conv2D(filters, kernel, stride, kernel // 2, use_bias=False)
    return chain(nn.BatchNorm(epsilon=1e-3), nn.Activation("relu"), conv)


class Block(gluon.HybridBlock):
    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.body = chain(unit(filters, 3, filters // inputs), unit(filters, 3))
        self.skip = unit(filters, 1, 2) if filters != inputs else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return (self.skip(x) if self.skip else x) + self.body(x)


@with_gluon_shapes
def resnet(environment: str) -> Timed:
    widths = [16] * 4 + [32] * 4 + [64] * 4
    net = chain(
        nn.Conv2D(16, 3, 1, 1, use_bias=False),
        *map(Block, widths, widths[1:]),
        *(nn.BatchNorm(epsilon=1e-3), nn.Activation("relu"), nn.AvgPool2D(8), nn.Dense(10)),
    )
    x, y = nd.random.normal(shape=(4, 3, 32, 32)), nd.arange(4)
    return training(net, gluon.loss.SoftmaxCELoss(), x, y, learning_rate=0.01, momentum=0.9)
