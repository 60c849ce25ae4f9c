"""Making the schedule: which lanes can run here, and which of their rounds are still to do."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import Callable, Mapping

from benchgrid import plugins
from benchgrid.cells import Status
from benchgrid.environments.build import build
from benchgrid.environments.interpreter import Places, entering
from benchgrid.errors import Unavailable
from benchgrid.files import digest
from benchgrid.locations import LOGS
from benchgrid.measure.machine import Machine
from benchgrid.plan.plan import Environment, Plan
from benchgrid.plan.raw import lane_files, machine_file, missing_rounds
from benchgrid.plan.schedule import Installation, Job, Lane, Schedule, Site

Builder = Callable[[Path, Path], Path]


def build_recipe(recipe: Path, conda_prefix: Path) -> Path:
    log = LOGS / "environments" / f"{recipe.stem}.{digest(str(recipe))[:6]}.log"
    try:
        return build(recipe, conda_prefix, log)
    except Unavailable as error:
        raise Unavailable(f"{error}. To try again, add --forcerun schedule_jobs") from error


def make_schedule(
    attempt: str,
    plan: Plan,
    site: Site,
    probed: Mapping[str, Machine],
    builder: Builder = build_recipe,
) -> Schedule:
    lanes = _Lanes(plan, site, probed, builder).all()
    schedule = Schedule(attempt, plan, site, dict(probed), lanes, {})
    jobs = [job for index, lane in enumerate(lanes) for job in _jobs(schedule, index, lane)]
    # Each round starts with another lane, so that none always follows the same neighbour.
    jobs.sort(key=lambda job: (job.round, (job.lane - job.round + 1) % len(lanes)))
    for job in jobs:
        lane = lanes[job.lane]
        name = schedule.lane_name(lane, probed[lane.device_kind])
        schedule.jobs[f"round{job.round}.{name}.{job.lane}"] = job
    return schedule


def _jobs(schedule: Schedule, index: int, lane: Lane) -> list[Job]:
    if lane.refusal:
        return []
    stores = lane_files(schedule, lane)
    if not machine_file(schedule.probed[lane.device_kind]).exists():
        stores = []  # new hardware, of which results from other nodes say nothing
    pending: dict[int, list[int]] = {}
    for case_index, planned in enumerate(schedule.plan.cases):
        found = [
            # A framework that did not load is tried again: a missing system library may be there.
            {
                n: one
                for n, one in files.read(planned).items()
                if one["status"] != Status.UNAVAILABLE
            }
            for files in stores
        ]
        for number in missing_rounds(found, int(schedule.plan.config["rounds"])):
            pending.setdefault(number, []).append(case_index)
    return [Job(index, number, cases) for number, cases in pending.items()]


class _Lanes:
    def __init__(
        self, plan: Plan, site: Site, probed: Mapping[str, Machine], builder: Builder
    ) -> None:
        self.plan, self.site, self.probed, self.builder = plan, site, probed, builder
        self._found: dict[tuple[str | None, str | None], Installation | Unavailable] = {}

    def all(self) -> list[Lane]:
        lanes: dict[tuple[object, ...], Lane] = {}
        config = self.plan.config
        for asked in itertools.product(
            range(len(self.plan.environments)),
            self.plan.devices,
            config["dtypes"],
            config["threads"],
        ):
            lane = Lane(*asked)
            # `all` and a count may be the same thing here.
            same = (*asked[:3], self.probed[lane.device_kind].threads_for(lane.threads))
            if same not in lanes:
                lanes[same] = self._settle(lane)
        return list(lanes.values())

    def _settle(self, lane: Lane) -> Lane:
        environment, kind = self.plan.environments[lane.environment], lane.device_kind

        def refused(status: Status, reason: str) -> Lane:
            return dataclasses.replace(lane, refusal=(status, reason))

        no_hardware = self.probed[kind].refusal(lane.device, lane.threads)
        if no_hardware:
            return refused(Status.UNAVAILABLE, no_hardware)
        if kind not in environment.conda:
            reason = f"{environment.backend.name} does not compute on a {kind.upper()}"
            return refused(Status.UNSUPPORTED, reason)
        if lane.dtype == "tf32" and kind == "cpu":
            return refused(Status.UNSUPPORTED, "tf32 is a format of NVIDIA GPUs")
        installation = self._installation(environment, kind)
        if isinstance(installation, Unavailable):
            return refused(Status.UNAVAILABLE, str(installation))
        config = self.plan.config
        key = digest(
            [environment.name, environment.backend.class_name, environment.backend.variables],
            [environment.variables, installation.packages, lane.device, lane.dtype],
            [config.get(name) for name in ("timeout_s", "budget_s", "memory_gib")],
            [self.site.run_id, self.site.on_cluster and config["cluster"]],
            [gpu["driver"] for gpu in self.probed[kind].gpus if kind == "gpu"],
        )
        return dataclasses.replace(lane, installation=installation, key=key)

    def _installation(self, environment: Environment, kind: str) -> Installation | Unavailable:
        conda, pythonpath = environment.conda[kind], environment.variables.get("PYTHONPATH")
        built_in = not plugins.is_plugin(environment.backend.source)
        if conda is None and pythonpath is None and built_in and self.site.conda_prefix:
            return Unavailable(
                f"{environment.backend.name} has no package to install. "
                "Name an environment of your own that holds it, with `conda:`"
            )
        if (conda, pythonpath) not in self._found:
            try:
                self._found[conda, pythonpath] = self._install(conda, pythonpath)
            except Unavailable as error:
                self._found[conda, pythonpath] = error
        return self._found[conda, pythonpath]

    def _install(self, conda: str | None, pythonpath: str | None) -> Installation:
        folder = None
        if conda and Path(conda).is_dir():
            folder = Path(conda)
        elif conda and self.site.conda_prefix:
            folder = self.builder(Path(conda), Path(self.site.conda_prefix))
        python = str(folder / "bin" / "python") if folder else self.site.python
        variables = entering(folder) if folder else {"PYTHONPATH": self.site.pythonpath}
        places = Places.of(
            python, {**variables, **({"PYTHONPATH": pythonpath} if pythonpath else {})}
        )
        if not pythonpath:
            # The caller's own PYTHONPATH may hold benchgrid or plugins, which are hashed apart.
            places = dataclasses.replace(places, loose_paths=[])
        packages = digest(places.listing())
        where = str(folder) if folder else None
        return Installation(python, where, places, packages, places.resolved_recipe())
