"""Each kind of layer in jax.lax and jax.nn, channels last."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Mapping, Sequence

import jax
import jax.numpy as jnp
from jax import lax

from benchgrid import layers
from benchgrid.namespace import Array


class Pass:
    """One trace of a network. In training it collects the new running `statistics`."""

    def __init__(self, weights: Mapping[str, Array], training: bool = False) -> None:
        self.weights, self.training = weights, training
        self.statistics: dict[str, Array] = {}

    def chain(self, chain: Sequence[layers.Layer], x: Array) -> Array:
        for layer in chain:
            x = _KINDS[type(layer)](self, layer, x)
        return x

    def of(self, layer: layers.Layer, role: str) -> Array:
        return self.weights[f"{layer.name}.{role}"]

    def flatten(self, layer: layers.Flatten, x: Array) -> Array:
        return (x.transpose(0, 3, 1, 2) if x.ndim == 4 else x).reshape(len(x), -1)

    def dense(self, layer: layers.Dense, x: Array) -> Array:
        return x @ self.of(layer, "weight") + self.of(layer, "bias")

    def conv(self, layer: layers.Conv, x: Array) -> Array:
        y = lax.conv_general_dilated(
            x,
            self.of(layer, "weight"),
            (layer.stride, layer.stride),
            [(layer.padding, layer.padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        return y + self.of(layer, "bias") if layer.bias else y

    def max_pool(self, layer: layers.MaxPool, x: Array) -> Array:
        sides = [(layer.padding, layer.padding + overhang) for overhang in layer.overhang]
        return lax.reduce_window(x, -jnp.inf, lax.max, *_window(layer), [(0, 0), *sides, (0, 0)])

    def average_pool(self, layer: layers.AveragePool, x: Array) -> Array:
        return lax.reduce_window(x, 0.0, lax.add, *_window(layer), "VALID") / layer.kernel**2

    def lrn(self, layer: layers.Lrn, x: Array) -> Array:
        sums = lax.reduce_window(x * x, 0.0, lax.add, (1, 1, 1, layer.size), (1, 1, 1, 1), "SAME")
        return x * (layer.k + layer.alpha * sums) ** -layer.beta

    def batch_norm(self, layer: layers.BatchNorm, x: Array) -> Array:
        mean, variance = self.of(layer, "mean"), self.of(layer, "variance")
        if self.training:
            mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
            for role, seen in [("mean", mean), ("variance", variance)]:
                running = layer.decay * self.of(layer, role) + (1 - layer.decay) * seen
                self.statistics[f"{layer.name}.{role}"] = running
        scale = self.of(layer, "scale") * lax.rsqrt(variance + layer.epsilon)
        return (x - mean) * scale + self.of(layer, "shift")

    def embedding(self, layer: layers.Embedding, ids: Array) -> Array:
        return self.of(layer, "weight")[ids]

    def lstm(self, layer: layers.Lstm, x: Array) -> Array:
        y, states = self._stack(layer, x)
        return states[-1][0] if layer.last else y

    def encoder_decoder(self, layer: layers.EncoderDecoder, ids: Array) -> Array:
        embedded = self.embedding(layer.target, ids[:, layer.source_steps :])
        y, _ = self._stack(layer.decoder, embedded, self._encode(layer, ids))
        return self.dense(layer.output, y)

    def translate(self, layer: layers.EncoderDecoder, ids: Array) -> tuple[Array, Array]:
        def decode(carry: Any, _: None) -> tuple[Any, Array]:
            chosen, states, _ = carry
            x, new_states = self.embedding(layer.target, chosen), []
            for level, state in enumerate(states):
                projected = self._project(layer.decoder, level, x)
                state, x = self._cell(layer.decoder, level, state, projected)
                new_states.append(state)
            logits = self.dense(layer.output, x)
            chosen = logits.argmax(1).astype(ids.dtype)
            return (chosen, new_states, logits), chosen

        states = self._encode(layer, ids)
        no_logits = jnp.zeros((len(ids), layer.vocab), states[0][0].dtype)
        start = (ids[:, layer.source_steps], states, no_logits)
        (_, _, logits), chosen = lax.scan(decode, start, length=layer.source_steps)
        return chosen.T, logits

    def _encode(self, layer: layers.EncoderDecoder, ids: Array) -> list[Any]:
        embedded = self.embedding(layer.source, ids[:, : layer.source_steps])
        return self._stack(layer.encoder, embedded)[1]

    def _stack(
        self, layer: layers.Lstm, x: Array, starts: Sequence[Any] = ()
    ) -> tuple[Array, list[Any]]:
        """Every step's h at the top level, and the last (h, c) of each level."""
        zeros = jnp.zeros((len(x), layer.units), x.dtype)
        x, states = x.swapaxes(0, 1), []
        for level, start in enumerate(starts or [(zeros, zeros)] * layer.depth):
            # One product for all the steps' inputs, outside the loop, as fused kernels have it.
            cell = functools.partial(self._cell, layer, level)
            state, x = lax.scan(cell, start, self._project(layer, level, x))
            states.append(state)
        return x.swapaxes(0, 1), states

    def _project(self, layer: layers.Lstm, level: int, x: Array) -> Array:
        return x @ self.of(layer, f"input{level}") + self.of(layer, f"bias{level}")

    def _cell(self, layer: layers.Lstm, level: int, state: Any, projected: Array) -> Any:
        h, c = state
        i, f, g, o = jnp.split(projected + h @ self.of(layer, f"recurrent{level}"), 4, axis=1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    def branches(self, layer: layers.Sum | layers.Concat, x: Array) -> Array:
        ys = [self.chain(branch, x) for branch in layer.branches]
        if isinstance(layer, layers.Concat):
            return jnp.concatenate(ys, axis=-1)
        return functools.reduce(operator.add, ys)


def _window(layer: layers.MaxPool | layers.AveragePool) -> tuple[tuple[int, ...], ...]:
    return (1, layer.kernel, layer.kernel, 1), (1, layer.stride, layer.stride, 1)


_KINDS: dict[type, Callable[[Pass, Any, Array], Array]] = {
    layers.Relu: lambda _pass, _layer, x: jax.nn.relu(x),
    layers.Flatten: Pass.flatten,
    layers.Dense: Pass.dense,
    layers.Conv: Pass.conv,
    layers.MaxPool: Pass.max_pool,
    layers.AveragePool: Pass.average_pool,
    layers.Lrn: Pass.lrn,
    layers.BatchNorm: Pass.batch_norm,
    layers.Embedding: Pass.embedding,
    layers.Lstm: Pass.lstm,
    layers.EncoderDecoder: Pass.encoder_decoder,
    layers.Sum: Pass.branches,
    layers.Concat: Pass.branches,
}
