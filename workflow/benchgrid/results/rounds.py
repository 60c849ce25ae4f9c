"""A cell's rounds, combined into its published figures."""

from __future__ import annotations

import json
import math
import statistics
from typing import Any, Sequence

import numpy as np

from benchgrid.judge.intervals import fixed_reach, spread
from benchgrid.model.cells import Status
from benchgrid.model.records import Result


def estimate(round_medians: Sequence[float]) -> dict[str, float]:
    """Student's t on the logs, since noise between processes scales a time rather than shifts it.

    Samples within a round share a process and a moment, so they count as one observation.
    """
    if len(round_medians) == 1:
        return {"median_s": round_medians[0]}
    logs = [math.log(median) for median in round_medians]
    centre, reach = statistics.fmean(logs), fixed_reach(logs)
    return {
        "median_s": math.exp(centre),
        "ci_low_s": math.exp(centre - reach),
        "ci_high_s": math.exp(centre + reach),
        "log_sd": spread(logs),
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


def combine_rounds(results: Sequence[Result]) -> dict[str, Any]:
    """Summary columns. Only the last result can be a failure, and then no time is given."""
    last = results[-1]
    observed = {name: value for one in results for name, value in one.observed.items()}
    details = combined_details([one.details for one in results if one.details])
    row = {
        "status": last.status.value,
        "reason": last.reason,
        "rel_error": max((r.rel_error for r in results if r.rel_error is not None), default=None),
        "observed_threads": observed.get("threads"),
        **{key: observed.get(key) for key in ("framework_version", "blas", "blas_kernel", "tf32")},
        "warning": max((one.warning for one in results if one.warning), key=len, default=None),
        "elements": details.pop("elements", None),
    }
    if last.status is not Status.OK:
        return row

    def middle(name: str) -> float | None:
        values = [value for one in results if (value := getattr(one, name)) is not None]
        return statistics.median_low(values) if values else None

    times, watts = estimate([one.median_s for one in results]), middle("gpu_watts")
    throttled = [one.throttled_heats for one in results if one.throttled_heats is not None]
    return {
        **row,
        **times,
        **{name: middle(name) for name in ("gpu_clock_mhz", "device_s")},
        "gpu_cache": last.gpu_cache,
        "gpu_joules": watts and watts * times["median_s"],
        "throttled_heats": sum(throttled) if throttled else None,
        **{name: middle(name) for name in ("first_call_s", "peak_memory_bytes", "cpu_cores_used")},
        "rounds": len(results),
        "value": results[0].value,
        "mode": last.mode,
        "view": any(one.view for one in results),
        **{name: details.pop(name, None) for name in ("parameter_count", "accuracy")},
        "details": json.dumps(details) if details else None,
    }
