"""`xp` for compiled code: Numba's own NumPy functions, and overloads for those that it lacks."""

from __future__ import annotations

import operator
from types import ModuleType
from typing import Any, Callable

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable
from numba.np.numpy_support import as_dtype

from benchgrid.backends.numba.elementary import total

# Numba can look a function up only in a module.
xp: Any = ModuleType("xp")
vars(xp).update(
    __getattr__=lambda name: getattr(np, name),
    has_autodiff=False,
    add=operator.add,
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    negative=operator.neg,
    pow=operator.pow,
    concat=np.concatenate,
    permute_dims=np.transpose,
)

Implementation = Callable[..., Any]


def _function(choose: Callable[..., Implementation]) -> Any:
    """Add to `xp` the function whose implementation `choose` picks from its arguments' types."""

    def compiled_only(*arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"Numba's xp.{name} can be called only from compiled code")

    name = compiled_only.__name__ = choose.__name__.lstrip("_")
    overload(compiled_only, prefer_literal=True, strict=False)(choose)
    setattr(xp, name, compiled_only)
    return compiled_only


def _scalar_type(value: Any) -> Any:
    return as_dtype(types.unliteral(getattr(value, "dtype", value))).type


def _is_none(value: Any) -> bool:
    return value is None or isinstance(value, (types.NoneType, types.Omitted))


@register_jitable
def _around(x: Any, axis: int) -> Any:
    """x as (before, along, after) the axis, so that one loop serves every rank."""
    axis %= x.ndim
    before = after = 1
    for i in range(x.ndim):
        before *= x.shape[i] if i < axis else 1
        after *= x.shape[i] if i > axis else 1
    return np.ascontiguousarray(x).reshape(before, x.shape[axis], after)


@register_jitable
def _shape_without(shape: Any, axis: int) -> Any:
    rest = shape[1:]
    for i in range(axis % len(shape)):
        rest = tuple_setitem(rest, i, shape[i])
    return rest


def _reduction(name: str, of_vector: Any, combine: Any) -> None:
    @numba.njit
    def along(x: Any, axis: int) -> Any:
        cube = _around(x, axis)
        out = np.empty((cube.shape[0], cube.shape[2]), cube.dtype)
        for i in range(cube.shape[0]):
            if cube.shape[2] == 1:
                out[i, 0] = of_vector(cube[i].reshape(-1))
                continue
            for k in range(cube.shape[2]):
                out[i, k] = cube[i, 0, k]
            for j in range(1, cube.shape[1]):
                for k in range(cube.shape[2]):
                    out[i, k] = combine(out[i, k], cube[i, j, k])
        return out

    def choose(x: Any, axis: Any = None, keepdims: Any = False) -> Implementation:
        keeps = getattr(keepdims, "literal_value", getattr(keepdims, "value", keepdims))
        if not isinstance(keeps, bool):
            raise TypingError("keepdims must be a constant")
        if not isinstance(x, types.Array):
            return lambda x, axis=None, keepdims=False: x
        if x.dtype == types.boolean:
            return lambda x, axis=None, keepdims=False: reduce(x.astype(np.int64), axis, keeps)
        if _is_none(axis) or x.ndim == 1:
            if keeps:
                ones = (1,) * x.ndim
                return lambda x, axis=None, keepdims=False: np.full(ones, of_vector(x.ravel()))
            return lambda x, axis=None, keepdims=False: of_vector(x.ravel())
        if not isinstance(axis, types.Integer):
            raise TypingError(f"xp.{name} takes one axis")
        if keeps:
            return lambda x, axis=None, keepdims=False: along(x, axis).reshape(
                tuple_setitem(x.shape, axis % x.ndim, 1)
            )
        return lambda x, axis=None, keepdims=False: along(x, axis).reshape(
            _shape_without(x.shape, axis)
        )

    choose.__name__ = name
    reduce = _function(choose)


_reduction("sum", total, operator.add)
_reduction("max", np.max, max)
_reduction("min", np.min, min)


@_function
def _mean(x: Any, axis: Any = None, keepdims: Any = False) -> Implementation:
    real = _scalar_type(x) if isinstance(x.dtype, types.Float) else np.float64
    keeps = getattr(keepdims, "literal_value", False)
    if _is_none(axis):
        return lambda x, axis=None, keepdims=False: xp.sum(x, None, keeps) / real(x.size)
    return lambda x, axis=None, keepdims=False: xp.sum(x, axis, keeps) / real(x.shape[axis])


@_function
def _matmul(a: Any, b: Any) -> Implementation:
    def rows_at_once(a: Any, b: Any) -> Any:
        rows = np.ascontiguousarray(a).reshape(-1, a.shape[-1])
        return np.dot(rows, b).reshape(a.shape[:-1] + b.shape[1:])

    def pair_by_pair(a: Any, b: Any) -> Any:
        if a.shape[:-2] != b.shape[:-2]:
            raise ValueError("Numba's matmul does not broadcast stacks of matrices")
        out = np.empty(a.shape[:-1] + b.shape[-1:], a.dtype)
        for index in np.ndindex(a.shape[:-2]):
            np.dot(a[index], b[index], out[index])
        return out

    if max(a.ndim, b.ndim) <= 2:
        return lambda a, b: np.dot(a, b)
    if b.ndim > 2 and a.ndim != b.ndim:
        raise TypingError("matmul of a stack of matrices needs another stack of the same rank")
    return rows_at_once if b.ndim <= 2 else pair_by_pair


