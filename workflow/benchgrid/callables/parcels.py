"""Functions and inputs on their way from the user's process to a worker."""

from __future__ import annotations

import functools
import io
import sys
import types
from typing import Any, Callable

import cloudpickle
import numpy as np

from benchgrid.layout import laid_out, span_of

Cached = type(functools.lru_cache(len))


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, (type, types.FunctionType, types.BuiltinFunctionType)):
            self.modules.add(thing.__module__)
        if type(thing) is np.ndarray and not (thing.flags.forc or thing.dtype.hasobject):
            span, steps = span_of(thing)  # pickle would close the gaps
            return laid_out, (np.array(span), thing.shape, steps)
        if isinstance(thing, Cached) and not _can_be_imported(thing):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _can_be_imported(thing: Any) -> bool:
    module = sys.modules.get(thing.__module__)
    return thing.__module__ != "__main__" and getattr(module, thing.__qualname__, None) is thing


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pack(thing: Any, modules: set[str] | None = None) -> bytes:
    """Adds to `modules` those that unpacking it will import."""
    file = io.BytesIO()
    packer = _Packer(file)
    packer.dump(thing)
    if modules is not None:
        modules |= {name for name in packer.modules if name in sys.modules} - {"__main__"}
    return file.getvalue()


unpack = cloudpickle.loads
