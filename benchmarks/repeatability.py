"""Do separate runs of one suite name the same winners, and ratios whose intervals overlap?

Usage, from the checkout: python -m benchmarks.repeatability RUN RUN [RUN...]
"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from benchgrid.results.schema import CONTEST_COLUMNS, RATIO_COLUMNS
from benchgrid.results.tables import read_table

PAIR = [*CONTEST_COLUMNS, "entrant", "entrant_base"]


def ratios(run: Path) -> pd.DataFrame:
    """Each rival of another framework against the fastest, in the order of their names."""
    rows = read_table(run, "summary").dropna(subset="ratio")
    rows = rows.assign(
        entrant=rows["environment"] + " " + rows["implementation"],
        # numpy and numpy-mkl, and the like, are one framework.
        framework=rows["environment"].str.split("-").str[0],
    )
    fastest = rows.loc[rows[RATIO_COLUMNS].eq(1).all(axis=1)]
    rows = rows.merge(
        fastest[[*CONTEST_COLUMNS, "entrant", "framework"]],
        on=CONTEST_COLUMNS,
        suffixes=("", "_base"),
    )
    rows = rows.loc[rows["framework"] != rows["framework_base"], [*PAIR, *RATIO_COLUMNS]]
    swapped = rows.assign(
        entrant=rows["entrant_base"],
        entrant_base=rows["entrant"],
        ratio=1 / rows["ratio"],
        ratio_low=1 / rows["ratio_high"],
        ratio_high=1 / rows["ratio_low"],
    )
    both = pd.concat([rows, swapped])
    return both[both["entrant"] < both["entrant_base"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, nargs="+")
    runs = parser.parse_args().runs
    verdicts = pd.concat(read_table(run, "verdicts") for run in runs)
    winners = verdicts[verdicts["verdict"] == "winner"].groupby(CONTEST_COLUMNS)["fastest"].unique()
    opposite, contests = winners[winners.map(len) > 1], verdicts.groupby(CONTEST_COLUMNS).ngroups
    print(f"Opposite winners in {len(opposite)} of {contests} contests.")
    for contest, names in opposite.items():
        print(" ", *contest[:3], "or".join(f" {name} " for name in names))
    pairs = pd.concat(a.merge(b, on=PAIR) for a, b in itertools.combinations(map(ratios, runs), 2))
    # A pair with fewer than three rounds that count has no interval.
    lacking = pairs[["ratio_low_x", "ratio_low_y"]].isna().any(axis=1)
    print(
        f"{lacking.sum():,} of {len(pairs):,} pairs lack an interval in one run, and are left out."
    )
    pairs = pairs[~lacking]
    close = pairs[np.abs(np.log(pairs["ratio_x"] * pairs["ratio_y"])) < 2 * np.log(1.25)]
    for name, some in [("pairs of unlike frameworks", pairs), ("pairs within 25%", close)]:
        overlap = some["ratio_low_x"].le(some["ratio_high_y"])
        overlap &= some["ratio_low_y"].le(some["ratio_high_x"])
        change = np.expm1(np.abs(np.log(some["ratio_x"] / some["ratio_y"])).median())
        print(
            f"The intervals overlap in {overlap.mean():.1%} of {len(some):,} {name}; "
            f"the median ratio changes by {change:.1%}."
        )


if __name__ == "__main__":
    main()
