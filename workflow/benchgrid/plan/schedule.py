"""The schedule: the plan, joined to the machines and environments that were found."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from benchgrid.cells import Status
from benchgrid.environments.interpreter import Places
from benchgrid.files import digest, read_json
from benchgrid.locations import RAW, REFERENCES, SCHEDULE
from benchgrid.measure.machine import Machine
from benchgrid.plan.plan import Environment, Plan, PlannedCase

RAW_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Site:
    """How this invocation runs its jobs."""

    run_id: str
    # Where recipes are built; None means that they are not, and the current Python is measured.
    conda_prefix: str | None
    on_cluster: bool
    python: str
    pythonpath: str | None


@dataclass(frozen=True)
class Installation:
    """An environment as it stands on disk."""

    python: str
    # None for the current Python, which needs no activating.
    folder: str | None
    places: Places
    packages: str
    resolved_recipe: str


@dataclass(frozen=True)
class Lane:
    """The cells that one process can measure: an environment, device, dtype and thread count."""

    environment: int
    device: str
    dtype: str
    threads: int | str
    # Either an installation, or the status and reason of every cell.
    installation: Installation | None = None
    refusal: tuple[Status, str] | None = None
    key: str = ""

    @property
    def device_kind(self) -> str:
        return self.device.partition(":")[0]


@dataclass(frozen=True)
class Job:
    """One round of those of a lane's cells that have no result yet."""

    lane: int
    round: int
    cases: list[int]


@dataclass(frozen=True)
class Schedule:
    attempt: str
    plan: Plan
    site: Site
    # Device kind -> the machine that its probe found.
    probed: dict[str, Machine]
    lanes: list[Lane]
    jobs: dict[str, Job]

    def environment(self, lane: Lane) -> Environment:
        return self.plan.environments[lane.environment]

    def lane_folder(self, lane: Lane, machine: Machine) -> Path:
        name = f"{self.lane_name(lane, machine)}.{digest(lane.key)[:8]}"
        return RAW / machine.name / name

    def lane_name(self, lane: Lane, machine: Machine) -> str:
        """Safe as a file name and in a command, whatever the user called the environment."""
        parts = [self.environment(lane).name, lane.device, lane.dtype]
        safe = [re.sub(r"[^A-Za-z0-9_]+", "-", part).strip("-") or "x" for part in parts]
        return ".".join([*safe, f"{machine.threads_for(lane.threads)}t"])

    def raw_name(self, lane: Lane, planned: PlannedCase, machine: Machine) -> str:
        """A hash of all that determines a cell's result. Its files are `<name>.<round>.json`."""
        code = self.environment(lane).code[planned.kind]
        threads = machine.threads_for(lane.threads)
        return digest(lane.key, planned.key, code, machine.name, threads)

    def reference_file(self, planned: PlannedCase) -> Path:
        return REFERENCES / f"{digest(planned.key, self.site.run_id)}.json"

    def peaks_file(self, lane: Lane, machine: Machine) -> Path:
        name = f"peaks.{lane.dtype}.{machine.threads_for(lane.threads)}t.{self.site.run_id}.json"
        return RAW / machine.name / name

    def to_json(self) -> dict[str, Any]:
        return {
            "format": RAW_FORMAT_VERSION,
            "attempt": self.attempt,
            "plan": self.plan.to_json(),
            "site": vars(self.site),
            "probed": {kind: vars(machine) for kind, machine in self.probed.items()},
            "lanes": [dataclasses.asdict(lane) for lane in self.lanes],
            "jobs": {name: vars(job) for name, job in self.jobs.items()},
        }

    @classmethod
    def read(cls, run: Path = Path()) -> Schedule | None:
        stored = read_json(run / SCHEDULE)
        if stored is None or stored["format"] != RAW_FORMAT_VERSION:
            return None
        return cls(
            stored["attempt"],
            Plan.from_json(stored["plan"]),
            Site(**stored["site"]),
            {kind: Machine(**machine) for kind, machine in stored["probed"].items()},
            [_lane(lane) for lane in stored["lanes"]],
            {name: Job(**job) for name, job in stored["jobs"].items()},
        )


def _lane(stored: Mapping[str, Any]) -> Lane:
    found, refusal = stored["installation"], stored["refusal"]
    installation = found and Installation(**{**found, "places": Places(**found["places"])})
    refusal = refusal and (Status(refusal[0]), refusal[1])
    return Lane(**{**stored, "installation": installation, "refusal": refusal})
