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

from benchgrid.results.schema import CONTEST_COLUMNS, ENTRANT_COLUMNS, SIDES
from benchgrid.worker.system import available_memory_bytes
from tests.support import WITH_CONDA, Run

SUBSET = ["numpy", "pytorch", "jax"]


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


def decided_among(run: Run, environments: list[str]) -> float:
    """The share of contests in which the fastest of these has no undecided rival among them."""
    rows = run.table().query("environment in @environments and status == 'ok' and view != True")
    chosen = rows.sort_values("time_s")[[*CONTEST_COLUMNS, *ENTRANT_COLUMNS]]
    faster, slower = (
        chosen.rename(columns={name: f"{side}_{name}" for name in ENTRANT_COLUMNS})
        for side in SIDES
    )
    pairs = run.table("pairs").merge(faster.drop_duplicates(CONTEST_COLUMNS)).merge(slower)
    is_known = pairs.assign(known=pairs["standing"] != "undecided").groupby(CONTEST_COLUMNS)[
        "known"
    ]
    return is_known.all().mean()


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
    print(f"With only {', '.join(SUBSET)} chosen, {decided_among(run, SUBSET):.1%} are.")
    sharp = (opposed["margin_high"] / opposed["margin"] <= 1.1).mean()
    print(f"{sharp:.1%} of the margins are known within 10%.")
    print(
        f"The fewest rounds that count for an ok cell: {run.table()['counted_rounds'].min():.0f}."
    )
    print(f"{seconds:.0f} s and {gib:.1f} GiB; an unchanged rerun, {again:.1f} s.")


if __name__ == "__main__":
    main()
