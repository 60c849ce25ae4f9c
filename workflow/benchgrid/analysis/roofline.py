"""How near each result comes to what its device's arithmetic and memory allow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import SETTING
from benchgrid.analysis.machines import entries


@dataclass(frozen=True)
class Limit:
    per_second: float
    # What the device's probe measured, if it has one.
    probed: float | None
    # The cell that beat the probe, and so sets the limit.
    raised_by: str | None


@dataclass(frozen=True)
class Roofline:
    setting: str
    device: str
    arithmetic: Limit
    bandwidth: Limit | None
    probed_with: str
    # With `flops_per_s`, `intensity` (NaN where bytes are not counted), `share` and `bound`.
    rows: pd.DataFrame


def rooflines(timed: pd.DataFrame, machines: pd.DataFrame) -> list[Roofline]:
    peaks = {tuple(peak[name] for name in SETTING): peak for peak in _sound(machines, "peaks")}
    gpu_peaks = {
        (peak["machine"], peak["dtype"], peak["device"]): peak
        for peak in _sound(machines, "gpu_peaks")
    }
    found = []
    for (*setting, device), rows in timed[timed["flops"] > 0].groupby([*SETTING, "device"]):
        on_gpu = gpu_peaks.get((*rows[["machine", "dtype"]].iloc[0], device), {})
        peak = peaks.get(tuple(setting), {}) if device == "cpu" else on_gpu
        moved = rows["bytes"].where(rows["bytes"] > 0)
        flops_per_s, bytes_per_s = rows["flops"] / rows["time_s"], moved / rows["time_s"]
        arithmetic = _limit(rows, flops_per_s, peak.get("flops_per_s"))
        bandwidth = _limit(rows, bytes_per_s, peak.get("bytes_per_s"))
        assert arithmetic
        of_arithmetic = flops_per_s / arithmetic.per_second
        of_bandwidth = bytes_per_s / (bandwidth.per_second if bandwidth else np.nan)
        placed = rows.assign(
            flops_per_s=flops_per_s,
            intensity=rows["flops"] / moved,
            share=np.fmax(of_arithmetic, of_bandwidth),
            bound=np.where(of_bandwidth > of_arithmetic, "memory", "arithmetic"),
        )
        limits = arithmetic, bandwidth, peak.get("environment", "NumPy")
        found.append(Roofline(rows["setting"].iloc[0], device, *limits, placed))
    return found


def _sound(machines: pd.DataFrame, column: str) -> list[dict[str, Any]]:
    """A peak that was measured beside other work is too low, and would flatter every result."""
    return [peak for peak in entries(machines, column) if not peak.get("disturbed")]


def _limit(rows: pd.DataFrame, rates: pd.Series, probed: float | None) -> Limit | None:
    if not rates.max() > (probed or 0):
        return Limit(probed, probed, None) if probed else None
    best = rows.loc[rates.idxmax()]
    return Limit(rates.max(), probed, f"{best['contender']} on {best['workload']} ({best['case']})")
