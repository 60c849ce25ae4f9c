"""The lists that the machines table keeps as JSON."""

from __future__ import annotations

import json
import re
from typing import Any

import pandas as pd


def entries(machines: pd.DataFrame, column: str) -> list[dict[str, Any]]:
    """Those of `gpus`, `peaks` or `software`, each with its `machine`."""
    return [
        {**entry, "machine": machine}
        for machine, text in zip(machines["machine"], machines[column].fillna("[]"))
        for entry in json.loads(text)
    ]


def packages(recipe: str) -> dict[str, str]:
    """Name -> version and build, from the `name=version=build` and `name==version` lines."""
    return dict(re.findall(r"^\s*- ['\"]?([\w.-]+)==?([^\s'\"]+)", recipe, re.MULTILINE))
