"""How often `race`, timeit, pyperf and perfplot tell a gap of 10% from none, and in what time.

Usage, from the checkout: python -m benchmarks.race_against_timers VENV [--repeats 2]

VENV is a virtual environment with only benchgrid's wheel, pyperf and perfplot. Each tool has its
defaults. timeit and perfplot give no verdict, so a gap is read as their users would: over 5%.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd

from tests.support import run_command

# The second function of a pair does the same work on more of the input.
PAIRS = """
import os
import numpy as np

x = np.random.RandomState(0).random_sample(220_000)
numbers = x[:2200].tolist()
share = float(os.environ["FACTOR"]) / 1.1
def first(data, work): part = data[: round(len(data) / 1.1)]; return lambda *_: work(part)
def second(data, work): part = data[: round(len(data) * share)]; return lambda *_: work(part)
data, work = {
    "python": (numbers, lambda part: sum(value * value for value in part)),
    "numpy": (x, lambda part: np.exp(part).sum()),
}[os.environ["PAIR"]]
a, b = first(data, work), second(data, work)
"""
# Each prints which is faster, or "none".
TOOLS = {
    "race": """
import benchgrid
[row] = benchgrid.race({"a": a, "b": b}, check=False).verdicts.itertuples()
print(row.fastest if row.verdict == "winner" else "none")
""",
    "timeit": """
import timeit
def best(function):
    timer = timeit.Timer(function)
    count = timer.autorange()[0]
    return min(timer.repeat(5, count)) / count
ratio = best(b) / best(a)
print("a" if ratio > 1.05 else "b" if ratio < 1 / 1.05 else "none")
""",
    "perfplot": """
import perfplot
times = perfplot.bench(setup=int, kernels=[a, b], n_range=[1], equality_check=None).timings_s
ratio = times[1, 0] / times[0, 0]
print("a" if ratio > 1.05 else "b" if ratio < 1 / 1.05 else "none")
""",
    "pyperf": """
import pyperf
from pyperf._compare import is_significant_benchs
runner = pyperf.Runner()
runner.parse_args(None).inherit_environ = ["PAIR", "FACTOR"]
found = runner.bench_func("a", a), runner.bench_func("b", b)
if not runner.args.worker:
    faster = "a" if found[0].mean() < found[1].mean() else "b"
    print(faster if is_significant_benchs(*found)[0] else "none")
""",
}
QUICK_STARTS = {
    "three functions at four sizes": """
import numpy as np
import benchgrid

entrants = {"loop": lambda x: sum(x * x), "square": lambda x: np.sum(x * x), "dot": lambda x: x @ x}
print(benchgrid.race(entrants, lambda rng, n: rng.random(n), {"n": [10, 1000, 10**4, 10**5]}))
""",
    "two functions at one size": """
import numpy as np
import benchgrid

print(benchgrid.race([sum, np.sum], lambda rng: rng.random(1000)))
""",
}


def timed(venv: Path, code: str, **variables: str) -> tuple[str, float]:
    environment = {**os.environ, "PYTHONPATH": "", **variables}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(code)
        start = time.perf_counter()
        output = run_command([venv / "bin" / "python", "script.py"], cwd=folder, env=environment)
        return output, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("venv", type=Path)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    venv, trials = arguments.venv.absolute(), []
    for name, code in QUICK_STARTS.items():
        outputs, seconds = zip(*(timed(venv, code) for _ in range(5)))
        print(f"{outputs[0]}{name}: {statistics.median(seconds):.1f} s, at most {max(seconds):.1f}")
    for pair in ["python", "numpy"] * arguments.repeats:
        for factor, right in (("1", "none"), ("1.1", "a")):
            for tool, code in TOOLS.items():
                output, seconds = timed(venv, PAIRS + code, PAIR=pair, FACTOR=factor)
                trials.append((tool, factor, output.split()[-1] == right, seconds))
    frame = pd.DataFrame(trials, columns=["tool", "factor", "right", "seconds"])
    table = frame.pivot_table("right", "tool", "factor", aggfunc="sum")
    print(f"Right, of {2 * arguments.repeats} each:")
    print(table.join(frame.groupby("tool")["seconds"].agg(["median", "mean"])).round(1))


if __name__ == "__main__":
    main()
