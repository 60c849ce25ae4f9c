"""What may have tilted a run's contests, though every result is right."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from benchgrid.analysis import units
from benchgrid.analysis.cases import SETTING
from benchgrid.analysis.machines import entries
from benchgrid.analysis.units import counted, listed

# The widest instructions of the kernels that OpenBLAS and BLIS report, narrowest first.
_KERNELS = {
    "SSE": ("prescott", "core2", "penryn", "dunnington", "nehalem", "atom", "barcelona", "katmai"),
    "AVX": ("sandybridge", "bulldozer", "piledriver", "steamroller"),
    "AVX2": ("haswell", "zen", "zen2", "zen3", "excavator"),
    "AVX-512": ("skylakex", "skx", "cooperlake", "sapphirerapids"),
}
# The probe is NumPy's own product, which a better kernel can double.
_MOST_OVER_ARITHMETIC = 3
# From this many bytes a thread, how far caches can take a call past the memory's bandwidth.
_MOST_OVER_BANDWIDTH = {0: 50, 2**22: 12, 2**29: 3}


def fairness_warnings(rows: pd.DataFrame, machines: pd.DataFrame) -> list[str]:
    """`rows` is an annotated summary."""
    ok = rows[rows["status"] == "ok"]
    return [*_inherited(machines), *_narrow_kernels(ok, machines), *_past_the_roof(ok, machines)]


def _inherited(machines: pd.DataFrame) -> Iterator[str]:
    settings = {
        f"{name}={entry['variables'].get(name)}": None
        for entry in entries(machines, "software")
        for name in entry.get("inherited") or ()
    }
    if settings:
        yield (
            f"The run inherited {listed(list(settings), 6)} from its shell, which may not "
            "affect all rivals alike. Unset that, or set it under an environment's `variables`."
        )


def _narrow_kernels(ok: pd.DataFrame, machines: pd.DataFrame) -> Iterator[str]:
    order, offered = list(_KERNELS), dict(zip(machines["machine"], machines["simd"]))
    users = defaultdict(list)
    seen = ok[["machine", "blas_kernel", "environment"]].dropna().drop_duplicates()
    for machine, kernels, environment in seen.itertuples(index=False):
        for kernel in kernels.split(", "):
            level = next((name for name, its in _KERNELS.items() if kernel.lower() in its), None)
            best = offered.get(machine)
            if level and best in order and order.index(level) < order.index(best):
                users[kernel, level, best].append(environment)
    for (kernel, level, best), names in users.items():
        yield (
            f"The BLAS of {listed(list(dict.fromkeys(names)))} used its {kernel} kernel ({level}) "
            f"on a CPU that has {best}, so products can take twice as long as they need. "
            "OPENBLAS_CORETYPE or an old BLAS does that."
        )


def _past_the_roof(ok: pd.DataFrame, machines: pd.DataFrame) -> Iterator[str]:
    sound = [peak for peak in entries(machines, "peaks") if not peak.get("disturbed")]
    peaks = pd.DataFrame(sound, columns=[*SETTING, "flops_per_s", "bytes_per_s"])
    rows = ok[ok["device"] == "cpu"].merge(peaks.astype({"threads": "int64"}), on=SETTING)
    over_arithmetic = rows["flops"] / rows["time_s"] / rows["flops_per_s"]
    over_bandwidth = rows["bytes"] / rows["time_s"] / rows["bytes_per_s"]
    allowed = pd.Series(float("inf"), rows.index)
    for least, most in _MOST_OVER_BANDWIDTH.items():
        allowed = allowed.mask(rows["bytes"] / rows["threads"] >= least, most)
    rows["over"] = over_bandwidth.where(over_bandwidth > allowed).fillna(
        over_arithmetic.where(over_arithmetic > _MOST_OVER_ARITHMETIC)
    )
    rows = rows.dropna(subset="over").sort_values("over", ascending=False)
    for row in rows.head(1).itertuples():
        others = f" So did {counted(len(rows) - 1, 'other cell')}." if len(rows) > 1 else ""
        yield (
            f"{row.contender} ran {row.workload} ({row.case}) {units.ratio(row.over)} as fast as "
            f"this machine's measured roofline allows.{others} It does less work than its rivals, "
            "or the workload's `flops` or `elements` is too high."
        )
