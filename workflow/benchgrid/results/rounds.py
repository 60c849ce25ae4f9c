"""A cell's rounds, combined into its published figures."""

from __future__ import annotations

import functools
import json
import math
import statistics
from typing import Any, Sequence

import numpy as np
from scipy.special import stdtrit

from benchgrid.cells import Status

CONFIDENCE = 0.95


@functools.cache
def _t_quantile(degrees_of_freedom: int) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def estimate(round_medians: Sequence[float]) -> dict[str, float]:
    """Student's t on the logs, since noise between processes scales a time rather than shifts it.

    Samples within a round share a process and a moment, so they count as one observation.
    """
    logs = [math.log(median) for median in round_medians]
    centre, count = statistics.fmean(logs), len(logs)
    if count == 1:
        return {"median_s": round_medians[0]}
    spread = math.sqrt(sum((one - centre) ** 2 for one in logs) / (count - 1))
    reach = _t_quantile(count - 1) * spread / math.sqrt(count)
    return {
        "median_s": math.exp(centre),
        "ci_low_s": math.exp(centre - reach),
        "ci_high_s": math.exp(centre + reach),
        "log_sd": spread,
    }


def combined_details(rounds: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The first round's, but with the median over rounds of each time in a list `*_values`."""
    return {
        key: np.median([one[key] for one in rounds], axis=0).tolist()
        if key.endswith("_values")
        else value
        for key, value in (rounds[0] if rounds else {}).items()
        if all(key in one for one in rounds)
    }


def combine_rounds(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Summary columns. Only the last record can be a failure, and then no time is given."""
    last = records[-1]
    observed = last.get("observed", {})
    details = combined_details([one["details"] for one in records if "details" in one])
    errors = [one["rel_error"] for one in records if one.get("rel_error") is not None]
    row = {
        "status": last["status"],
        "reason": last["reason"],
        "rel_error": max(errors, default=None),
        "framework_version": last.get("framework_version"),
        "observed_threads": observed.get("threads"),
        **{name: observed.get(name) for name in ("blas", "blas_kernel", "tf32")},
        "warning": next((one["warning"] for one in records if one.get("warning")), None),
        "elements": details.pop("elements", None),
    }
    if last["status"] != Status.OK:
        return row

    def middle(name: str) -> float | None:
        values = [one[name] for one in records if one[name] is not None]
        return statistics.median_low(values) if values else None

    return {
        **row,
        **estimate([statistics.median(one["per_call_s"]) for one in records]),
        **{name: middle(name) for name in ("first_call_s", "peak_memory_bytes", "cpu_cores_used")},
        "rounds": len(records),
        "value": records[0]["value"],
        "mode": last["mode"],
        **{name: details.pop(name, None) for name in ("parameter_count", "accuracy")},
        "details": json.dumps(details) if details else None,
    }
