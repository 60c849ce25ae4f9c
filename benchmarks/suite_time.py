"""A suite's wall time, memory and verdicts, and how long an unchanged rerun takes.

Usage, from the checkout: python -m benchmarks.suite_time FOLDER [--configfile FILE]

Build the environments first, or building them counts too. Linux only.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchgrid.worker.system import available_memory_bytes
from tests.support import WITH_CONDA, Run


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
    if (run.folder / "results").exists():
        raise SystemExit(f"{run.folder} has results already. Name another folder.")
    command = [sys.executable, "-m", "snakemake", "--cores", "all", *map(str, WITH_CONDA)]
    command += ["--directory", str(run.folder)]
    command += ["--configfile", str(arguments.configfile)] if arguments.configfile else []
    (seconds, gib), (again, _) = (timed(command, run.folder / "suite.log") for _ in range(2))

    verdicts = run.table("verdicts")
    opposed = verdicts[verdicts["verdict"] != "unopposed"]
    print(run.table().groupby(["device", "status"]).size().to_string())
    print(verdicts.groupby("verdict")["rounds"].agg(["size", "median", "max"]).to_string())
    decided = opposed["verdict"].isin(["winner", "tie"]).mean()
    print(f"\n{decided:.1%} of {len(opposed)} opposed contests are decided.")
    print(f"{seconds:.0f} s and {gib:.1f} GiB; an unchanged rerun, {again:.1f} s.")


if __name__ == "__main__":
    main()
