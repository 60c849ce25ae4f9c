"""`xp` from mx.np, whose arrays broadcast and slice as NumPy's do, and from mx.npx."""

from __future__ import annotations

import functools
from typing import Callable, Sequence

import mxnet as mx
from mxnet import np, npx

from benchgrid.backends.mxnet.spinning import SpareTeam
from benchgrid.namespace import Array, Namespace


def _activation(kind: str) -> Callable[[Array], Array]:
    """The operator behind Gluon's layers. Unlike np.tanh and its kin, it uses oneDNN or cuDNN."""
    return functools.partial(npx.activation, act_type=kind)


class MxnetNamespace(Namespace):
    has_autodiff = True

    def __init__(self, spare_team: SpareTeam) -> None:
        self._spare_team = spare_team
        super().__init__(
            np,
            tanh=_activation("tanh"),
            sigmoid=_activation("sigmoid"),
            relu=_activation("relu"),
            softplus=_activation("softrelu"),
        )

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
