"""How often do real runs name a winner between two copies of NumPy, equal or 10% or 25% apart?

Usage, from the checkout: python -m benchmarks.calibration [--repeats 1] [--bursts]
"""

from __future__ import annotations

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchgrid.worker.system import confine, usable_cpus
from tests.support import Run

WORKLOADS = ["matmul", "gemm", "activation", "garch", "logistic_regression", "echo_state", "force"]
# Both copies make four calls and read the clock. One then spins for a share of what those took.
PLUGIN = """
import os
from time import perf_counter

from benchgrid import backend
from benchgrid.backends.numpy import Numpy


@backend()
class Slowed(Numpy):
    natives = {}

    def compile(self, function):
        factor = float(os.environ["FACTOR"])

        def slowed(*arrays):
            start = perf_counter()
            function(*arrays), function(*arrays), function(*arrays)
            result = function(*arrays)
            end = start + factor * (perf_counter() - start)
            while perf_counter() < end:
                pass
            return result

        return slowed
"""
BURSTS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.2, 2)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.2, 2))
"""


@contextlib.contextmanager
def bursts() -> Iterator[None]:
    """On the very core that a run of one thread uses."""
    with subprocess.Popen([sys.executable, "-c", BURSTS]) as load:
        confine(load.pid, usable_cpus()[:1])
        try:
            yield
        finally:
            load.kill()


def verdicts(factor: float, settings: dict[str, object]) -> pd.DataFrame:
    copies = [
        {"name": name, "backend": "slowed", "variables": {"FACTOR": its}}
        for name, its in [("plain", 1), ("other", factor)]
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "slowed.py").write_text(PLUGIN)
        config = {"environments": copies, "workloads": WORKLOADS, "plugins": ["slowed.py"]}
        Path(folder, "suite.yaml").write_text(json.dumps({**config, **settings}))
        Run(folder).snakemake()
        return Run(folder).table("verdicts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=1200)
    parser.add_argument("--bursts", action="store_true", help="one thread, on a loaded core")
    arguments = parser.parse_args()
    settings = {"time_limit_s": arguments.time_limit, "threads": [1 if arguments.bursts else "all"]}
    with bursts() if arguments.bursts else contextlib.nullcontext():
        for factor in (1, 1.1, 1.25):
            start = time.perf_counter()
            found = pd.concat(verdicts(factor, settings) for _ in range(arguments.repeats))
            names = found["verdict"].where(found["verdict"] != "winner", found["fastest"] + " wins")
            shares = (
                f"{name} {n} ({n / len(found):.1%})" for name, n in names.value_counts().items()
            )
            print(
                f"Other slowed {factor} times. Of {len(found)} contests: {'; '.join(shares)}. "
                f"Median margin {found['margin'].median():.3f}, "
                f"rounds {found['rounds'].median():g}; "
                f"{time.perf_counter() - start:.0f} s.",
                flush=True,
            )


if __name__ == "__main__":
    main()
