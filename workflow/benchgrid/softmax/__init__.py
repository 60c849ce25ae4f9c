"""Where to cut a vocabulary for an adaptive softmax, from what products cost on a device."""

from __future__ import annotations

import importlib
from typing import Any

from benchgrid.model.platforms import require_unix

# Imported on demand, since a worker that loads the planner's workloads has only NumPy.
_HOMES = {
    "SplitPlan": "optimise",
    "adaptive_split_cost": "model",
    "build_zipf_vocab": "vocabulary",
    "estimate_best_splits": "candidates",
    "interpolate_matmul_cost": "cost_table",
    "measure_matmul_costs": "measuring",
    "optimise_split": "optimise",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_unix()
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
