"""The settings that a stored run was raced and judged by."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass

import pandas as pd
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

# Its config had no such key.
FORMAT_1_RESOLUTION = 0.25


@dataclass(frozen=True)
class Settings:
    # None stands for `auto`.
    rounds: int | None
    resolution: float
    # Format 1 had none.
    time_limit_s: float | None


@functools.cache
def settings_of(config: str | None) -> Settings:
    """`config` is the YAML text that the machines table holds."""
    values = {}
    with contextlib.suppress(YAMLError, TypeError, ValueError):
        values = dict(YAML(typ="safe").load(str(config)))
    rounds = values.get("rounds")
    return Settings(
        rounds if isinstance(rounds, int) else None,
        values.get("resolution", FORMAT_1_RESOLUTION),
        values.get("time_limit_s"),
    )


def resolutions(rows: pd.DataFrame, machines: pd.DataFrame) -> pd.Series:
    """The resolution of each row's machine."""
    configs = dict(zip(machines["machine"], machines["config"]))
    found = [settings_of(configs.get(name)).resolution for name in rows["machine"]]
    return pd.Series(found, rows.index, dtype=float)
