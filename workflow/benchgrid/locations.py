"""Where the workflow's own files are, and where a run keeps its files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; in a checkout the package is in the workflow.
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
RECIPES = ROOT / "envs"
CONFIG_SCHEMA = ROOT / "workflow" / "schemas" / "config.schema.json"
DEFAULT_CONFIG = ROOT / "config" / "config.yaml"

# Paths within a run. Every stage has the run as its working directory.
RESULTS = Path("results")
RAW = RESULTS / "raw"
REFERENCES = RESULTS / "references"
DATA = RESULTS / "data"
LOGS = RESULTS / "logs"
WORK = RESULTS / "work"
RUN_ID = RAW / "run-id.json"
PLAN = WORK / "plan.json"
SCHEDULE = WORK / "schedule.json"
GATHERED = WORK / "gathered.json"
REPORTS = Path("reports")


@dataclass(frozen=True)
class Attempt:
    """The scratch files of one invocation that found something to do."""

    name: str

    @property
    def folder(self) -> Path:
        return WORK / "attempts" / self.name

    @property
    def jobs(self) -> Path:
        return self.folder / "jobs.json"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs"

    @property
    def references_made(self) -> Path:
        return self.folder / "references.done"

    @property
    def measured(self) -> Path:
        return self.folder / "rounds.done"

    def job_done(self, job: str) -> Path:
        return self.folder / "done" / job

    def machine(self, device_kind: str) -> Path:
        return self.folder / f"machine-{device_kind}.json"