@_function
def _matrix_transpose(x: Any) -> Implementation:
    return (lambda x: x.T) if x.ndim == 2 else lambda x: np.swapaxes(x, -1, -2)


@_function
def _reshape(x: Any, shape: Any) -> Implementation:
    return lambda x, shape: np.ascontiguousarray(x).reshape(shape)


@_function
def _stack(arrays: Any, axis: Any = 0) -> Implementation:
    first = arrays[0] if isinstance(arrays, types.BaseTuple) else arrays.dtype
    if isinstance(first, types.Number):
        return lambda arrays, axis=0: np.array(arrays)
    return lambda arrays, axis=0: np.stack(arrays, axis)


@_function
def _roll(x: Any, shift: Any, axis: Any = None) -> Implementation:
    def along(x: Any, shift: int, axis: Any = None) -> Any:
        cube = _around(x, axis)
        out = np.empty_like(cube)
        length = cube.shape[1]
        ahead = shift % length
        for i in range(cube.shape[0]):
            for j in range(length):
                to = j + ahead - (length if j + ahead >= length else 0)
                for k in range(cube.shape[2]):
                    out[i, to, k] = cube[i, j, k]
        return out.reshape(x.shape)

    return (lambda x, shift, axis=None: np.roll(x, shift)) if _is_none(axis) else along


@_function
def _zeros_like(x: Any) -> Implementation:
    zero = _scalar_type(x)(0)
    return (lambda x: np.zeros_like(x)) if isinstance(x, types.Array) else lambda x: zero


@_function
def _ones_like(x: Any) -> Implementation:
    one = _scalar_type(x)(1)
    return (lambda x: np.ones_like(x)) if isinstance(x, types.Array) else lambda x: one


@_function
def _where(condition: Any, a: Any, b: Any) -> Implementation:
    # A whole number beside a float32 array would make Numba's result float64.
    if not isinstance(condition, types.Array):
        real = _scalar_type(b if isinstance(a, types.Integer) else a)
        if isinstance(a, types.Number) and isinstance(b, types.Number):
            return lambda condition, a, b: real(a) if condition else real(b)
    if isinstance(a, types.Integer):
        like_b = _scalar_type(b)
        return lambda condition, a, b: np.where(condition, like_b(a), b)
    if isinstance(b, types.Integer):
        like_a = _scalar_type(a)
        return lambda condition, a, b: np.where(condition, a, like_a(b))
    return lambda condition, a, b: np.where(condition, a, b)


@_function
def _add_n(arrays: Any) -> Implementation:
    def add_n(arrays: Any) -> Any:
        out = arrays[0].copy()
        for i in range(1, len(arrays)):
            out += arrays[i]
        return out

    return add_n


@_function
def _sigmoid(x: Any) -> Implementation:
    one = _scalar_type(x)(1)
    return lambda x: one / (one + np.exp(-x))


@_function
def _relu(x: Any) -> Implementation:
    zero = _scalar_type(x)(0)
    return lambda x: np.maximum(x, zero)


@_function
def _softplus(x: Any) -> Implementation:
    zero = _scalar_type(x)(0)
    return lambda x: np.maximum(x, zero) + np.log1p(np.exp(-np.abs(x)))


@_function
def _softmax(x: Any, axis: Any) -> Implementation:
    def softmax(x: Any, axis: int) -> Any:
        raised = np.exp(x - xp.max(x, axis, True))
        return raised / xp.sum(raised, axis, True)

    return softmax


@_function
def _cross_entropy(logits: Any, labels: Any) -> Implementation:
    def cross_entropy(logits: Any, labels: Any) -> Any:
        losses = np.empty(labels.size, logits.dtype)
        for i in range(labels.size):
            top = np.max(logits[i])
            losses[i] = np.log(total(np.exp(logits[i] - top))) + top - logits[i, labels[i]]
        return total(losses)

    return cross_entropy


@_function
def _scan(step: Any, carry: Any, xs: Any, consts: Any) -> Implementation:
    def scan(step: Any, carry: Any, xs: Any, consts: Any) -> Any:
        state, y = step(xp, carry, xs[0], consts)
        first = np.asarray(y)
        ys = np.empty((len(xs),) + first.shape, first.dtype)  # noqa: RUF005 (Numba needs the +)
        ys[0] = y
        for t in range(1, len(xs)):
            state, y = step(xp, state, xs[t], consts)
            ys[t] = y
        return state, ys

    return scan


@_function
def _value_and_grad(function: Any, x: Any, consts: Any) -> Implementation:
    raise TypingError("the framework has no automatic differentiation")
