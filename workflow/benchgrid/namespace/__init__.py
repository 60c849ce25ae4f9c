"""`xp`: the array functions that a workload may use, whatever the framework."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Mapping, Sequence

from benchgrid.model.errors import Unsupported
from benchgrid.namespace import composed, dtypes, fft, linalg, numpy_like, standard
from benchgrid.namespace.table import Array, Function, MissingFunction, bound
from benchgrid.namespace.updates import Update

__all__ = ["Array", "MissingFunction", "Namespace"]

NAMES = (
    *standard.FUNCTIONS,
    *(f"linalg.{name}" for name in standard.LINALG),
    *(f"fft.{name}" for name in standard.FFT),
)
_COMPOSED = {**composed.TABLE, **dtypes.TABLE, **linalg.TABLE, **fft.TABLE}


class Part:
    """`xp.linalg` or `xp.fft`. A name outside the standard is the framework's."""

    def __init__(self, name: str, module: Any) -> None:
        self._name, self._module = name, getattr(module, name, None)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(self._module, name):
            return getattr(self._module, name)
        raise MissingFunction.named(f"{self._name}.{name}")


class Namespace:
    """The array API standard, made from a NumPy-like `module`.

    Each function is the first of: a keyword, a method, the module's (adapted where it departs from
    the standard), and one composed from others. Any other name is the module's.
    """

    __array_api_version__ = standard.VERSION
    has_autodiff = False
    # Whether the module's functions can be taken to mean what the standard's do.
    borrows = True
    # That of whole numbers in a new array. None leaves it to the module.
    default_integer: Any = None
    at: Any = Update
    add = staticmethod(operator.add)
    subtract = staticmethod(operator.sub)
    multiply = staticmethod(operator.mul)
    divide = staticmethod(operator.truediv)
    negative = staticmethod(operator.neg)
    pow = staticmethod(operator.pow)

    def __init__(self, module: Any = None, **functions: Any) -> None:
        self.module = module
        self.linalg, self.fft = Part("linalg", module), Part("fft", module)
        vars(self).update(standard.CONSTANTS)
        adapters = numpy_like.adapters(module) if self.borrows else {}
        for name in (*NAMES, *standard.DTYPES, "outer"):
            own = self._own(name) if self.borrows else None
            if hasattr(type(self), name):
                continue
            if name in adapters or (own is None and name in _COMPOSED):
                self.adapt({name: adapters.get(name) or _COMPOSED[name]})
            elif own is not None:
                self.define({name: own})
        self.define(functions)
        self.compute_in("float64")

    def __getattr__(self, name: str) -> Any:
        module = vars(self).get("module")
        if not name.startswith("_") and hasattr(module, name):
            return getattr(module, name)
        raise MissingFunction.named(name)

    def __array_namespace_info__(self) -> dtypes.Info:
        return dtypes.Info(self)

    def define(self, functions: Mapping[str, Any]) -> None:
        """By names such as "sum" and "linalg.solve"."""
        for name, function in functions.items():
            part, _, last = name.rpartition(".")
            vars(getattr(self, part) if part else self)[last] = function

    def adapt(self, functions: Mapping[str, Function]) -> None:
        """As `define`, for functions that take `xp` first."""
        self.define({k: bound(k, one, self, self._own(k)) for k, one in functions.items()})

    def compute_in(self, dtype: str) -> None:
        """Make this the dtype of the floats that are created without one."""
        pairs = "complex128" if dtype == "float64" else "complex64"
        self.default_float = getattr(self, dtype, dtype)
        self.default_complex = getattr(self, pairs, pairs)

    def _own(self, name: str) -> Any:
        part, _, last = name.rpartition(".")
        module = getattr(self.module, part, None) if part else self.module
        found = getattr(module, numpy_like.NUMPY_1_NAMES.get(name, last), None)
        return getattr(module, last, None) if found is None else found

    def matrix_transpose(self, x: Array) -> Array:
        rank = len(x.shape)
        return self.permute_dims(x, (*range(rank - 2), rank - 1, rank - 2))

    def add_n(self, arrays: Sequence[Array]) -> Array:
        return functools.reduce(operator.add, arrays)

    def sigmoid(self, x: Array) -> Array:
        return 1 / (1 + self.exp(-x))

    def relu(self, x: Array) -> Array:
        return self.maximum(x, 0)

    def softplus(self, x: Array) -> Array:
        # ln(1 + e^x) without overflow; NumPy's logaddexp is not vectorised, and far slower.
        return self.relu(x) + self.log1p(self.exp(-self.abs(x)))

    def softmax(self, x: Array, axis: int) -> Array:
        raised = self.exp(x - self.max(x, axis=axis, keepdims=True))
        return raised / self.sum(raised, axis=axis, keepdims=True)

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        """The sum over rows of -log softmax(row)[label]. `labels` is a vector of integers."""
        shifted = logits - self.max(logits, axis=1, keepdims=True)
        chosen = shifted[self.arange(labels.shape[0]), labels]
        return self.sum(self.log(self.sum(self.exp(shifted), axis=1)) - chosen)

    def scan(
        self, step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]
    ) -> tuple[Any, Array]:
        """Run `carry, y = step(xp, carry, x, consts)` for each x along the first axis of `xs`.

        `carry` is an array or a tuple of arrays. `step` must close over no array, so that it can
        be compiled. Returns the last carry and the stacked ys.
        """
        ys = []
        for x in xs:
            carry, y = step(self, carry, x, consts)
            ys.append(y)
        return carry, self.stack(ys)

    def loop(
        self, step: Callable[..., Any], start: Any, stop: Any, carry: Any, consts: Any = ()
    ) -> Any:
        """Run `carry = step(xp, i, carry, consts)` for i from `start` up to `stop`."""
        for i in range(int(start), int(stop)):
            carry = step(self, i, carry, consts)
        return carry

    def while_loop(
        self, condition: Callable[..., Any], step: Callable[..., Any], carry: Any, consts: Any = ()
    ) -> Any:
        """Run `carry = step(xp, carry, consts)` for as long as `condition(xp, carry, consts)`."""
        while condition(self, carry, consts):
            carry = step(self, carry, consts)
        return carry

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        """The scalar `function(xp, x, *consts)` and its gradient with respect to `x` alone.

        `x` is an array or a tuple of arrays, and the gradient is likewise.
        """
        raise Unsupported("the framework has no automatic differentiation")
