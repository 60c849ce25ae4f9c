"""`xp` from mx.np, whose arrays broadcast and slice as NumPy's do, and from mx.npx."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import mxnet as mx
import numpy
from mxnet import np, npx

from benchgrid.backends.mxnet.spinning import SpareTeam
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array, MissingFunction, Namespace, composed
from benchgrid.namespace.dtypes import default_for
from benchgrid.namespace.updates import Update, may_repeat


def _activation(kind: str) -> Callable[[Array], Array]:
    """The operator behind Gluon's layers. Unlike np.tanh and its kin, it uses oneDNN or cuDNN."""
    return functools.partial(npx.activation, act_type=kind)


def _without_svd(*arguments: Any, **options: Any) -> Any:
    """MXNet's function of that name gives other factors."""
    raise MissingFunction.named("linalg.svd")


class MxnetUpdate(Update):
    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        if mx.autograd.is_recording():
            raise Unsupported("MXNet has no gradient for xp.at")
        parts = index if isinstance(index, tuple) else (index,)
        parts = tuple(int(one) if getattr(one, "ndim", None) == 0 else one for one in parts)
        if may_repeat(parts):
            # It adds only once where an index repeats, and writes out of bounds at a negative one.
            raise Unsupported("MXNet has no xp.at with an array as index")
        return super().__getitem__(parts)

    def set(self, value: Any) -> Array:
        return super().set(value.copy() if isinstance(value, np.ndarray) else value)


class MxnetNamespace(Namespace):
    has_autodiff = True
    at = MxnetUpdate
    default_integer = np.int64

    def __init__(self, spare_team: SpareTeam) -> None:
        self._spare_team = spare_team
        super().__init__(
            np,
            tanh=_activation("tanh"),
            sigmoid=_activation("sigmoid"),
            relu=_activation("relu"),
            softplus=_activation("softrelu"),
        )
        self.adapt({"diff": composed.diff})
        self.define({"linalg.svd": _without_svd})

    def asarray(self, x: Any, dtype: Any = None, *, copy: bool | None = None) -> Array:
        if isinstance(x, np.ndarray):
            return x.astype(x.dtype if dtype is None else dtype, copy=bool(copy))
        if dtype is None:
            dtype = getattr(x, "dtype", None) or default_for(self, numpy.asarray(x))
        host = numpy.asarray(x, dtype)
        return np.array(host, host.dtype)

    def matmul(self, a: Array, b: Array) -> Array:
        self._spare_team.hold()
        return np.matmul(a, b)

    def logaddexp(self, x: Array, y: Array) -> Array:
        return np.maximum(x, y) + np.log1p(np.exp(-np.abs(x - y)))

    def where(self, condition: Array, x: Array, y: Array) -> Array:
        # Beside a Python number, MXNet sends the array's gradient to the wrong entries.
        dtype = getattr(x, "dtype", getattr(y, "dtype", None))
        x, y = (
            one if isinstance(one, np.ndarray) else np.full((), one, dtype, ctx=condition.ctx)
            for one in (x, y)
        )
        return np.where(condition, x, y)

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        # The default mode checks the indices, and so waits for the device.
        return np.take(x, indices, axis, mode="wrap")

    def add_n(self, arrays: Sequence[Array]) -> Array:
        return mx.nd.add_n(*(array.as_nd_ndarray() for array in arrays)).as_np_ndarray()

    def softmax(self, x: Array, axis: int) -> Array:
        return npx.softmax(x, axis=axis)

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        return -np.sum(npx.pick(npx.log_softmax(logits), labels))

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        several = isinstance(x, tuple)
        variables = tuple(one.detach() for one in (x if several else [x]))
        for variable in variables:
            variable.attach_grad()
        with mx.autograd.record():
            value = function(self, variables if several else variables[0], *consts)
        value.backward()
        gradients = tuple(variable.grad for variable in variables)
        return value, gradients if several else gradients[0]


class MxnetTf32Namespace(MxnetNamespace):
    def matmul(self, a: Array, b: Array) -> Array:
        # Of MXNet's products, only those of linalg ask cuBLAS for TF32.
        if min(a.ndim, b.ndim) < 2 or a.shape[:-2] != b.shape[:-2]:
            return np.matmul(a, b)
        return mx.nd.linalg.gemm2(a.as_nd_ndarray(), b.as_nd_ndarray()).as_np_ndarray()
