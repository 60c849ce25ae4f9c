"""A worker that imports its revision once, where each of its cells would import it again."""

from __future__ import annotations

import contextlib
import importlib
import os
from typing import Any

from benchgrid import launch


def with_project(service: str, arguments: dict[str, Any], imports: list[str]) -> Any:
    module, name = service.split(":")
    made = getattr(importlib.import_module(module), name)(**arguments)
    its_own = launch.project_modules(os.environ[launch.PROJECT])
    for one in imports:
        if one.partition(".")[0] in its_own:
            with contextlib.suppress(Exception):  # it fails again in the cell that needs it
                importlib.import_module(one)
    return made
