"""Single operations on bare arrays, for the primitives that MinPy lacks or cannot differentiate."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import minpy.numpy
import mxnet.numpy as mx_np
import numpy as np
from minpy.array_variants import ArrayType
from minpy.primitive import Primitive
from mxnet import autograd, nd

from benchgrid.namespace import Array, Namespace


class Kernels(Namespace):
    def times_transpose(self, a: Array, b: Array) -> Array:
        return self.matmul(a, self.matrix_transpose(b))

    def transpose_times(self, a: Array, b: Array) -> Array:
        return self.matmul(self.matrix_transpose(a), b)


class NumpyKernels(Kernels):
    def spread(self, gradient: Array, shape: Sequence[int], like: Array) -> Array:
        """A reduction's gradient, in `shape`, repeated to the shape and dtype of `like`."""
        return np.full_like(like, np.reshape(gradient, shape))

    def take_gradient(self, gradient: Array, x: Array, indices: Array, axis: int) -> Array:
        total = np.zeros_like(x)
        places: Any = (*[slice(None)] * axis, indices)
        np.add.at(total, places, gradient)
        return total


def _through_mx_np(function: Callable[..., Array]) -> Callable[..., Array]:
    """MinPy holds mx.nd arrays, but only mx.np has this operation with NumPy's broadcasting."""

    def kernel(*operands: Array, **options: Any) -> Array:
        views = (x.as_np_ndarray() if isinstance(x, nd.NDArray) else x for x in operands)
        return function(*views, **options).as_nd_ndarray()

    return kernel


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    def kernel(x: Array, axis: Any = None, keepdims: bool = False) -> Array:
        reduced = function(x, axis=axis, keepdims=keepdims)
        # mx.nd gives a scalar the shape (1,).
        whole = axis is None or np.size(axis) == x.ndim
        return reduced.reshape(()) if whole and not keepdims else reduced

    return kernel


def _replayed(function: Callable[[Array], Array], x: Array, gradient: Array) -> Array:
    """MXNet has the gradients of its indexing operators, but gives them only through autograd."""
    x = x.detach()
    x.attach_grad()
    with autograd.record():
        y = function(x)
    y.backward(gradient)
    return x.grad


class MxnetKernels(Kernels):
    def __init__(self) -> None:
        super().__init__(
            nd,
            **{name: _reduction(getattr(nd, name)) for name in ("sum", "mean", "max", "min")},
            **{name: _through_mx_np(getattr(mx_np, name)) for name in ("where", "roll")},
            sigmoid=nd.sigmoid,
        )
        self._matmul = _through_mx_np(mx_np.matmul)

    def matmul(self, a: Array, b: Array) -> Array:
        if max(a.ndim, b.ndim) > 2:
            return self._matmul(a, b)
        return nd.dot(a, b).reshape(()) if a.ndim == b.ndim == 1 else nd.dot(a, b)

    def times_transpose(self, a: Array, b: Array) -> Array:
        if a.ndim == b.ndim == 2:
            return nd.dot(a, b, transpose_b=True)
        return super().times_transpose(a, b)

    def transpose_times(self, a: Array, b: Array) -> Array:
        if a.ndim == b.ndim == 2:
            return nd.dot(a, b, transpose_a=True)
        return super().transpose_times(a, b)

    def concat(self, arrays: Sequence[Array], axis: int) -> Array:
        return nd.concat(*arrays, dim=axis)

    def stack(self, arrays: Sequence[Array], axis: int) -> Array:
        return nd.stack(*arrays, axis=axis)

    def take(self, x: Array, indices: Array, axis: int) -> Array:
        return nd.take(x, indices, axis, mode="wrap")

    def softmax(self, x: Array, axis: int) -> Array:
        return nd.softmax(x, axis=axis)

    def spread(self, gradient: Array, shape: Sequence[int], like: Array) -> Array:
        spread = gradient.reshape(shape)
        return spread if spread.shape == like.shape else nd.broadcast_like(spread, like)

    def take_gradient(self, gradient: Array, x: Array, indices: Array, axis: int) -> Array:
        return _replayed(lambda x: self.take(x, indices, axis), x, gradient)


def keep_in_mxnet() -> None:
    """Register what MinPy would otherwise do in NumPy, silently and so on the host."""

    def get_item(x: Array, index: Any) -> Array:
        return x[index] if isinstance(index, int) else x.as_np_ndarray()[index].as_nd_ndarray()

    def get_item_gradient(ans: Array, x: Array, index: Any) -> Callable[[Array], Array]:
        return lambda g: _replayed(lambda x: get_item(x, index), x, g)

    registry = minpy.numpy.__registry__
    for name, primitive in {
        "_minpy_getitem": Primitive(get_item, ArrayType.MXNET).def_grad(get_item_gradient),
        "less": Primitive(nd.lesser, ArrayType.MXNET),
        "less_equal": Primitive(nd.lesser_equal, ArrayType.MXNET),
        "mod": Primitive(nd.modulo, ArrayType.MXNET),
    }.items():
        registry.register(name, primitive)
