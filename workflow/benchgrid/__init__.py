"""Which framework and device is fastest for a computation, and whether to believe it.

The names here are what a plugin needs. `benchgrid.layers` and `benchgrid.softmax` are public too.
"""

import importlib
from typing import Any

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.catalog import backend
from benchgrid.errors import Unavailable, Unsupported
from benchgrid.namespace import Namespace
from benchgrid.workloads.array import workload

__version__ = "0.1.0"
__all__ = [
    "Backend",
    "Call",
    "Namespace",
    "Unavailable",
    "Unsupported",
    "backend",
    "network",
    "workload",
]


def __getattr__(name: str) -> Any:
    # On demand, so that array cells neither import the network code nor depend on its source.
    if name == "network":
        return importlib.import_module("benchgrid.workloads.network").network
    raise AttributeError(f"module 'benchgrid' has no attribute {name!r}")
