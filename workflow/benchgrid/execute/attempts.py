"""Whether there is anything to do, and the start of an attempt at it."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from benchgrid.files import digest, read_json, write_json
from benchgrid.locations import GATHERED, PLAN, RUN_ID, Attempt
from benchgrid.measure.machine import this_machine
from benchgrid.plan.plan import Plan
from benchgrid.plan.schedule import Schedule, Site


def find_site(conda_prefix: Path | None, on_cluster: bool, afresh: bool) -> Site:
    run_id = (None if afresh else read_json(RUN_ID)) or os.urandom(6).hex()
    prefix = os.path.abspath(conda_prefix) if conda_prefix else None
    return Site(run_id, prefix, on_cluster, sys.executable, os.environ.get("PYTHONPATH"))


def finished_attempt(plan: Plan, site: Site) -> Attempt | None:
    """The last attempt, if it finished and nothing has changed since.

    Snakemake sees files and params, but not an upgraded package, a new GPU or a damaged raw file.
    A cluster's nodes can be seen only from a job, so there every invocation is a new attempt.
    """
    gathered, last = read_json(GATHERED), Schedule.read()
    if site.on_cluster or not gathered or not last or gathered["attempt"] != last.attempt:
        return None
    installations = {
        lane.installation.packages: lane.installation for lane in last.lanes if lane.installation
    }
    unchanged = (
        last.site == site
        and digest(last.plan.to_json()) == digest(plan.to_json())
        and all(machine == this_machine() for machine in last.probed.values())
        and all(digest(one.places.listing()) == key for key, one in installations.items())
        and gathered["files"] == file_sizes(list(gathered["files"]))
    )
    return Attempt(last.attempt) if unchanged else None


def file_sizes(paths: list[str]) -> dict[str, int | None]:
    return {path: os.path.getsize(path) if os.path.exists(path) else None for path in paths}


def new_attempt() -> Attempt:
    return Attempt(os.urandom(4).hex())


def begin(attempt: Attempt, plan: Plan, site: Site) -> None:
    shutil.rmtree(attempt.folder.parent, ignore_errors=True)
    write_json(RUN_ID, site.run_id)
    write_json(PLAN, {"attempt": attempt.name, "plan": plan.to_json(), "site": vars(site)})
