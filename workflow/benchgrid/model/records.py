"""What crosses every border of a race: who is to run what, by which rules, and what came of it."""

from __future__ import annotations

import functools
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import cattrs.preconf.json
from cattrs.errors import BaseValidationError

from benchgrid.model.cells import Case, Status
from benchgrid.model.files import read_json, write_json
from benchgrid.workloads.base import Work

_Record = TypeVar("_Record")
converter = cattrs.preconf.json.make_converter(detailed_validation=False)


def write_record(path: Path, record: Any) -> None:
    write_json(path, converter.unstructure(record))


def read_record(path: Path, kind: type[_Record]) -> _Record | None:
    """None where the file is missing or damaged, and so must be made again."""
    stored = read_json(path)
    try:
        return None if stored is None else converter.structure(stored, kind)
    except (BaseValidationError, AttributeError, KeyError, TypeError, ValueError):
        return None


@dataclass(frozen=True)
class Rules:
    """The config's keys of these names."""

    # None: as many as a verdict needs.
    rounds: int | None
    resolution: float
    time_limit_s: float
    budget_s: float
    timeout_s: float
    memory_bytes: int | None = None
    gpu_cache: str = "warm"


@dataclass(frozen=True)
class Task:
    """A case, with all that a worker needs in order to find it."""

    case: Case
    source: str
    kind: str
    work: Work
    # A hash of the case, its inputs, and the code of its workload and its reference.
    key: str
    # Whether its reference is its own portable code.
    checks_itself: bool = False
    # Whether only `gpu_workloads` lists it, so that it has no cell on the CPU.
    for_gpus: bool = False


@dataclass(frozen=True)
class Launch:
    """How to start a worker."""

    # "module:Class", made with `arguments`.
    service: str
    arguments: dict[str, Any]
    threads: int
    # A conda or virtual environment. None is the current Python.
    folder: str | None = None
    # On top of the caller's own. None removes one; "{threads}" stands for the thread count.
    variables: dict[str, str | None] = field(default_factory=dict)
    # Plugins, whose line is named when an exception passes through them.
    user_files: tuple[str, ...] = ()
    # Whether it sees the GPUs that the caller sees, whatever its device.
    sees_gpus: bool = False


@dataclass(frozen=True)
class Result:
    """What one entrant did in one round. Only an ok one has times."""

    status: Status
    reason: str | None = None
    # A failure that the next run tries again, since its cause may have gone.
    passing: bool = False
    # The heat's number -> the seconds a call of each sample in that turn.
    heats: dict[int, list[float]] = field(default_factory=dict)
    calls_per_sample: int = 1
    # None where other entrants were setting up meanwhile.
    first_call_s: float | None = None
    # All the time that the entrant took outside its turns.
    set_up_s: float = 0.0
    rel_error: float | None = None
    value: float | None = None
    peak_memory_bytes: int | None = None
    # CPU time over wall time, which shows how many threads were really at work.
    cpu_cores_used: float | None = None
    # On an NVIDIA GPU: a call's time by CUDA events, and the state of the cache before it.
    device_s: float | None = None
    gpu_cache: str | None = None
    gpu_clock_mhz: float | None = None
    gpu_watts: float | None = None
    throttled_heats: int | None = None
    mode: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    # Versions, and the settings that the libraries reported.
    observed: dict[str, Any] = field(default_factory=dict)
    warning: str | None = None
    # Whether its result is only a view of an input.
    view: bool = False
    # The user's modules that the entrant or its reference imported: path -> hash.
    imported: dict[str, str] = field(default_factory=dict)

    @property
    def cause(self) -> str:
        """The reason, without the log that it names."""
        return str(self.reason).partition(" (log: ")[0]

    @functools.cached_property
    def samples(self) -> list[float]:
        return [seconds for turn in self.heats.values() for seconds in turn]

    @functools.cached_property
    def median_s(self) -> float:
        return statistics.median(self.samples)

    @functools.cached_property
    def turns(self) -> dict[int, float]:
        return {heat: statistics.median(turn) for heat, turn in self.heats.items()}


@dataclass(frozen=True)
class Variant:
    """Which implementation an entrant runs."""

    # None: its backend's native one if that has one, or else the portable one.
    name: str | None = None
    # For one of the user's: its file, its place there, and a hash of its code.
    source: str | None = None
    place: int = 0
    code: str = ""


@dataclass(frozen=True)
class Entrant:
    environment: str
    device: str
    # A hash of the software that it runs. It names the entrant's results.
    key: str
    # Either how to start it, or why it cannot run here.
    launch: Launch | None = None
    refusal: Result | None = None
    variant: Variant = Variant()


@dataclass(frozen=True)
class Contest:
    task: Task
    dtype: str
    threads: int
    machine: str
    entrants: tuple[Entrant, ...]
    # A hash of all that determines its rounds, apart from the entrants.
    key: str
    # Where its reference is computed, if not in our own Python. Each is tried until one succeeds.
    referees: tuple[Entrant, ...] | None = None

    @functools.cached_property
    def starters(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.launch]


@dataclass(frozen=True)
class Round:
    """Only the rounds of one series are judged together. A new entrant starts a new series."""

    series: int
    number: int
    # By the entrant's key.
    results: dict[str, Result]
    started_at: float
    finished_at: float
