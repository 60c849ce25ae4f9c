"""Reading a plugin where the project that it imports is not installed.

The planner needs only the plugin's names and grids. The project is built for other Pythons, at
several revisions, and may not even import.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import sys
import types
from typing import Any, Collection, Iterator

from benchgrid.worker.imports import is_the_users


class NeedsProject(ImportError):
    """A stand-in was asked for a value."""


class _StandIn:
    """It can be named, and while the plugin is read also called, so that it may decorate."""

    def __init__(self, name: str, finder: _Finder) -> None:
        self._name, self._finder, self.__name__ = name, finder, name.rpartition(".")[2]

    def __getattr__(self, name: str) -> _StandIn:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return _StandIn(f"{self._name}.{name}", self._finder)

    def __call__(self, *arguments: Any, **_: Any) -> Any:
        if not self._finder.is_reading:
            self._refuse()
        is_decorating = len(arguments) == 1 and isinstance(arguments[0], (type, types.FunctionType))
        return arguments[0] if is_decorating else self

    def __mro_entries__(self, bases: Any) -> tuple[type, ...]:
        return ()

    def _refuse(self, *_: Any) -> Any:
        raise NeedsProject(f"{self._name} has no value while the run is planned")

    __iter__ = __float__ = __index__ = __bool__ = __getitem__ = __reduce_ex__ = _refuse
    __add__ = __radd__ = __mul__ = __rmul__ = __lt__ = __gt__ = __le__ = __ge__ = _refuse


class _Finder:
    def __init__(self, names: Collection[str]) -> None:
        self.is_reading, self._names = True, {*names} - {*sys.modules}
        self.made: list[str] = []

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.partition(".")[0] not in self._names:
            others: list[Any] = [one for one in sys.meta_path if one is not self]
            # What a library imports may be optional, and must be seen to be missing.
            if path is not None or not is_the_users(_importer()):
                return None
            if any(one.find_spec(name, None) for one in others if hasattr(one, "find_spec")):
                return None
            self._names.add(name)
        self.made.append(name)
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> Any:
        return _StandIn(spec.name, self)

    def exec_module(self, module: Any) -> None:
        """There is nothing to run."""


def _importer() -> str:
    frame: Any = sys._getframe(2)
    while "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    file = frame.f_code.co_filename
    return __file__ if file.startswith("<") else file


@contextlib.contextmanager
def standing_in(names: Collection[str] = ()) -> Iterator[None]:
    """For these top-level modules, and for any other that the user's code imports in vain."""
    finder, before = _Finder(names), sys.dont_write_bytecode
    sys.meta_path.insert(0, finder)
    sys.dont_write_bytecode = True  # the plugin's neighbours may lie in the user's checkout
    try:
        yield
    finally:
        finder.is_reading, sys.dont_write_bytecode = False, before
        sys.meta_path.remove(finder)
        for name in finder.made:
            sys.modules.pop(name, None)
