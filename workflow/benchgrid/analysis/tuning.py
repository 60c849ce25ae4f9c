"""What hand-tuning, or another algorithm, gains over a workload's portable code."""

from __future__ import annotations

import numpy as np
import pandas as pd

from benchgrid.analysis.cases import CONTEST


def tuning_gains(timed: pd.DataFrame) -> pd.DataFrame:
    """A row for each workload and contender that also ran the portable code.

    `gain` is the geometric mean over its cases, and `least` and `most` are its extremes.
    """
    alike, is_portable = [*CONTEST, "environment", "device"], timed["implementation"] == "portable"
    portable = timed.loc[is_portable, [*alike, "ratio"]]
    pairs = timed[~is_portable].merge(portable, on=alike, suffixes=("", "_portable"))
    pairs["log"] = np.log(pairs["ratio_portable"] / pairs["ratio"])
    groups = pairs.groupby(["setting", "workload", "contender"], sort=False)["log"]
    gains = np.exp(groups.agg(gain="mean", least="min", most="max"))
    return gains.assign(cases=groups.size()).reset_index()
