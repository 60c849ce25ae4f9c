"""A transformer's parts, from the fused operations of torch.nn.functional."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from benchgrid.backends.base import Backend, Call
from benchgrid.model.cells import Case
from benchgrid.namespace import Array
from benchgrid.workloads.transformer.decoder_block import LEARNING_RATE
from benchgrid.workloads.transformer.rms_norm import EPSILON


def attention(q: Array, k: Array, v: Array) -> Array:
    # The fused kernels need a batch axis.
    q, k, v = (one.transpose(0, 1)[None] for one in (q, k, v))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)[0].transpose(0, 1)


def rms_norm(x: Array, gain: Array) -> Array:
    return functional.rms_norm(x, gain.shape, gain, EPSILON)


def layer_norm(x: Array, gain: Array, shift: Array) -> Array:
    return functional.layer_norm(x, gain.shape, gain, shift, EPSILON)


def rotary_embedding(x: Array, cos: Array, sin: Array) -> Array:
    """As one product of complex numbers, which have no halves."""
    wide = torch.promote_types(x.dtype, torch.float32)
    pairs = torch.view_as_complex(x.to(wide).unflatten(2, (-1, 2)))
    turned = pairs * torch.complex(cos.to(wide), sin.to(wide))
    return torch.view_as_real(turned).flatten(2).to(x.dtype)


def gated_mlp(x: Array, gate: Array, up: Array, down: Array) -> Array:
    return (functional.silu(x @ gate) * (x @ up)) @ down


def _project(x: Array, cos: Array, sin: Array, weights: Sequence[Array]) -> Sequence[Array]:
    q, k, v = (rms_norm(x, weights[0]) @ weights[1]).view(len(x), 3, -1, 2 * cos.shape[2]).unbind(1)
    return rotary_embedding(q, cos, sin), rotary_embedding(k, cos, sin), v


def _finish(x: Array, attended: Array, weights: Sequence[Array]) -> Array:
    x = torch.addmm(x, attended.reshape(x.shape), weights[2])
    return x + gated_mlp(rms_norm(x, weights[3]), *weights[4:])


def decoder_block(x: Array, cos: Array, sin: Array, *weights: Array) -> Array:
    return _finish(x, attention(*_project(x, cos, sin, weights)), weights)


def _loss(x: Array, cos: Array, sin: Array, target: Array, *weights: Array) -> Array:
    return 0.5 * x.shape[1] * functional.mse_loss(decoder_block(x, cos, sin, *weights), target)


def _decode(x: Array, cos: Array, sin: Array, keys: Array, values: Array, *weights: Array) -> Any:
    q, k, v = _project(x, cos, sin, weights)
    keys[:, :, -1], values[:, :, -1] = k, v
    attended = functional.scaled_dot_product_attention(q[:, :, None], keys, values)
    return _finish(x, attended, weights), k, v


def _native(function: Callable[..., Any]) -> Callable[..., Call]:
    def make(backend: Backend, case: Case, inputs: Sequence[np.ndarray]) -> Call:
        run = backend.waiting(backend.compile(function), *map(backend.put, inputs))
        return Call(run, f"native+{backend.mode}")

    return make


def _train_step(backend: Backend, case: Case, inputs: Sequence[np.ndarray]) -> Call:
    arrays, loss = list(map(backend.put, inputs)), backend.compile(_loss)
    leaves = [weight.detach().requires_grad_() for weight in arrays[4:]]

    def step() -> Any:
        value = loss(*arrays[:4], *leaves)
        gradients = torch.autograd.grad(value, leaves)
        stepped = torch._foreach_add(arrays[4:], gradients, alpha=-LEARNING_RATE)
        return [value.detach(), *stepped, *gradients]

    return Call(backend.waiting(step), f"native+{backend.mode}")


def _decode_token(backend: Backend, case: Case, inputs: Sequence[np.ndarray]) -> Call:
    """The cache has room for the new token, which is written in place."""
    caches = [np.pad(one, [(0, 0), (0, 1), (0, 0)])[None] for one in inputs[3:5]]
    return _native(_decode)(backend, case, [*inputs[:3], *caches, *inputs[5:]])


_FORWARD = (attention, rms_norm, layer_norm, rotary_embedding, gated_mlp, decoder_block)
NATIVES = {
    **{(function.__name__, "forward"): _native(function) for function in _FORWARD},
    ("decoder_block", "train_step"): _train_step,
    ("decode_token", "forward"): _decode_token,
}
