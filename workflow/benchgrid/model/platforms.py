"""The operating systems that benchgrid runs on."""

from __future__ import annotations

import importlib.util

from benchgrid.model.errors import UserError


def require_unix() -> None:
    """Call it before importing anything that takes a lock or starts a worker."""
    if not all(map(importlib.util.find_spec, ("fcntl", "resource"))):
        raise UserError(
            "benchgrid runs on Linux and macOS only. On Windows, run it in WSL (`wsl --install`)."
        )
