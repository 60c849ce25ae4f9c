"""All that we read or change in Snakemake's `workflow` object, which is not a public interface.

A Snakefile has no public way to do any of this. So pyproject.toml caps Snakemake at the minor
release that the tests of this module have passed on.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

_DEFAULT_RATE_LIMIT = (100, 1)


class Snakemake:
    """The executor is chosen after the rules are read, so ask about it from an input function."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @property
    def is_main_process(self) -> bool:
        return bool(self._workflow.is_main_process)

    @property
    def config_files(self) -> list[Path]:
        return [Path(str(file)) for file in self._workflow.configfiles]

    @property
    def started_in(self) -> Path:
        return Path(self._workflow.workdir_init)

    @property
    def cores(self) -> int:
        return int(self._workflow.cores)

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.dryrun)

    @property
    def is_executing(self) -> bool:
        return self._workflow.executor_plugin is not None and not self.is_dry_run

    @property
    def is_on_cluster(self) -> bool:
        return bool(self._workflow.non_local_exec)

    @property
    def waits_for_jobs(self) -> bool:
        return not self._workflow.remote_execution_settings.immediate_submit

    @property
    def conda_prefix(self) -> Path | None:
        """None without --use-conda."""
        settings = self._workflow.deployment_settings
        if "conda" not in {method.name.lower() for method in settings.deployment_method}:
            return None
        return Path(os.path.expanduser(settings.conda_prefix or ".snakemake/conda"))

    @property
    def default_partition(self) -> str | None:
        resources = dict(self._workflow.resource_settings.default_resources or {})
        resource = resources.get("slurm_partition")
        partition = getattr(resource, "raw", resource)
        return partition.strip("'\"") if isinstance(partition, str) else None

    def forces(self, *rules: str) -> bool:
        settings = self._workflow.dag_settings
        # As a module, our rules' names have a prefix.
        return settings.forceall or any(str(one).endswith(rules) for one in settings.forcerun)

    def before_creating_environments(self, action: Callable[[], None]) -> None:
        """Have --conda-create-envs-only call it, which runs no job and no handler."""
        create = self._workflow.conda_create_envs

        def act_and_create() -> None:
            action()
            create()

        self._workflow.conda_create_envs = act_and_create

    def lift_default_rate_limit(self) -> None:
        """Its timer holds up the exit for a second, and wakes Snakemake while a job is timing.

        A flag or a profile can change the limit, but cannot remove it.
        """
        settings = self._workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT:
            settings.max_jobs_per_timespan = None
