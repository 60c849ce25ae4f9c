"""`xp` from chainer.functions, over Variables."""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence

import chainer
import chainer.functions as F
import numpy as np
from chainer.backend import get_array_module

from benchgrid.namespace import Array, Namespace


def _full(shape: Sequence[int], value: Any, like: Array) -> Array:
    return chainer.as_variable(get_array_module(like).full(shape, value, like.dtype))


def _arrays(x: Any, y: Any) -> tuple[Array, Array]:
    """Chainer's functions take no Python numbers."""
    if np.isscalar(x):
        return _full((), x, y), y
    return x, _full((), y, x) if np.isscalar(y) else y


def _allow_comparisons() -> None:
    """A Variable refuses `x > 0`. Chainer's users compare its array, and so does this."""

    def on_arrays(compare: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, y: x.xp.asarray(compare(x.xp.asarray(x.array), chainer.as_array(y)))

    for name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
        setattr(chainer.Variable, name, on_arrays(getattr(operator, name)))


class ChainerNamespace(Namespace):
    has_autodiff = True

    def __init__(self) -> None:
        super().__init__(F, abs=F.absolute)
        _allow_comparisons()

    sigmoid = staticmethod(F.sigmoid)
    relu = staticmethod(F.relu)
    softplus = staticmethod(F.softplus)
    softmax = staticmethod(F.softmax)

    def maximum(self, x: Array, y: Array) -> Array:
        return F.maximum(*_arrays(x, y))

    def minimum(self, x: Array, y: Array) -> Array:
        return F.minimum(*_arrays(x, y))

    def logaddexp(self, x: Array, y: Array) -> Array:
        return self.maximum(x, y) + F.log1p(F.exp(-abs(x - y)))

    def where(self, condition: Array, x: Array, y: Array) -> Array:
        if np.isscalar(x) and np.isscalar(y):
            x = get_array_module(condition).full((), x, chainer.get_dtype())
        return F.where(condition, *_arrays(x, y))

    def outer(self, x: Array, y: Array) -> Array:
        return x[:, None] * y

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return F.concat(arrays, axis)

    def roll(self, x: Array, shift: int, axis: int | None = None) -> Array:
        if axis is None:
            return self.roll(F.flatten(x), shift, 0).reshape(x.shape)
        cut = -shift % x.shape[axis]
        return F.concat(F.split_axis(x, [cut], axis)[::-1], axis) if cut else x

    def ones_like(self, x: Array) -> Array:
        return _full(x.shape, 1, x)

    def zeros_like(self, x: Array) -> Array:
        return _full(x.shape, 0, x)

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x[(*[slice(None)] * (axis % x.ndim), chainer.as_array(indices))]

    def add_n(self, arrays: Sequence[Array]) -> Array:
        return F.add(*arrays)

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        if logits.shape[1] == 1:
            logits = logits[:, [0]]  # a plain copy, since Chainer trips over iDeep's single column
        return F.softmax_cross_entropy(logits, labels) * len(labels)

    def scan(
        self, step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]
    ) -> tuple[Any, Array]:
        # One function for all the slices: each slice's own would have a gradient the size of xs.
        return super().scan(step, carry, F.separate(xs), consts)

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        several = isinstance(x, tuple)
        variables = tuple(chainer.Variable(one.array) for one in (x if several else [x]))
        with chainer.force_backprop_mode():
            value = function(self, variables if several else variables[0], *consts)
        value.backward()
        gradients = tuple(
            self.zeros_like(one) if one.grad_var is None else one.grad_var for one in variables
        )
        return value, gradients if several else gradients[0]
