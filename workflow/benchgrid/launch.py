"""Usage: python launch.py MODULE ARGS...   calls `MODULE.main(*ARGS)` in any Python.

Started by path, it exposes this package alone. Putting the driver's site-packages on the path
instead would let a library that is missing from an environment come silently from another.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

PACKAGE = os.path.dirname(os.path.abspath(__file__))
# The path of the driver's threadpoolctl.py, for an environment that has none of its own.
SPARE_THREADPOOLCTL = "BENCHGRID_THREADPOOLCTL"


class _OnlyThese:
    """Finds the named top-level modules at the given files, and no others."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in self.files:
            return None
        return importlib.util.spec_from_file_location(name, self.files[name])


if __name__ == "__main__":
    if os.path.realpath(sys.path[0]) == os.path.realpath(PACKAGE):
        del sys.path[0]
    sys.meta_path.insert(0, _OnlyThese({"benchgrid": os.path.join(PACKAGE, "__init__.py")}))
    if SPARE_THREADPOOLCTL in os.environ and sys.version_info >= (3, 9):
        sys.meta_path.append(_OnlyThese({"threadpoolctl": os.environ[SPARE_THREADPOOLCTL]}))
    importlib.import_module(sys.argv[1]).main(*sys.argv[2:])
