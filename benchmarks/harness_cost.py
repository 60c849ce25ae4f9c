"""The same 40 NumPy cells in benchgrid, asv and benchopt: wall time, and spread of the answers.

Usage, from the checkout: python -m benchmarks.harness_cost VENV [--repeats 5]

VENV is a virtual environment with `pip install asv benchopt numpy`. All three measure its NumPy.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support import Run, run_command

SIZES = list(range(16, 336, 16))
SUITES = Path(__file__).with_name("other_harnesses")

# (workload, size) -> seconds a call
Answers = dict[tuple[str, int], float]


def with_benchgrid(venv: Path, folder: Path, sizes: list[int]) -> Answers:
    run = Run(folder)
    config = {
        "environments": [{"name": "numpy", "conda": str(venv)}],
        "workloads": {"matmul": {"n": sizes}, "activation": {"function": "tanh", "units": sizes}},
    }
    (folder / "suite.yaml").write_text(json.dumps(config))
    run.snakemake(report=True)
    answers = {}
    for row in run.table().itertuples():
        params = json.loads(row.params)
        answers[row.workload, params.get("n") or params["units"]] = row.time_s
    return answers


def with_asv(venv: Path, folder: Path, sizes: list[int]) -> Answers:
    shutil.copytree(SUITES / "asv", folder)
    # It keeps results only for a commit.
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init", "-b", "main"], [*identity, "commit", "--allow-empty", "-m", "Start"]):
        run_command(["git", *command], cwd=folder)
    asv = functools.partial(_run_in, venv, folder, sizes, "asv")
    asv("machine", "--yes")
    asv("run", "--python=same", "--set-commit-hash", "main")
    (stored,) = folder.glob("results/*/*-*.json")
    return {
        (name.rpartition("time_")[2], size): seconds
        for name, (times, *_) in json.loads(stored.read_text())["results"].items()
        for size, seconds in zip(sizes, times)
    }


def with_benchopt(repetitions: int, venv: Path, folder: Path, sizes: list[int]) -> Answers:
    shutil.copytree(SUITES / "benchopt", folder)
    _run_in(venv, folder, sizes, "benchopt", "run", ".", "--no-plot", "-r", str(repetitions))
    rows = pd.read_parquet(next(folder.glob("outputs/*.parquet")))
    return rows.groupby(["p_dataset_workload", "p_dataset_size"])["time"].median().to_dict()


def _run_in(venv: Path, folder: Path, sizes: list[int], program: str, *arguments: str) -> None:
    variables = {**os.environ, "HOME": str(folder), "SIZES": json.dumps(sizes)}
    run_command([venv / "bin" / program, *arguments], cwd=folder, env=variables)


TOOLS = {
    "benchgrid": with_benchgrid,
    "asv": with_asv,
    "benchopt, 1 repetition (its default)": functools.partial(with_benchopt, 1),
    "benchopt, 30 repetitions": functools.partial(with_benchopt, 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("venv", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="the start of one tool's name")
    arguments = parser.parse_args()
    walls, answers = defaultdict(list), defaultdict(list)
    for _ in range(arguments.repeats):
        for tool, measure in TOOLS.items():
            if not tool.startswith(arguments.only):
                continue
            for sizes in (SIZES[:1], SIZES):
                with tempfile.TemporaryDirectory() as scratch:
                    start = time.perf_counter()
                    found = measure(arguments.venv.resolve(), Path(scratch, "run"), sizes)
                    walls[tool, len(found)].append(time.perf_counter() - start)
            answers[tool].append([found[cell] for cell in sorted(found)])
    print("| tool | 2 cells, s | 40 cells, s | added cell, s | median spread | 90th percentile |")
    print("|---|--:|--:|--:|--:|--:|")
    for tool, times in answers.items():
        few, many = (statistics.median(walls[tool, cells]) for cells in (2, 40))
        spreads = np.percentile(np.log(times).std(axis=0, ddof=1), [50, 90])
        print(
            f"| {tool} | {few:.1f} | {many:.1f} | {(many - few) / 38:.3f} "
            f"| {spreads[0]:.1%} | {spreads[1]:.1%} |"
        )


if __name__ == "__main__":
    main()
