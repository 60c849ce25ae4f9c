"""What the workflow's rules run: `launch.py benchgrid.execute.stages STAGE LOG ARGS...`."""

from __future__ import annotations

import shutil
import signal
import sys
import traceback
from pathlib import Path
from typing import Callable

from benchgrid.execute import jobs
from benchgrid.execute.attempts import file_sizes
from benchgrid.execute.exits import explained
from benchgrid.files import read_json, write_json
from benchgrid.locations import GATHERED, PLAN, SCHEDULE, Attempt
from benchgrid.measure.machine import Machine, this_machine
from benchgrid.measure.system import die_with_parent
from benchgrid.plan.cluster import job_requests
from benchgrid.plan.plan import Plan
from benchgrid.plan.schedule import Schedule, Site
from benchgrid.plan.scheduling import make_schedule


def find_machine(output: str) -> None:
    write_json(Path(output), vars(this_machine()))


def schedule_jobs(cpu_machine: str, gpu_machine: str) -> None:
    begun = read_json(PLAN)
    probes = {"cpu": cpu_machine, "gpu": gpu_machine}
    probed = {kind: Machine(**read_json(Path(path))) for kind, path in probes.items()}
    plan, site = Plan.from_json(begun["plan"]), Site(**begun["site"])
    schedule = make_schedule(begun["attempt"], plan, site, probed)
    write_json(SCHEDULE, schedule.to_json())
    write_json(Attempt(schedule.attempt).jobs, job_requests(schedule))
    jobs.announce(schedule)


def make_references() -> None:
    jobs.make_references(_schedule())


def measure_round(job: str) -> None:
    jobs.measure_job(_schedule(), job)


def gather_results() -> None:
    # Imported here, since pandas would add a second to every timed job.
    from benchgrid.results.gather import gather_and_write

    schedule = _schedule()
    gathered = gather_and_write(schedule)
    shutil.rmtree(Attempt(schedule.attempt).inputs, ignore_errors=True)
    if gathered.complete:
        write_json(GATHERED, {"attempt": schedule.attempt, "files": file_sizes(gathered.files)})


def render_report(winners: str) -> None:
    from benchgrid.analysis.winners import winners_text
    from benchgrid.report.render import render
    from benchgrid.results.tables import read_table

    jobs.say("Rendering the report")
    render(Path.cwd())
    Path(winners).write_text(winners_text(read_table(Path(), "summary")), encoding="utf-8")


def _schedule() -> Schedule:
    schedule = Schedule.read()
    assert schedule is not None, "the rules run schedule_jobs first"
    return schedule


_STAGES: list[Callable[..., None]] = [
    *(find_machine, schedule_jobs, make_references, measure_round, gather_results, render_report)
]


def main(stage: str, log: str, *arguments: str) -> None:
    die_with_parent(signal.SIGTERM)
    with explained():
        try:
            {one.__name__: one for one in _STAGES}[stage](*arguments)
        finally:
            # Progress goes to the terminal; the log is for what went wrong.
            Path(log).write_text(traceback.format_exc() if sys.exc_info()[0] else "")
