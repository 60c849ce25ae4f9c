"""A transformer's parts, from those of jax.nn. For the others it has none, and XLA fuses them."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from benchgrid.backends.base import Backend, Call
from benchgrid.model.cells import Case
from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.transformer.decoder_block import LEARNING_RATE, finish, project
from benchgrid.workloads.transformer.rms_norm import EPSILON


def _attend(q: Array, k: Array, v: Array, is_causal: bool) -> Array:
    # For float16 it asks for a product that XLA lacks on a CPU.
    wide = jnp.float32 if q.dtype == jnp.float16 and jax.default_backend() == "cpu" else q.dtype
    arrays = (one.astype(wide) for one in (q, k, v))
    return jax.nn.dot_product_attention(*arrays, is_causal=is_causal).astype(q.dtype)


def attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return _attend(q, k, v, is_causal=True)


def layer_norm(xp: Namespace, x: Array, gain: Array, shift: Array) -> Array:
    return jax.nn.standardize(x, epsilon=EPSILON) * gain + shift


def decoder_block(xp: Namespace, x: Array, cos: Array, sin: Array, *weights: Array) -> Array:
    return finish(xp, x, attention(xp, *project(xp, x, cos, sin, weights)), weights)


def _train_step(xp: Namespace, x: Array, cos: Array, sin: Array, target: Array, *old: Array) -> Any:
    def loss(weights: Sequence[Array]) -> Array:
        gap = decoder_block(xp, x, cos, sin, *weights) - target
        return 0.5 * jnp.mean(jnp.sum(gap * gap, axis=1))

    value, gradients = jax.value_and_grad(loss)(old)
    return [value, *(w - LEARNING_RATE * g for w, g in zip(old, gradients)), *gradients]


def _decode(xp: Namespace, cache: Any, x: Array, cos: Array, sin: Array, *weights: Array) -> Any:
    q, k, v = project(xp, x, cos, sin, weights)
    keys, values = cache[0].at[-1:].set(k), cache[1].at[-1:].set(v)
    attended = _attend(q, keys, values, is_causal=False)
    return (keys, values), (finish(xp, x, attended, weights), k, v)


def _native(function: Callable[..., Any]) -> Callable[..., Call]:
    def make(backend: Backend, case: Case, inputs: Sequence[np.ndarray]) -> Call:
        compiled = jax.jit(functools.partial(function, backend.xp))
        return Call(backend.waiting(compiled, *map(backend.put, inputs)), "native+jit")

    return make


def _decode_token(backend: Backend, case: Case, inputs: Sequence[np.ndarray]) -> Call:
    """The cache has room for the new token, and is donated, so that it is written in place."""
    padded = (np.pad(one.swapaxes(0, 1), [(0, 1), (0, 0), (0, 0)]) for one in inputs[3:5])
    # Copies in XLA's own memory: a buffer that it shares with NumPy cannot be donated.
    cache = tuple(jnp.copy(backend.put(one)) for one in padded)
    arrays = [backend.put(one) for one in [*inputs[:3], *inputs[5:]]]
    decode = jax.jit(functools.partial(_decode, backend.xp), donate_argnums=0)

    def step() -> Any:
        nonlocal cache
        cache, outputs = decode(cache, *arrays)
        return outputs

    return Call(backend.waiting(step), "native+jit")


NATIVES = {
    **{(one.__name__, "forward"): _native(one) for one in (attention, layer_norm, decoder_block)},
    ("decoder_block", "train_step"): _native(_train_step),
    ("decode_token", "forward"): _decode_token,
}
