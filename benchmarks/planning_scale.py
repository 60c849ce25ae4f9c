"""The time and memory of planning and gathering 2,000 and 20,000 cells.

Usage, from the checkout: python -m benchmarks.planning_scale

One cell is really measured. Copies of its result stand for all the others, and are thrown away.
Exits 1 if 20,000 cells take over 60 s or 1 GiB.
"""

from __future__ import annotations

import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchgrid.execute.attempt import find_site, survey
from benchgrid.model.outcomes import Round
from benchgrid.model.records import read_record
from benchgrid.plan import stored
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.plan.schedule import Schedule
from benchgrid.results.runs import gather_into
from benchgrid.tournament.store import Store
from tests.support import Run

MOST_SECONDS, MOST_GIB = 60, 1
ENVIRONMENTS = [{"name": f"copy{number}", "backend": "numpy"} for number in range(10)]


def schedule() -> Schedule:
    return survey(make_plan(load_config([Path("suite.yaml")])), find_site())[0]


def plan_and_gather() -> None:
    """As when resuming, where planning has every stored round to look at."""
    planned = schedule()
    assert not planned.shards
    gather_into(Path(), planned)


def cost(function: Callable[[], None]) -> tuple[float, float]:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> None:
    for cells in (2000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            run = Run(folder)
            run.configure(budget_s=0.06, workloads={"matmul": {"n": 64}})
            run.snakemake()
            (result,) = read_record(next(iter(run.raw_files())), Round).outcomes.values()
            sizes = list(range(1, cells // len(ENVIRONMENTS) + 1))
            run.configure(environments=ENVIRONMENTS, rounds=3, workloads={"matmul": {"n": sizes}})
            home = Path.cwd()
            os.chdir(folder)
            for _, _, race in stored.races(Store(), schedule()):
                contest = race.contest
                results = {entrant.key: result for entrant in contest.starters}
                for number in (1, 2, 3):
                    Store().add(contest, Round(1, number, results, 0, 0))
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                seconds, gib = fresh.submit(cost, plan_and_gather).result()
            os.chdir(home)
        print(f"{cells:,} cells of 3 rounds: {seconds:.1f} s, {gib:.2f} GiB", flush=True)
        if seconds > MOST_SECONDS or gib > MOST_GIB:
            raise SystemExit(f"That is over the limit of {MOST_SECONDS} s and {MOST_GIB} GiB.")


if __name__ == "__main__":
    main()
