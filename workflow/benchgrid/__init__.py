"""Which framework and device is fastest for a computation, and whether to believe it.

The names here are what a plugin needs. `benchgrid.softmax` is the other public module.
"""

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.catalog import backend
from benchgrid.errors import Unavailable, Unsupported
from benchgrid.namespace import Namespace
from benchgrid.workloads.array import workload

__version__ = "0.1.0"
__all__ = ["Backend", "Call", "Namespace", "Unavailable", "Unsupported", "backend", "workload"]
