"""The answers that the Snakemake rules need, so that the rules hold no logic."""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import logging
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Any, Mapping

from benchgrid import launch
from benchgrid.execute import attempt, batch_systems, place, slurm
from benchgrid.execute.cluster import Cluster
from benchgrid.execute.exits import INTERRUPTED, explained
from benchgrid.execute.progress import show_progress
from benchgrid.measure.machine import Machine, this_machine
from benchgrid.model.files import read_json
from benchgrid.model.locations import LAST_ATTEMPT, REPORTS, Attempt
from benchgrid.model.records import read_record
from benchgrid.plan.config import load_config
from benchgrid.plan.installations import find_installations
from benchgrid.plan.plan import make_plan
from benchgrid.plan.schedule import Schedule, Shard, node_of
from benchgrid.tournament.locks import claim_run_folder

# `exec`, so that a stage's parent is Snakemake itself, and it ends when Snakemake is killed.
_LAUNCH = shlex.join([sys.executable, launch.__file__])
STAGE = f"exec {_LAUNCH} benchgrid.execute.stages"
PLACE = shlex.join([sys.executable, "-I", "-S", place.__file__])
_log = logging.getLogger(__name__)


class Invocation:
    """One start of Snakemake. A cluster job starts it again, and then needs no plan."""

    def __init__(self, workflow: Any, values: Mapping[str, Any]) -> None:
        gc.freeze()  # each full collection would go through all that Snakemake has imported
        self.workflow = workflow
        self.cluster = Cluster({}, 0)
        if not workflow.is_main_process:
            return
        with explained(catch_sigterm=False):
            files = [Path(str(file)) for file in workflow.configfiles]
            self._plan = make_plan(load_config(files, values, Path(workflow.workdir_init)))
        usual = dict(workflow.resource_settings.default_resources or {}).get("slurm_partition")
        partition = getattr(usual, "raw", usual)
        self.cluster = Cluster(
            self._plan.config["cluster"],
            self._plan.gpu_count,
            partition.strip("'\"") if isinstance(partition, str) else None,
        )
        # What --conda-create-envs-only calls. Ours are in no `conda:` directive, since one that
        # failed to build would end the run.
        workflow.conda_create_envs = functools.partial(self._build, workflow.conda_create_envs)

    @functools.cached_property
    def schedule(self) -> Schedule:
        """Decided on first use, since Snakemake chooses its executor after reading the rules."""
        workflow, settings = self.workflow, self.workflow.dag_settings
        if not workflow.is_main_process:
            return read_record(Attempt(read_json(LAST_ATTEMPT)).plan, Schedule)  # type: ignore[return-value]
        executing = workflow.executor_plugin is not None and not workflow.dryrun
        site = attempt.find_site(self._conda_prefix(), workflow.non_local_exec)

        def is_forced(*rules: str) -> bool:
            # As a module, its rules' names have a prefix.
            return settings.forceall or any(str(one).endswith(rules) for one in settings.forcerun)

        with explained(catch_sigterm=False):
            if executing:
                claim_run_folder()
            kinds = self._node_kinds(site.on_cluster and self._cluster_has_gpus())
            everything = is_forced("machine", "schedule_jobs", "measure_on_cpu", "measure_on_gpu")
            schedule, is_new = attempt.survey(self._plan, site, kinds, everything)
            if workflow.dryrun:
                _log.warning("%s", attempt.forecast(schedule, is_new))
            elif executing and is_new:
                attempt.begin(schedule, [n for n in schedule.nodes if is_forced(f"measure_on_{n}")])
                if site.on_cluster:
                    self._attend_to_jobs(schedule.attempt)
        if executing:
            show_progress(schedule)
            if not site.on_cluster:
                self._lift_rate_limit()
            if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
                with contextlib.suppress(ValueError):  # a caller's thread cannot have signals
                    signal.signal(signal.SIGINT, _interrupt)
        return schedule

    def _lift_rate_limit(self) -> None:
        """Snakemake's default never binds here, but its timer holds up the exit for a second."""
        settings = self.workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == (100, 1):
            settings.max_jobs_per_timespan = None

    def _cluster_has_gpus(self) -> bool:
        if not self._plan.gpu_count:
            return False
        if reason := self.cluster.why_no_gpus():
            _log.warning("The GPU cells will be unavailable. %s", reason)
        return reason is None

    def _attend_to_jobs(self, name: str) -> None:
        """An executor does not cancel the jobs whose status it is asking for, so we do."""
        settings = self.workflow.executor_settings
        cancel = functools.partial(slurm.cancel_jobs_of, name)
        if batch_systems.COMMAND in (getattr(settings, "submit_cmd", None) or ""):
            # The first `python` on the PATH need not be ours, and cancelling has no shell.
            ours = f"{_LAUNCH} {batch_systems.__name__}"
            for key in ("submit_cmd", "status_cmd"):
                setattr(settings, key, getattr(settings, key).replace(batch_systems.COMMAND, ours))
            settings.cancel_cmd = batch_systems.required().cancel
            cancel = functools.partial(batch_systems.cancel, batch_systems.queued_in(name))
        if not self.workflow.remote_execution_settings.immediate_submit:
            atexit.register(cancel)

    def _node_kinds(self, has_gpus: object) -> list[str]:
        return sorted(set(map(node_of, self._plan.devices))) if has_gpus else ["cpu"]

    def _conda_prefix(self) -> Path | None:
        settings = self.workflow.deployment_settings
        if "conda" not in {method.name.lower() for method in settings.deployment_method}:
            return None
        return Path(os.path.expanduser(settings.conda_prefix or ".snakemake/conda"))

    def _build(self, build_the_rest: Any) -> None:
        has_gpus = this_machine().gpus or (self.cluster.is_in_reach() and self._cluster_has_gpus())
        with explained(catch_sigterm=False):
            site, kinds = attempt.find_site(self._conda_prefix()), self._node_kinds(has_gpus)
            found = find_installations(self._plan, site, kinds, attempt.build_recipe)
        for name, by_kind in found.items():
            for kind, one in by_kind.items():
                state = f"unavailable: {one.failure}" if one.failure else "ready"
                _log.warning("%s (%s) is %s", name, kind, state)
        build_the_rest()

    def made(self, folder: Path) -> list[str]:
        """The list of new files that wait for their place, and a file that each attempt renews."""
        listing = Attempt(self.schedule.attempt).listing(folder)
        return [str(file) for file in (listing, LAST_ATTEMPT) if file is listing or file.exists()]

    def probes(self, wildcards: Any) -> list[str]:
        nodes = self.schedule.nodes if self.schedule.site.on_cluster else ()
        return [str(Attempt(wildcards.attempt).machine(node)) for node in nodes]

    def shards(self, wildcards: Any) -> list[str]:
        shards = self.schedule.shards.items()
        return [str(Attempt(wildcards.attempt).shard(one.node, name)) for name, one in shards]

    def whole_machine(self, wildcards: Any) -> int:
        """All of Snakemake's cores, so that it starts nothing else. Clusters use resources."""
        return 1 if self.workflow.non_local_exec else int(self.workflow.cores)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        shard, probed = self._shard_and_node(wildcards)
        return self.cluster.minutes(shard, attempt, probed)

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        shard, probed = self._shard_and_node(wildcards)
        is_set = self.schedule.plan.rules.memory_bytes is not None
        return self.cluster.megabytes(shard, attempt, probed, is_set)

    def _shard_and_node(self, wildcards: Any) -> tuple[Shard, Machine | None]:
        shard = self.schedule.shards[wildcards.shard]
        return shard, read_record(Attempt(wildcards.attempt).machine(shard.node), Machine)

    def print_winners(self) -> None:
        winners = Attempt(self.schedule.attempt).folder / "winners.txt"
        if winners.exists():
            with explained(catch_sigterm=False):
                print(f"\n{winners.read_text(encoding='utf-8')}")
                print(f"\nReport: {(REPORTS / 'index.html').resolve()}")


def _interrupt(*_: object) -> None:
    atexit.unregister(_log.error)
    atexit.register(_log.error, INTERRUPTED)  # after all that Snakemake has to say
    raise KeyboardInterrupt


def driver_environment(wildcards: Any) -> None:
    """No conda environment of its own: the stage runs in the Python that runs Snakemake."""
