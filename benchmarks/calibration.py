"""How often do real runs name a winner between two copies of NumPy, equal or 25% apart?

Usage, from the checkout: python -m benchmarks.calibration [--repeats 3]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchgrid.analysis.cases import annotate
from benchgrid.analysis.verdicts import Outcome, verdicts
from tests.support import Run

WORKLOADS = ["matmul", "gemm", "activation", "garch", "logistic_regression", "echo_state", "force"]
# Five calls against four is 25% more of the very same work, whatever a call's length.
PLUGIN = """
import os

from benchgrid import backend
from benchgrid.backends.numpy import Numpy


@backend()
class Repeating(Numpy):
    natives = {}

    def compile(self, function):
        calls = range(int(os.environ["CALLS"]) - 1)

        def repeated(*arrays):
            for _ in calls:
                function(*arrays)
            return function(*arrays)

        return repeated
"""


def copy(name: str, calls: int | None) -> dict[str, Any]:
    if calls is None:
        return {"name": name, "backend": "numpy"}
    return {"name": name, "backend": "repeating", "variables": {"CALLS": calls}}


def winners(environments: list[dict[str, Any]], rounds: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        run = Run(folder)
        Path(folder, "repeating.py").write_text(PLUGIN)
        config = {"environments": environments, "rounds": rounds, "workloads": WORKLOADS}
        Path(folder, "suite.yaml").write_text(json.dumps({**config, "plugins": ["repeating.py"]}))
        run.snakemake()
        summary = run.table()
    print(f"  A typical cell's rounds differ by {summary['log_sd'].median():.0%}.", flush=True)
    judged = verdicts(annotate(summary))
    return Counter(
        f"{row.leaders[0]} wins" if row.outcome == Outcome.WINNER else row.outcome
        for row in judged.itertuples()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for title, environments, rounds in [
        ("Equal copies, 3 rounds", [copy("a", None), copy("b", None)], 3),
        ("b slowed by 25%, 5 rounds", [copy("a", 4), copy("b", 5)], 5),
    ]:
        tally = sum((winners(environments, rounds) for _ in range(arguments.repeats)), Counter())
        shares = (f"{name}: {n} ({n / tally.total():.1%})" for name, n in sorted(tally.items()))
        print(f"{title}, {tally.total()} cells. {'; '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
