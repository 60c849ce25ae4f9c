from __future__ import annotations

import math
from typing import Any, Callable

import minpy
import minpy.core
import minpy.numpy as np
import mxnet as mx
import numpy
from minpy.array_variants import ArrayType
from minpy.nn import layers, optim
from mxnet import sym

Timed = Callable[[], Any]
rng = numpy.random.RandomState(0)
mx.nd.array(numpy.ones(2**20, "f")).asnumpy()  # starts the threads that any larger program has


def normal(*shape: int, scale: float = 1) -> Any:
    return minpy.array.wrap(rng.normal(0, scale, shape).astype(numpy.float32))


def timed(environment: str, function: Timed) -> Timed:
    minpy.set_global_policy("prefer_mxnet" if environment == "minpy" else "only_numpy")
    return (lambda: (function(), mx.nd.waitall())) if environment == "minpy" else function


def activation(environment: str) -> Timed:
    x = normal(8, 8)
    return timed(environment, lambda: np.tanh(x))


def matmul(environment: str) -> Timed:
    a, b = normal(1024, 1024), normal(1024, 1024)
    return timed(environment, lambda: np.dot(a, b))


def garch(environment: str) -> Timed:
    y = normal(251, scale=0.01)
    shape = [1] if environment == "minpy" else []
    omega, alpha, beta = (minpy.array.wrap(numpy.full(shape, p, "f")) for p in (1e-5, 0.09, 0.89))

    def stack(values: list[Any]) -> Any:
        """MinPy has none."""
        if environment == "minpy":
            return mx.nd.concat(*(one.get_data(ArrayType.MXNET) for one in values), dim=0)
        return numpy.stack([one.get_data(ArrayType.NUMPY) for one in values])

    def likelihood() -> Any:
        squares = y * y
        variance, variances = np.sum(squares) / 251, []
        # MinPy's own indexing would go through the host.
        held = squares.get_data(ArrayType.MXNET) if environment == "minpy" else squares
        for t in range(251):
            variances.append(variance)
            square = minpy.array.wrap(held[t])
            variance = omega + alpha * square + beta * variance
        h = minpy.array.wrap(stack(variances))
        return -0.5 * (250 * math.log(2 * math.pi) + np.sum(np.log(h) + squares / h))

    return timed(environment, likelihood)


def training(environment: str, loss: Any, weights: list[Any], rule: Any, **options: float) -> Timed:
    configs = [dict(options) for _ in weights]

    def step() -> None:
        gradients, _ = minpy.core.grad_and_loss(loss, range(len(weights)))(*weights)
        for i, gradient in enumerate(gradients):
            weights[i], configs[i] = rule(weights[i], gradient, configs[i])

    return timed(environment, step)


def cross_entropy(logits: Any, one_hot: Any) -> Any:
    shifted = logits - np.max(logits, axis=1, keepdims=True)
    totals = np.sum(np.exp(shifted), axis=1, keepdims=True)
    return -np.sum(one_hot * (shifted - np.log(totals))) / logits.shape[0]


def one_hot(rows: int, classes: int) -> Any:
    return minpy.array.wrap(numpy.eye(classes, dtype="f")[numpy.arange(rows) % classes])


def mnist_mlp(environment: str) -> Timed:
    x, y = normal(100, 784), one_hot(100, 10)

    def loss(*w: Any) -> Any:
        hidden = layers.relu(layers.affine(layers.relu(layers.affine(x, *w[:2])), *w[2:4]))
        return cross_entropy(layers.affine(hidden, *w[4:]), y)

    shapes = [(784, 100), (100,), (100, 100), (100,), (100, 10), (10,)]
    weights = [normal(*shape, scale=0.05) for shape in shapes]
    return training(environment, loss, weights, optim.sgd_momentum, learning_rate=0.01)


def lstm(environment: str) -> Timed:
    x, y, zeros = normal(20, 16, 32), one_hot(16, 32), normal(16, 32, scale=0)

    def stepped(*weights: Any) -> Any:
        h = c = zeros
        for t in range(20):
            h, c = layers.lstm_step(x[t], h, c, *weights)
        return np.sum((h - y) * (h - y)) / y.size

    state = sym.zeros((1, 16, 32))
    rnn = sym.RNN(
        *(sym.BlockGrad(sym.var("x")), sym.var("w"), state, state),
        state_size=32,
        num_layers=1,
        mode="lstm",
    )
    last = sym.slice_axis(rnn, axis=0, begin=19, end=20).reshape((16, 32))
    layer = minpy.core.Function(last, {"x": x.shape})

    def fused(w: Any) -> Any:
        h = layer(x=x, w=w)
        return np.sum((h - y) * (h - y)) / y.size

    loss, shapes = stepped, [(32, 128), (32, 128), (128,)]
    if environment == "minpy":
        loss, shapes = (lambda w, _: fused(w)), [(8448,), (1,)]
    weights = [normal(*shape, scale=0.1) for shape in shapes]
    return training(environment, loss, weights, optim.sgd, learning_rate=0.01)


def resnet(environment: str) -> Timed | None:
    if environment != "minpy":
        return None
    weights: list[Any] = []

    def layer(symbol: Any, shape: tuple[int, ...]) -> Any:
        """One symbol, called as minpy.nn.modules call theirs, and its output's shape."""
        function = minpy.core.Function(symbol, {"x": shape})
        shapes, [output], statistics = symbol.infer_shape(x=shape)
        running = dict(zip(symbol.list_auxiliary_states(), map(mx.nd.ones, statistics)))
        places = {name: len(weights) + i for i, name in enumerate(symbol.list_arguments()[1:])}
        weights.extend(normal(*one, scale=0.1) for one in shapes[1:])
        return lambda w, x: function(x=x, **{k: w[i] for k, i in places.items()}, **running), output

    def conv(x: Any, filters: int, kernel: int, stride: int) -> Any:
        window = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "pad": (kernel // 2,) * 2}
        return sym.Convolution(x, num_filter=filters, no_bias=True, **window)

    def unit(shape: tuple[int, ...], last: Any) -> Any:
        norm, _ = layer(sym.BatchNorm(sym.var("x"), fix_gamma=False), shape)
        after, output = layer(last, shape)
        return lambda w, x: after(w, layers.relu(norm(w, x))), output

    images, y, blocks, v = normal(4, 3, 32, 32), one_hot(4, 10), [], sym.var("x")
    first, shape = layer(conv(sym.BlockGrad(v), 16, 3, 1), images.shape)
    for filters in [16] * 3 + [32] * 4 + [64] * 4:
        stride = filters // shape[1]
        skip = unit(shape, conv(v, filters, 1, 2))[0] if stride == 2 else None
        one, shape = unit(shape, conv(v, filters, 3, stride))
        blocks.append((skip, one, unit(shape, conv(v, filters, 3, 1))[0]))
    pool, _ = unit(shape, sym.Pooling(v, kernel=(8, 8), pool_type="avg"))
    weights += [normal(64, 10, scale=0.1), normal(10, scale=0)]

    def loss(*w: Any) -> Any:
        x = first(w, images)
        for skip, one, two in blocks:
            x = (skip(w, x) if skip else x) + two(w, one(w, x))
        return cross_entropy(layers.affine(np.reshape(pool(w, x), (4, 64)), *w[-2:]), y)

    return training(environment, loss, weights, optim.sgd_momentum, learning_rate=0.01)
