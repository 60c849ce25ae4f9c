"""Where CuPy's users fuse: each kernel here saves launches, and passes over memory."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Sequence

import cupy

from benchgrid.backends.base import Backend, Call
from benchgrid.model.cells import Case
from benchgrid.namespace import Array, Namespace
from benchgrid.namespace.updates import Update
from benchgrid.workloads.garch import LOG_TWO_PI

# A kernel's arguments may take 4 KiB.
_MOST_ADDENDS = 16
_ADDED_ATOMICALLY = ("int32", "uint32", "uint64", "float16", "float32", "float64")


def _kernel(name: str, inputs: str, outputs: str, code: str) -> Any:
    """All arrays have the one type T. A bare 0.5 would be a double, so constants are T(0.5)."""
    typed = (", ".join(f"T {one}" for one in names.split()) for names in (inputs, outputs))
    return cupy.ElementwiseKernel(*typed, code, f"benchgrid_{name}")


_sigmoid = _kernel("sigmoid", "x", "y", "y = 1 / (1 + exp(-x))")
_softplus = _kernel("softplus", "x", "y", "y = (x + fabs(x)) / 2 + log1p(exp(-fabs(x)))")
_raised = _kernel("raised", "x top", "y", "y = exp(x - top)")
_variance = _kernel("variance", "h s omega alpha beta", "y", "y = omega + alpha * s + beta * h")
_leak = _kernel("leak", "a wa vu b", "y", "y = (a + tanh(wa + vu + b)) / 2")
_advance = _kernel(
    "advance", "x mr u z", "y r", "y = T(0.9) * x + T(0.1) * (mr + u * z); r = tanh(y)"
)
_learn = _kernel("learn", "w k rk z f", "y ck", "ck = k / (T(1) + rk); y = w - (z - f) * ck")
_downdate = _kernel("downdate", "p ck k", "y", "y = p - ck * k")


@functools.lru_cache(maxsize=None)
def _adder(count: int) -> Any:
    names = [f"x{index}" for index in range(count)]
    return _kernel(f"add_{count}", " ".join(names), "y", f"y = {' + '.join(names)}")


class CupyUpdate(Update):
    __slots__ = ()

    def repeatedly(self, operation: str, value: Any) -> None:
        x = self.x
        if operation == "add" and x.dtype.name in _ADDED_ATOMICALLY:
            cupy.add.at(x, self.index, value)
            return
        places = cupy.reshape(cupy.arange(x.size), x.shape)[self.index]
        values = cupy.ravel(cupy.broadcast_to(cupy.asarray(value, x.dtype), places.shape))
        places, combine = cupy.ravel(places), operator.add if operation == "add" else operator.mul
        while places.size:  # each pass serves every place once
            once, first = cupy.unique(places, return_index=True)
            index = cupy.unravel_index(once, x.shape)
            x[index] = combine(x[index], values[first])
            remains = cupy.ones(places.size, bool)
            remains[first] = False
            places, values = places[remains], values[remains]


class CupyNamespace(Namespace):
    at = CupyUpdate

    def where(self, condition: Array, *choices: Array) -> Array:
        # CuPy takes only an array, and a test of a loop's index is Python's bool.
        return cupy.where(cupy.asarray(condition), *choices)

    def repeat(self, x: Array, repeats: Any, axis: int | None = None) -> Array:
        counts = repeats.get().tolist() if isinstance(repeats, cupy.ndarray) else repeats
        return cupy.repeat(x, counts, axis)

    def matmul(self, a: Array, b: Array) -> Array:
        # cupy.matmul is a generalised ufunc, whose dispatch in Python outlasts a small product.
        return a.dot(b) if a.ndim <= 2 and b.ndim <= 2 else cupy.matmul(a, b)

    def add_n(self, arrays: Sequence[Array]) -> Array:
        total = arrays[0]
        for start in range(1, len(arrays), _MOST_ADDENDS):
            group = arrays[start : start + _MOST_ADDENDS]
            total = _adder(len(group) + 1)(total, *group)
        return total

    def sigmoid(self, x: Array) -> Array:
        return _sigmoid(x)

    def softplus(self, x: Array) -> Array:
        return _softplus(x)

    def softmax(self, x: Array, axis: int) -> Array:
        raised = _raised(x, x.max(axis=axis, keepdims=True))
        raised /= raised.sum(axis=axis, keepdims=True)
        return raised


def _garch(y: Array, *model: Array) -> Array:
    squares = y * y
    variances = [squares.mean()]
    for square in squares[:-1]:
        variances.append(_variance(variances[-1], square, *model))
    h = cupy.stack(variances)
    return -0.5 * ((y.size - 1) * LOG_TWO_PI + (cupy.log(h) + squares / h).sum())


def _echo_state(w: Array, v: Array, b: Array, r: Array, signal: Array) -> Array:
    a, outputs = cupy.zeros_like(b), []
    for u in signal:
        a = _leak(a, w.dot(a), v.dot(u), b)
        outputs.append(r.dot(a))
    return cupy.stack(outputs)


def _force(m: Array, u: Array, x: Array, z: Array, p: Array, f_odd: Array, steps: int) -> Any:
    r, w, zs = cupy.tanh(x), cupy.zeros_like(x), []
    for t in range(steps):
        x, r = _advance(x, m.dot(r), u, z)
        z = w.dot(r)
        zs.append(z)
        if t % 2:
            k = p.dot(r)
            w, ck = _learn(w, k, r.dot(k), z, f_odd[t // 2])
            p = _downdate(p, ck[:, None], k)
    return cupy.stack(zs), w


def _native(function: Callable[..., Any], *axes: str) -> Callable[..., Call]:
    def make(backend: Backend, case: Case, inputs: Sequence[Any]) -> Call:
        arrays = [backend.put(array) for array in inputs]
        backend.wait(arrays)
        sizes = [case.params[axis] for axis in axes]
        mode = "native" if backend.mode == "eager" else f"native+{backend.mode}"
        return Call(backend.waiting(function, *arrays, *sizes), mode)

    return make


NATIVES = {
    ("garch", "forward"): _native(_garch),
    ("echo_state", "forward"): _native(_echo_state),
    ("force", "forward"): _native(_force, "steps"),
}
