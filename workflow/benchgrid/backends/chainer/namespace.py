"""`xp` from chainer.functions, over Variables."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Sequence

import chainer
import chainer.functions as F
import numpy as np
from chainer.backend import get_array_module

from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array, Namespace, composed, standard
from benchgrid.namespace.updates import Update

# These have no gradient, so Chainer's users call them on the arrays under its Variables.
_ON_BARE_ARRAYS = """all any arange argmax argmin argsort count_nonzero empty eye full isfinite
    isinf isnan linspace logical_and logical_not logical_or logical_xor nonzero ones searchsorted
    signbit zeros"""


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


_namespace_of = functools.lru_cache(maxsize=None)(Namespace)


def _held(result: Any) -> Any:
    """As the backend holds its inputs: floats in Variables, and the rest bare."""
    is_float = getattr(result, "dtype", np.dtype(int)).kind == "f"
    return chainer.as_variable(get_array_module(result).asarray(result)) if is_float else result


class ChainerUpdate(Update):
    __slots__ = ()

    def set(self, value: Any) -> Array:
        return self._in_place("set", value)

    def add(self, value: Any) -> Array:
        return self._in_place("add", value)

    def multiply(self, value: Any) -> Array:
        return self._in_place("multiply", value)

    def _in_place(self, method: str, value: Any) -> Array:
        if chainer.config.enable_backprop:
            raise Unsupported("Chainer has no gradient for xp.at")
        bare = chainer.as_array(self.x)
        if isinstance(bare, chainer.backends.intel64.mdarray):
            bare = np.array(bare)
        return _held(getattr(Update(bare)[self.index], method)(chainer.as_array(value)))


class ChainerNamespace(Namespace):
    has_autodiff = True
    at = ChainerUpdate

    def __init__(self, array_module: Callable[[], Any]) -> None:
        """`array_module` gives NumPy or CuPy, once the device is open."""
        self._array_module = array_module
        super().__init__(
            F,
            abs=F.absolute,
            **{name: np.dtype(name).type for name in (*standard.DTYPES, "float16")},
            **{name: self._on_bare_arrays(name) for name in _ON_BARE_ARRAYS.split()},
            **composed.OPERATORS,
        )
        self.adapt({name: composed.TABLE[name] for name in ("clip", "flip")})
        _allow_comparisons()

    def _on_bare_arrays(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            bare = _namespace_of(self._array_module())
            bare.default_float = self.default_float
            return _held(getattr(bare, name)(*map(chainer.as_array, arguments), **options))

        return call

    def asarray(self, x: Any, dtype: Any = None, *, copy: bool | None = None) -> Array:
        if not isinstance(x, chainer.Variable):
            return self._on_bare_arrays("asarray")(x, dtype, copy=copy)
        x = x if dtype is None else self.astype(x, dtype, copy=False)
        # An update is refused wherever there is a gradient, so x can then serve as its own copy.
        return _held(x.xp.array(x.array)) if copy and not chainer.config.enable_backprop else x

    def astype(self, x: Array, dtype: Any, copy: bool = True) -> Array:
        if isinstance(x, chainer.Variable) and np.dtype(dtype).kind == x.dtype.kind == "f":
            return self.asarray(F.cast(x, dtype), copy=copy and x.dtype == dtype)
        return _held(chainer.as_array(x).astype(dtype))

    sigmoid = staticmethod(F.sigmoid)
    relu = staticmethod(F.relu)
    softplus = staticmethod(F.softplus)
    softmax = staticmethod(F.softmax)

    def sum(self, x: Array, axis: Any = None, keepdims: bool = False) -> Array:
        # iDeep aborts at a negative axis, and fails to keep all the axes.
        if axis is None:
            return F.sum(x).reshape((1,) * x.ndim) if keepdims else F.sum(x)
        return F.sum(x, composed.axes_of(x, axis), keepdims)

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
        return F.concat(arrays, axis % arrays[0].ndim)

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

    def take_along_axis(self, x: Array, indices: Array, axis: int = -1) -> Array:
        places = self.arange(x.size).reshape(x.shape)
        return F.flatten(x)[self._on_bare_arrays("take_along_axis")(places, indices, axis)]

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
