"""`xp` from minpy.numpy.

Where MinPy has no gradient for an operation, or one that is wrong for vectors, for some axes or
in float32, the operation is a custom primitive. Each is still one dispatch to one kernel.
"""

from __future__ import annotations

import itertools
from typing import Any, Callable, Sequence

import minpy.array
import minpy.core
import minpy.numpy
import numpy as np
from minpy.array import Value, wrap
from minpy.array_variants import ArrayType
from minpy.primitive import Primitive
from minpy.tape import global_tape

from benchgrid.backends.minpy.kernels import Kernels
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array, Namespace

_MINPYS_OWN = (
    *("abs", "cos", "exp", "log", "sin", "sqrt", "tanh", "maximum", "minimum", "expand_dims"),
)


def _allow_new_axes() -> None:
    """MinPy takes whatever is not a slice for an array, and so trips over `x[..., None]`."""
    convert = minpy.array._make_numpy_index

    def converted(index: Any) -> Any:
        if getattr(index, "dtype", None) == np.bool_:  # MinPy would take it for zeros and ones
            raise Unsupported("MinPy cannot index by a mask")
        return index if index is None or index is Ellipsis else convert(index)

    minpy.array._make_numpy_index = converted


class MinpyNamespace(Namespace):
    has_autodiff = True

    def __init__(self, kernels: Kernels, variant: int) -> None:
        """Make it once the policy is set. `kernels` work on the bare arrays of that `variant`."""
        super().__init__(**{name: getattr(minpy.numpy, name) for name in _MINPYS_OWN})
        _allow_new_axes()
        self.variant, self._kernels = variant, kernels
        k, primitive = kernels, self.primitive
        self.log1p = primitive(k.log1p, lambda g, ans, x: g / (1 + x))
        self.square = primitive(k.square, lambda g, ans, x: 2 * g * x)
        self.ones_like = primitive(k.ones_like, lambda g, ans, x: k.zeros_like(x))
        self.zeros_like = primitive(k.zeros_like, lambda g, ans, x: ans)
        self.sum = primitive(k.sum, self._spread)
        self.mean = primitive(k.mean, self._mean_gradient)
        self.max = primitive(k.max, self._extreme_gradient)
        self.min = primitive(k.min, self._extreme_gradient)
        self.matmul = primitive(k.matmul, self._left_gradient, self._right_gradient)
        self.permute_dims = primitive(
            k.permute_dims, lambda g, ans, x, axes: k.permute_dims(g, np.argsort(axes).tolist())
        )
        self.roll = primitive(
            k.roll, lambda g, ans, x, shift, axis=None: k.roll(g, -shift, axis=axis)
        )
        self._take = primitive(k.take, lambda g, ans, *arguments: k.take_gradient(g, *arguments))
        self._where = primitive(
            k.where,
            None,
            lambda g, ans, condition, x, y: self._shrink(k.where(condition, g, 0.0), x),
            lambda g, ans, condition, x, y: self._shrink(k.where(condition, 0.0, g), y),
        )
        if variant == ArrayType.MXNET:
            self._use_fused_activations()

    def _use_fused_activations(self) -> None:
        k = self._kernels

        def softmax_gradient(g: Array, ans: Array, x: Array, axis: int) -> Array:
            return ans * (g - k.sum(g * ans, axis, keepdims=True))

        vars(self).update(
            sigmoid=self.primitive(k.sigmoid, lambda g, ans, x: g * ans * (1 - ans)),
            softmax=self.primitive(k.softmax, softmax_gradient),
        )

    def primitive(self, kernel: Callable[..., Any], *gradients: Any) -> Any:
        """A MinPy operation. `gradients[i](g, ans, *arguments)` is that of argument i."""

        def deferred(gradient: Callable[..., Array]) -> Callable[..., Any]:
            return lambda *given, **options: lambda g: gradient(g, *given, **options)

        made = Primitive(kernel, self.variant)
        for position, gradient in enumerate(gradients):
            if gradient:
                made.def_grad(deferred(gradient), position)
        return made

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        return minpy.numpy.reshape(x, tuple(shape))

    def logaddexp(self, x: Array, y: Array) -> Array:
        return self.maximum(x, y) + self.log1p(self.exp(-abs(x - y)))

    def where(self, condition: Array, x: Array, y: Array) -> Array:
        # Off the tape, or MinPy would look for the gradient of the comparison.
        bare = condition.get_data(self.variant) if isinstance(condition, Value) else condition
        return self._where(bare, x, y)

    def outer(self, x: Array, y: Array) -> Array:
        return self.reshape(x, (-1, 1)) * y

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return self._take(x, indices, axis % len(x.shape))

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        def parts(bare: Sequence[Array]) -> list[slice]:
            ends = [0, *itertools.accumulate(one.shape[axis] for one in bare)]
            return [slice(start, end) for start, end in zip(ends, ends[1:])]

        return self._join(self._kernels.concat, arrays, axis, parts)

    def stack(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return self._join(self._kernels.stack, arrays, axis, lambda bare: range(len(bare)))

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        rows, classes = logits.shape
        shifted = logits - self.max(wrap(logits.get_data(self.variant)), axis=1, keepdims=True)
        starts = minpy.numpy.arange(0, rows * classes, classes, dtype=labels.dtype)
        chosen = self.take(self.reshape(shifted, (-1,)), starts + labels)
        return self.sum(self.log(self.sum(self.exp(shifted), axis=1)) - chosen)

    def scan(
        self, step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]
    ) -> tuple[Any, Array]:
        # As its users do, for whom MinPy's own indexing would go through the host.
        is_bare = self.variant == ArrayType.MXNET and not xs.is_marked_for_bp(global_tape())
        rows = xs.get_data(self.variant) if is_bare else xs
        return super().scan(step, carry, (wrap(rows[t]) for t in range(xs.shape[0])), consts)

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        if not isinstance(x, tuple):
            gradient, value = minpy.core.grad_and_loss(lambda x: function(self, x, *consts))(x)
            return value, gradient
        found, value = minpy.core.grad_and_loss(
            lambda *xs: function(self, xs, *consts), range(len(x))
        )(*x)
        # MinPy gives a bare 0.0 for an array that the function does not use.
        return value, tuple(
            gradient if isinstance(gradient, Value) else self.zeros_like(one)
            for one, gradient in zip(x, found if len(x) > 1 else [found])
        )

    def _join(
        self, kernel: Any, arrays: Sequence[Array], axis: int, parts: Callable[..., Any]
    ) -> Array:
        """Each array is an argument of its own, since the tape does not look inside a list."""

        def gradients(ans: Array, *bare: Array) -> Callable[[Array], list[Array]]:
            before = [slice(None)] * (axis % ans.ndim)
            return lambda g: [
                g[(*before, part)].reshape(one.shape) for part, one in zip(parts(bare), bare)
            ]

        join = Primitive(lambda *bare: kernel(bare, axis), self.variant)
        return join.def_multiple_grad(gradients, tuple(range(len(arrays))))(*arrays)

    def _spread(
        self, g: Array, ans: Array, x: Array, axis: Any = None, keepdims: bool = False
    ) -> Array:
        reduced = range(x.ndim) if axis is None else np.atleast_1d(axis) % x.ndim
        shape = tuple(1 if index in reduced else size for index, size in enumerate(x.shape))
        return self._kernels.spread(g, shape, x)

    def _mean_gradient(self, g: Array, ans: Array, x: Array, *where: Any, **how: Any) -> Array:
        return self._spread(g * (int(ans.size) / int(x.size)), ans, x, *where, **how)

    def _extreme_gradient(self, g: Array, ans: Array, x: Array, *where: Any, **how: Any) -> Array:
        is_extreme = x == self._spread(ans, ans, x, *where, **how)
        return self._spread(g, ans, x, *where, **how) * is_extreme

    def _left_gradient(self, g: Array, ans: Array, a: Array, b: Array) -> Array:
        g, left, right = self._as_matrices(g, ans, a, b)
        return self._shrink(self._kernels.times_transpose(g, right), left).reshape(a.shape)

    def _right_gradient(self, g: Array, ans: Array, a: Array, b: Array) -> Array:
        g, left, right = self._as_matrices(g, ans, a, b)
        return self._shrink(self._kernels.transpose_times(left, g), right).reshape(b.shape)

    def _as_matrices(self, g: Array, ans: Array, a: Array, b: Array) -> tuple[Array, Array, Array]:
        if min(a.ndim, b.ndim) > 1:
            return g, a, b
        shape = ans.shape
        if b.ndim == 1:
            b, shape = b.reshape((-1, 1)), (*shape, 1)
        if a.ndim == 1:
            a, shape = a.reshape((1, -1)), (*shape[:-1], 1, shape[-1])
        # Under NumPy, the gradient of a scalar may be a Python number.
        return (np.full(shape, g, a.dtype) if np.isscalar(g) else g.reshape(shape)), a, b

    def _shrink(self, g: Array, x: Array) -> Array:
        """Sum a gradient over the axes along which x was broadcast."""
        if g.shape == x.shape:
            return g
        padded = (1,) * (g.ndim - x.ndim) + x.shape
        axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
        return self._kernels.sum(g, axes, keepdims=True).reshape(x.shape)
