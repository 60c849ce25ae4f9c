"""Tables of functions that take `xp` first, from which a namespace is put together."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Dict

from benchgrid.model.errors import Unsupported

Array = Any
Function = Callable[..., Any]


class MissingFunction(Unsupported, AttributeError):
    """A workload asked `xp` for a function that this framework's namespace lacks."""

    @classmethod
    def named(cls, name: str) -> MissingFunction:
        return cls(f"this backend's namespace has no xp.{name}")


class Table(Dict[str, Function]):
    """By their names in `xp`, such as "linalg.solve". As a decorator, it adds a function."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix

    def __call__(self, function: Function) -> Function:
        self[self._prefix + function.__name__.strip("_")] = function
        return function


def bound(name: str, function: Function, xp: Any, own: Function | None) -> Function:
    """`function` without its first argument.

    A call that does not fit it, as with NumPy's `ddof` or PyTorch's `dim`, goes to the framework's
    `own` function of that name.
    """
    parameters = list(inspect.signature(function).parameters.values())[1:]
    kinds = [one.kind for one in parameters]
    if inspect.Parameter.VAR_KEYWORD in kinds:
        return functools.partial(function, xp)
    keywords = {one.name for one in parameters}
    is_variadic = inspect.Parameter.VAR_POSITIONAL in kinds
    most = 2**31 if is_variadic else kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD)

    def call(*arguments: Any, **options: Any) -> Any:
        if own and (len(arguments) > most or not keywords.issuperset(options)):
            return own(*arguments, **options)
        try:
            return function(xp, *arguments, **options)
        except MissingFunction as error:
            raise MissingFunction.named(name) from error

    return call
