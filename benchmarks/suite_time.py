"""A suite's wall time and memory, where the time goes, and how long an unchanged rerun takes.

Usage, from the checkout: python -m benchmarks.suite_time FOLDER [--configfile FILE]

Build the environments first, or building them counts too. Linux only.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from benchgrid.files import read_json
from benchgrid.measure.system import available_memory_bytes
from tests.support import WITH_CONDA, Run

OWN = ["first_call_s", "warm_up_s", "sampling_s", "further_calls_s"]


def timed(command: list[str], log: Path) -> tuple[float, float]:
    """Seconds, and the GiB by which the machine's available memory fell at most."""
    before = least = available_memory_bytes()
    start = time.perf_counter()
    with (
        log.open("a") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        while process.poll() is None:
            least = min(least, available_memory_bytes())
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"The run failed: see {log}")
    return time.perf_counter() - start, (before - least) / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--configfile", type=Path)
    arguments = parser.parse_args()
    run = Run(arguments.folder)
    if run.raw_files():
        raise SystemExit(f"{run.folder} has results already. Name another folder.")
    command = [sys.executable, "-m", "snakemake", "--cores", "all", *map(str, WITH_CONDA)]
    command += ["--directory", str(run.folder)]
    command += ["--configfile", str(arguments.configfile)] if arguments.configfile else []
    (seconds, gib), (again, _) = (timed(command, run.folder / "suite.log") for _ in range(2))

    rounds = pd.DataFrame(map(read_json, run.raw_files()))
    jobs = rounds.groupby(["environment", "round"])
    in_cells = (jobs["finished_at"].max() - jobs["started_at"].min()).sum()
    own = rounds[OWN].sum()
    print(run.table().groupby(["device", "status"]).size().to_string())
    print(f"\n{seconds:.0f} s and {gib:.1f} GiB; an unchanged rerun, {again:.1f} s.")
    parts = {
        **own,
        "inputs, building models, restoring weights and validation": in_cells - own.sum(),
        "imports, scheduling, references, gathering and the report": seconds - in_cells,
    }
    for name, part in parts.items():
        print(f"{part:7.1f} s {part / seconds:6.1%}  {name}")
    print(f"Not the frameworks' own: {1 - own.sum() / seconds:.1%}")


if __name__ == "__main__":
    main()
