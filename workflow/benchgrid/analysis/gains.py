"""What a GPU, more threads or a compiler gains, each against the same case without it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import CASE, CONTEST
from benchgrid.stats.unpaired import TIMING, beats, contrast

BEST_OF_EACH = "fastest on each"
EAGER_MODES = ["eager", "native+eager"]


def _against(
    rows: pd.DataFrame, base: pd.DataFrame, on: list[str], keep: list[str]
) -> pd.DataFrame:
    """Rows with their base's `keep` as `base_*`, and the speed-up over it with its interval."""
    renamed = {name: f"base_{name}" for name in [*TIMING, "cell", *keep]}
    pairs = rows.merge(base[[*on, *renamed]].rename(columns=renamed), on=on)
    bases = pairs[[f"base_{name}" for name in TIMING]].set_axis(TIMING, axis=1)
    gain = contrast(bases, pairs)
    low, high = gain.interval()
    return pairs.assign(
        base=pairs["base_cell"],
        speed_up=gain.ratio,
        speed_up_low=low,
        speed_up_high=high,
        faster=beats(pairs, bases),
        slower=beats(bases, pairs),
    )


def gpu_gains(timed: pd.DataFrame) -> pd.DataFrame:
    """Each GPU row against the CPU: within an environment, and the fastest against the fastest.

    A cluster's GPU nodes have no CPU results, so they are set against the other machines'.
    """
    rows = timed
    if timed["environment"].nunique() > 1:
        best = timed.sort_values("median_s").drop_duplicates([*CONTEST, "device"]).sort_index()
        rows = pd.concat([best.assign(environment=BEST_OF_EACH), timed])
    # Each environment at its best, where it ran several implementations.
    rows = rows.reset_index(drop=True).sort_values("median_s", kind="stable")
    rows = rows.drop_duplicates([*CONTEST, "environment", "device"]).sort_index()
    on_cpu = rows["device"] == "cpu"
    keep = ["machine", "threads", "setting", "contender"]
    pairs = _against(rows[~on_cpu], rows[on_cpu], [*CASE, "dtype", "environment"], keep)
    alike = (pairs["machine"] == pairs["base_machine"]) & (
        pairs["threads"] == pairs["base_threads"]
    )
    return pairs[alike | ~pairs["machine"].isin(rows.loc[on_cpu, "machine"])]


def thread_gains(timed: pd.DataFrame) -> pd.DataFrame:
    """Each CPU row against the same cell with the fewest threads."""
    rows = timed[timed["device"] == "cpu"]
    alike = [*CASE, "machine", "dtype", "contender"]
    pairs = _against(rows, rows.sort_values("threads").drop_duplicates(alike), alike, ["threads"])
    pairs = pairs[pairs["threads"] > pairs["base_threads"]]
    return pairs.assign(efficiency=pairs["speed_up"] * pairs["base_threads"] / pairs["threads"])


def break_even(timed: pd.DataFrame) -> pd.DataFrame:
    """Each row that is not eager against the fastest eager one on its device.

    `calls` is the fewest, the first included, by which it has taken no longer in all. It is
    infinite if its later calls are slower, and NaN if the rounds cannot tell.
    """
    rows = timed[timed["first_call_s"].notna() & timed["mode"].notna()]
    eager, alike = rows["mode"].isin(EAGER_MODES), [*CONTEST, "device"]
    base = rows[eager].sort_values("median_s").drop_duplicates(alike)
    pairs = _against(rows[~eager], base, alike, ["first_call_s", "contender"])
    outlay = (pairs["first_call_s"] - pairs["base_first_call_s"]).clip(lower=0)
    repaid = 1 + np.ceil((outlay / (pairs["base_median_s"] - pairs["median_s"])).round(6))
    return pairs.assign(
        calls=np.select([pairs["faster"], pairs["slower"]], [repaid, np.inf], np.nan)
    )
