"""Other ways to compute an array workload: rival algorithms, and code for one framework."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Sequence, TypeVar

from benchgrid import plugins
from benchgrid.workloads.base import snake_case

_Function = TypeVar("_Function", bound=Callable[..., Any])
# A workload's own `run`, and the version that a backend has built in.
PORTABLE, NATIVE = "portable", "native"


@dataclass(frozen=True)
class Implementation:
    workload: str
    phase: str
    name: str
    # Empty where it is written over `xp`, and so runs in all.
    backends: tuple[str, ...]
    compiles: bool
    function: Callable[..., Any]
    source: str


_registered: dict[str, list[Implementation]] = {}


def implementation(
    workload: str | type,
    *,
    backend: str | Sequence[str] = (),
    name: str | None = None,
    phase: str = "forward",
    compile: bool = True,
) -> Callable[[_Function], _Function]:
    """Make `function(xp, arrays...)` another way to compute a workload, given by name or class.

    With `backend` it is hand-written for those backends, and otherwise a rival algorithm in all.
    `compile=False` calls it as it is, for a kernel that is compiled already.
    """
    if not isinstance(workload, (str, type)):
        raise TypeError('name the workload, as in @implementation("rms_norm")')
    if isinstance(workload, type):
        workload = vars(workload).get("_benchgrid_name") or snake_case(workload.__name__)
    its_workload, backends = str(workload), (backend,) if isinstance(backend, str) else backend

    def decorate(function: _Function) -> _Function:
        source = plugins.loading() or plugins.source_of(function.__module__)
        made = Implementation(
            its_workload, phase, name or function.__name__, (*backends,), compile, function, source
        )
        _registered.setdefault(source, []).append(made)
        return function

    return decorate


def implementations_in(plugin_files: Sequence[str]) -> list[Implementation]:
    """Those of plugin files that have been loaded."""
    return [one for file in plugin_files for one in _registered.get(file, ())]


def find_implementation(source: str, place: int) -> Implementation:
    plugins.load(source)
    return _registered[source][place]
