"""The answers that the Snakemake rules need, so that the rules hold no logic."""

from __future__ import annotations

import functools
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Mapping

from benchgrid import launch
from benchgrid.execute import attempts
from benchgrid.execute.exits import explained
from benchgrid.execute.jobs import say
from benchgrid.execute.locks import claim_run_folder
from benchgrid.files import digest, read_json
from benchgrid.locations import PACKAGE, PLAN, ROOT, Attempt
from benchgrid.measure.machine import this_machine
from benchgrid.plan import cluster
from benchgrid.plan.config import load_config
from benchgrid.plan.estimate import forecast
from benchgrid.plan.plan import make_plan
from benchgrid.plan.sources import file_digest

# `exec`, so that a stage's parent is Snakemake itself, and it ends when Snakemake is killed.
STAGE = f"exec {shlex.join([sys.executable, launch.__file__])} benchgrid.execute.stages"


class Invocation:
    """One start of Snakemake. A cluster job starts it again, and then needs no plan."""

    def __init__(self, workflow: Any, values: Mapping[str, Any]) -> None:
        self.workflow = workflow
        self._jobs: dict[Path, tuple[int, Any]] = {}
        self._cluster, self._gpu_count = {}, 0
        if workflow.is_main_process:
            with explained(catch_sigterm=False):
                files = [Path(str(file)) for file in workflow.configfiles]
                started_in = Path(workflow.workdir_init)
                self.plan = make_plan(load_config(files, values, started_in))
            self._cluster = self.plan.config["cluster"]
            gpus = [int(device[4:]) + 1 for device in self.plan.devices if device != "cpu"]
            self._gpu_count = max(gpus, default=0)

    @functools.cached_property
    def attempt(self) -> Attempt:
        """Decided on first use, since Snakemake chooses its executor after reading the rules."""
        workflow, settings = self.workflow, self.workflow.dag_settings
        executing = workflow.executor_plugin is not None and not workflow.dryrun
        with explained(catch_sigterm=False):
            if executing:
                claim_run_folder()
            site = attempts.find_site(
                self._conda_prefix(), workflow.non_local_exec, settings.forceall
            )
            forced = {"find_machine", "schedule_jobs"} & set(map(str, settings.forcerun))
            finished = None if forced else attempts.finished_attempt(self.plan, site)
            attempt = finished or attempts.new_attempt()
            if workflow.dryrun:
                say(forecast(self.plan, site, dict.fromkeys(("cpu", "gpu"), this_machine())))
            elif executing and not finished:
                attempts.begin(attempt, self.plan, site)
        return attempt

    def _conda_prefix(self) -> Path | None:
        settings = self.workflow.deployment_settings
        if "conda" not in {method.name.lower() for method in settings.deployment_method}:
            return None
        return Path(os.path.expanduser(settings.conda_prefix or ".snakemake/conda"))

    def plan_files(self, wildcards: Any = None) -> list[str]:
        """The plan's file, which a new attempt writes anew, and the other hosts' results."""
        self.attempt  # noqa: B018 (starts the attempt)
        offline = [
            f for run in self.plan.offline_runs for f in Path(run).glob("results/work/*.json")
        ]
        return [str(file) for file in [PLAN, *offline] if file.exists()]

    def probes(self, wildcards: Any) -> dict[str, str]:
        """On a cluster, GPU nodes are probed apart. Elsewhere there is one machine."""
        attempt = Attempt(wildcards.attempt)
        apart = self.workflow.non_local_exec and self._gpu_count and cluster.may_have_gpus()
        return {
            "cpu": str(attempt.machine("cpu")),
            "gpu": str(attempt.machine("gpu" if apart else "cpu")),
        }

    def placement(self, device_kind: str) -> dict[str, Any]:
        return cluster.placement(self._cluster, device_kind, self._gpu_count)

    def whole_machine(self, wildcards: Any) -> int:
        """All of Snakemake's cores, so that it starts nothing else. Clusters use resources."""
        return 1 if self.workflow.non_local_exec else int(self.workflow.cores)

    def requests(self, attempt: str) -> dict[str, Any]:
        path = Attempt(attempt).jobs
        stamp = path.stat().st_mtime_ns
        if self._jobs.get(path, (None,))[0] != stamp:
            self._jobs[path] = (stamp, read_json(path))
        return dict(self._jobs[path][1])

    def job(self, wildcards: Any) -> dict[str, Any]:
        return dict(self.requests(wildcards.attempt)["jobs"][wildcards.job])

    def markers(self, attempt: str, round_number: int | None = None) -> list[str]:
        """The files that mark jobs as done: all, or those of one round."""
        return [
            str(Attempt(attempt).job_done(f"{job['device_kind']}/{name}"))
            for name, job in self.requests(attempt)["jobs"].items()
            if round_number in (None, job["round"])
        ]

    def previous_round(self, wildcards: Any) -> list[str]:
        """Rounds interleave, since none starts until every lane has finished the one before."""
        rounds = {job["round"] for job in self.requests(wildcards.attempt)["jobs"].values()}
        earlier = [number for number in rounds if number < self.job(wildcards)["round"]]
        return self.markers(wildcards.attempt, max(earlier)) if earlier else []


def code_digest(*folders: str) -> str:
    """As a rule's param, it makes an edit to the code that the rule runs rerun the rule."""
    roots = [
        ROOT / "workflow" / name if name == "notebooks" else PACKAGE / name for name in folders
    ]
    files = [f for root in roots for f in sorted(root.rglob("*")) if "__pycache__" not in f.parts]
    return digest([file_digest(file) for file in files if file.is_file()])


def driver_environment(wildcards: Any) -> None:
    """No conda environment of its own: the stage runs in the Python that runs Snakemake."""
