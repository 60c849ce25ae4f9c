"""An axis as people write it, turned into values that a table and a config can hold."""

from __future__ import annotations

import math
from typing import Any, Iterable, Mapping

import numpy as np


def read_axis(axis: str, written: Any) -> tuple[list[Any], dict[str, Any]]:
    """Its values, and for any that is only a name, the object that the name stands for."""
    if isinstance(written, Mapping):
        pairs = [(str(name), value) for name, value in written.items()]
    else:
        pairs = [(_plain(axis, value), value) for value in _listed(written)]
    if not pairs:
        raise ValueError(f"the axis {axis} has no values")
    named: dict[str, Any] = {}
    for name, value in pairs:
        is_name = isinstance(name, str) and (not isinstance(value, str) or name != value)
        if is_name and named.setdefault(name, value) is not value:
            raise ValueError(f'two values of the axis {axis} are both "{name}". {_naming(axis)}')
    return [name for name, _ in pairs], named


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, (list, tuple)) else value


def as_lists(value: Any) -> Any:
    """As JSON gives it back."""
    return list(map(as_lists, value)) if isinstance(value, tuple) else value


def _listed(written: Any) -> list[Any]:
    if isinstance(written, np.ndarray):
        # np.logspace and its kin give sizes as floats, some of them a hair off.
        is_float = written.dtype.kind == "f" and np.isfinite(written).all()
        if is_float and np.allclose(written, np.rint(written), rtol=1e-12, atol=0):
            written = np.rint(written).astype(np.int64)
        return list(np.atleast_1d(written).tolist())
    if isinstance(written, (set, frozenset)):
        return sorted(written, key=str)
    is_one = isinstance(written, (str, type)) or not isinstance(written, Iterable)
    return [written] if is_one else list(written)


def _plain(axis: str, value: Any, is_inner: bool = False) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, (list, tuple)):
        return tuple(_plain(axis, one, is_inner=True) for one in value)
    is_nan = isinstance(value, float) and math.isnan(value)
    if value is None or (isinstance(value, (int, float, str)) and not is_nan):
        return value
    name = str(value) if isinstance(value, (np.dtype, complex)) else getattr(value, "__name__", "")
    if is_inner or not name:
        what = "NaN" if is_nan else f"a value of type {type(value).__name__}"
        raise ValueError(f"the axis {axis} holds {what}, which has no name. {_naming(axis)}")
    return name.strip("<>")


def _naming(axis: str) -> str:
    return f'Name its values, as in "{axis}": {{"first": ..., "second": ...}}'
