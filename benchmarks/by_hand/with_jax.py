from __future__ import annotations

import itertools
import math
from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Timed = Callable[[], Any]
rng = np.random.RandomState(0)


def normal(*shape: int, scale: float = 1) -> Any:
    return jax.device_put(rng.normal(0, scale, shape).astype(np.float32))


def timed(function: Any, *arrays: Any) -> Timed:
    jitted = jax.jit(function)
    return lambda: jitted(*arrays).block_until_ready()


def activation(environment: str) -> Timed:
    return timed(lambda x: jnp.tanh(x), normal(8, 8))


def matmul(environment: str) -> Timed:
    return timed(lambda a, b: a @ b, normal(1024, 1024), normal(1024, 1024))


def garch(environment: str) -> Timed:
    def likelihood(y: Any, omega: Any, alpha: Any, beta: Any) -> Any:
        squares = y * y
        _, h = lax.scan(lambda h, one: (omega + alpha * one + beta * h, h), squares.mean(), squares)
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + jnp.sum(jnp.log(h) + squares / h))

    return timed(likelihood, normal(251, scale=0.01), *map(jnp.float32, (1e-5, 0.09, 0.89)))


def training(
    loss: Any, weights: Any, x: Any, y: Any, rate: float, momentum: float = 0, running: Any = ()
) -> Timed:
    """`loss(weights, running, x, y)` also returns the new running statistics."""

    def update(state: Any, x: Any, y: Any) -> Any:
        weights, velocity, running = state
        (value, running), change = jax.value_and_grad(loss, has_aux=True)(weights, running, x, y)
        if momentum:
            velocity = change = jax.tree.map(lambda v, g: momentum * v + g, velocity, change)
        return (jax.tree.map(lambda w, g: w - rate * g, weights, change), velocity, running), value

    jitted = jax.jit(update, donate_argnums=0)
    state = (weights, jax.tree.map(jnp.zeros_like, weights) if momentum else (), running)

    def step() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(jitted(state, x, y))

    return step


def cross_entropy(logits: Any, y: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()


def mnist_mlp(environment: str) -> Timed:
    def loss(weights: Any, running: Any, x: Any, y: Any) -> Any:
        for w, b in weights[:-1]:
            x = jax.nn.relu(x @ w + b)
        return cross_entropy(x @ weights[-1][0] + weights[-1][1], y), running

    shapes = [(784, 100), (100, 100), (100, 10)]
    weights = [(normal(*shape, scale=0.05), jnp.zeros(shape[1])) for shape in shapes]
    return training(loss, weights, normal(100, 784), jnp.arange(100) % 10, 0.01, 0.9)


def lstm(environment: str) -> Timed:
    def loss(weights: Any, running: Any, x: Any, y: Any) -> Any:
        w, r, b = weights

        def cell(state: Any, projected: Any) -> Any:
            h, c = state
            i, f, g, o = jnp.split(projected + h @ r, 4, axis=1)
            c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
            return (jax.nn.sigmoid(o) * jnp.tanh(c), c), None

        (h, _), _ = lax.scan(cell, (jnp.zeros((16, 32)),) * 2, x.swapaxes(0, 1) @ w + b)
        return jnp.mean((h - y) ** 2), running

    weights = (normal(32, 128, scale=0.1), normal(32, 128, scale=0.1), normal(128, scale=0.1))
    return training(loss, weights, normal(16, 20, 32), jnp.eye(16, 32), 0.01)


def conv(x: Any, w: Any, stride: int = 1) -> Any:
    padding, layout = [(len(w) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, w, (stride,) * 2, padding, dimension_numbers=layout)


def resnet(environment: str) -> Timed:
    def norm_weights(width: int) -> Any:
        return jnp.ones(width), jnp.zeros(width)

    def unit_weights(inputs: int, filters: int, kernel: int) -> Any:
        return norm_weights(inputs), normal(kernel, kernel, inputs, filters, scale=0.05)

    def loss(weights: Any, running: Any, x: Any, y: Any) -> Any:
        first, blocks, last, (w, b) = weights
        seen = []

        def norm(x: Any, scale: Any, shift: Any) -> Any:
            seen.append((x.mean((0, 1, 2)), x.var((0, 1, 2))))
            return jax.nn.relu((x - seen[-1][0]) * (scale * lax.rsqrt(seen[-1][1] + 1e-3)) + shift)

        x = conv(x, first)
        for one, two, *skip in blocks:
            body = conv(norm(conv(norm(x, *one[0]), one[1], 2 if skip else 1), *two[0]), two[1])
            x = body + (conv(norm(x, *skip[0][0]), skip[0][1], 2) if skip else x)
        logits = norm(x, *last).mean((1, 2)) @ w + b
        return cross_entropy(logits, y), jax.tree.map(lambda r, s: 0.9 * r + 0.1 * s, running, seen)

    widths = [16] * 4 + [32] * 4 + [64] * 4
    blocks = [
        [unit_weights(n, m, 3), unit_weights(m, m, 3), *[unit_weights(n, m, 1)] * (n != m)]
        for n, m in itertools.pairwise(widths)
    ]
    dense = normal(64, 10, scale=0.1), jnp.zeros(10)
    weights = (normal(3, 3, 3, 16, scale=0.2), blocks, norm_weights(64), dense)
    running = [*(norm_weights(w.shape[2]) for block in blocks for _, w in block), norm_weights(64)]
    return training(loss, weights, normal(4, 32, 32, 3), jnp.arange(4), 0.01, 0.9, running)
