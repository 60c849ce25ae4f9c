"""The time and memory of planning and gathering 2,000 and 20,000 cells.

Usage, from the checkout: python -m benchmarks.planning_scale

One cell is really measured. Copies of its raw file stand for all the others, and are thrown away.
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

from benchgrid.execute.attempts import find_site
from benchgrid.files import read_json, write_json
from benchgrid.measure.machine import this_machine
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.plan.raw import LaneFiles
from benchgrid.plan.schedule import Schedule
from benchgrid.plan.scheduling import make_schedule
from benchgrid.results.gather import gather_and_write
from tests.support import Run

ENVIRONMENTS = [{"name": f"copy{number}", "backend": "numpy"} for number in range(10)]


def schedule() -> Schedule:
    plan = make_plan(load_config([Path("suite.yaml")]))
    probed = dict.fromkeys(["cpu", "gpu"], this_machine())
    return make_schedule("scale", plan, find_site(None, False, False), probed)


def plan_and_gather() -> None:
    """As when resuming, where planning has every raw file to look at."""
    assert gather_and_write(schedule()).complete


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
            record = read_json(next(iter(run.raw_files())))
            sizes = list(range(1, cells // len(ENVIRONMENTS) + 1))
            run.configure(environments=ENVIRONMENTS, rounds=3, workloads={"matmul": {"n": sizes}})
            home = Path.cwd()
            os.chdir(folder)
            planned = schedule()
            for lane in planned.lanes:
                files = LaneFiles(planned, lane, planned.probed["cpu"])
                for case in planned.plan.cases:
                    for number, path in files.paths(case).items():
                        write_json(path, {**record, "round": number})
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                seconds, gib = fresh.submit(cost, plan_and_gather).result()
            os.chdir(home)
        print(f"{cells:,} cells of 3 rounds: {seconds:.1f} s, {gib:.2f} GiB", flush=True)


if __name__ == "__main__":
    main()
