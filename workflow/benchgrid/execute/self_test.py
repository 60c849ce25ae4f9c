"""Every kind of GPU path, once and at a small size, in each environment that is at hand."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from benchgrid import __version__
from benchgrid.cleanup.scratch import temporary_folder
from benchgrid.execute.roofs import probing_launch
from benchgrid.measure.machine import Machine
from benchgrid.measure.processes import Worker
from benchgrid.model.cells import Status
from benchgrid.model.contests import Contest, Entrant
from benchgrid.model.outcomes import Outcome
from benchgrid.model.records import converter
from benchgrid.plan.config import Config
from benchgrid.plan.installations import Builder, Site, find_environments
from benchgrid.plan.plan import Plan, make_plan
from benchgrid.plan.schedule import Schedule
from benchgrid.tournament.locks import machine_to_ourselves
from benchgrid.tournament.loop import open_tournament
from benchgrid.tournament.policies import Question, owed
from benchgrid.tournament.progress import ProgressLine
from benchgrid.tournament.race import Race

TOLERANCE, LIMIT_S = 0.03, 570
_PRODUCT = {"matmul": {"n": 512}}
# In this order, so that what the time limit cuts off matters least.
_PASSES: list[dict[str, Any]] = [
    {"workloads": _PRODUCT},
    {
        "workloads": {
            "transfer": {"bytes": 2**20},
            "add": {"n": 256, "phase": "backward"},
            "garch": {"steps": 25},
            "attention": {"sequence": 16},
            "contour_integral": {"n": 24},  # cuSOLVER, and complex numbers
            "lstm": {"units": 64, "batch": 8, "steps": 5, "phase": "forward"},
            "resnet": {"batch": 8, "phase": "train_step"},
        }
    },
    {"workloads": _PRODUCT, "gpu_cache": "cold"},
    {"workloads": _PRODUCT, "dtypes": ["tf32", "float16", "bfloat16", "float64"]},
]
_SETTINGS = {"rounds": 1, "budget_s": 0.02, "timeout_s": 90, "implementations": "best"}
_NOT_RUN = (Status.UNSUPPORTED, Status.UNAVAILABLE)
_LOG_CHARACTERS = 4000


class _OutOfTime(BaseException):
    pass


@dataclasses.dataclass
class Findings:
    """What the file holds."""

    machine: Machine
    version: str = __version__
    cells: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    timers: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    faults: list[str] = dataclasses.field(default_factory=list)
    # By environment: why it cannot run a first product, or else its packages.
    cannot_run: dict[str, str] = dataclasses.field(default_factory=dict)
    recipes: dict[str, str] = dataclasses.field(default_factory=dict)
    seconds: float = 0.0


class SelfTest:
    def __init__(
        self, config: Config, site: Site, machine: Machine, say: Callable[[str, str], None]
    ) -> None:
        self._config, self._site, self._say = config, site, say
        self._device = "gpu:0" if machine.gpus else "mps"
        self.findings = Findings(machine)

    def run(self, builder: Builder) -> None:
        plan = self._plan(_PASSES[0])
        self._installed = find_environments(plan, self._site, [self._device[:3]], builder)
        started_s = time.monotonic()
        with temporary_folder("self-test") as self._logs:
            try:
                with _time_limit(LIMIT_S):
                    self._run_passes()
            except _OutOfTime:
                self.findings.faults.append(
                    f"The test was stopped after {LIMIT_S} s. Name fewer environments in a config."
                )
        self.findings.seconds = time.monotonic() - started_s

    def _run_passes(self) -> None:
        working = []

        def note_first(contest: Contest, entrant: Entrant, outcome: Outcome) -> None:
            if outcome.status in _NOT_RUN:
                return self._cannot_run(entrant, outcome)
            found = self._installed[entrant.environment][self._device[:3]]
            self.findings.recipes[entrant.environment] = found.resolved_recipe
            if not outcome.failure:
                working.append(entrant)
            return self._note(contest, entrant, outcome)

        self._race(_PASSES[0], note_first)
        for entrant in working if self._device != "mps" else ():
            self._check_timer(entrant)
        for settings in _PASSES[1:] if working else ():
            self._race(settings, self._note)

    def _plan(self, settings: dict[str, Any]) -> Plan:
        plain = {"devices": [self._device], "dtypes": ["float32"], "threads": ["all"]}
        values = {**self._config.values, **_SETTINGS, **plain, "gpu_cache": "warm", **settings}
        return make_plan(dataclasses.replace(self._config, values=values))

    def _race(
        self, settings: dict[str, Any], note: Callable[[Contest, Entrant, Outcome], None]
    ) -> None:
        plan, machine = self._plan(settings), self.findings.machine
        kind, unable = self._device[:3], self.findings.cannot_run
        able = [one for one in plan.environments if kind in one.conda and one.name not in unable]
        plan = dataclasses.replace(plan, environments=able)
        schedule = Schedule(plan, self._site, {"cpu": machine}, self._installed)
        contests = [contest for _, contest in schedule.contests("cpu", machine)]
        races = {contest.key: Race(contest, plan.rules) for contest in contests}

        def one_round(race: Race) -> list[Question]:
            races[race.contest.key] = race
            return owed(race)

        try:
            with ProgressLine() as line, open_tournament(plan.rules, self._logs, watch=line) as its:
                its.run(contests, one_round)
        finally:
            # The time limit loses nothing that has ended.
            for race in races.values():
                for entrant in race.contest.entrants:
                    if entrant.refusal or entrant.key in race.latest:
                        outcome = race.latest.get(entrant.key) or Outcome(entrant.refusal)
                        note(race.contest, entrant, outcome)

    def _cannot_run(self, entrant: Entrant, outcome: Outcome) -> None:
        is_unbuilt = self._installed[entrant.environment][self._device[:3]].unbuilt
        reason = outcome.failure.cause if outcome.failure else ""
        if is_unbuilt and entrant.launch:
            reason += "; --use-conda builds it"
        self.findings.cannot_run[entrant.environment] = reason
        self._say(entrant.environment, f"cannot run: {reason}")

    def _note(self, contest: Contest, entrant: Entrant, outcome: Outcome) -> None:
        what = f"{contest.task.case} in {contest.dtype}" + ", cold" * (outcome.gpu_cache == "cold")
        row = {"environment": entrant.environment, "case": what, **converter.unstructure(outcome)}
        for name in ("failure", "turns", "heats", "imported"):
            del row[name]
        row.update(status=outcome.status.value, reason=outcome.reason, log=_log_of(outcome))
        self.findings.cells.append({**row, "time_s": outcome.mean_s if outcome.turns else None})
        fault = None
        if outcome.failure and outcome.status not in _NOT_RUN:
            fault = f"{outcome.status.value}: {outcome.failure.cause}"
        elif outcome.device_s and outcome.device_s > 1.5 * outcome.mean_s + 2e-5:
            fault = "its time is far under that by CUDA events, so the clock may stop early"
        elif outcome.observed.get("tf32") not in (None, contest.dtype == "tf32"):
            fault = "the framework's setting of TF32 is not that of the dtype"
        if fault:
            self._fault(entrant, f"{what}: {fault}")

    def _check_timer(self, entrant: Entrant) -> None:
        log = self._logs / f"timer.{entrant.key}.log"
        with machine_to_ourselves(), Worker(probing_launch(entrant), log) as worker:
            found = worker.ask("against_events")
        if worker.failure:
            return self._fault(entrant, f"the timer's check failed: {worker.failure.cause}")
        self.findings.timers.append({"environment": entrant.environment, **found})
        off = found["wall_s"] / found["events_s"] - 1
        said = (
            f"matmul n={found['n']}: {found['wall_s'] * 1e3:.3f} ms, "
            f"and {found['events_s'] * 1e3:.3f} ms by CUDA events ({off:+.1%})"
        )
        if abs(off) > TOLERANCE:
            return self._fault(entrant, f"{said}, which is over {TOLERANCE:.0%} apart")
        return self._say(entrant.environment, said)

    def _fault(self, entrant: Entrant, text: str) -> None:
        self.findings.faults.append(f"{entrant.environment}: {text}")
        self._say(entrant.environment, f"FAILED {text}")


def _log_of(outcome: Outcome) -> str | None:
    log = outcome.failure and outcome.failure.log
    return Path(log).read_text(errors="replace")[-_LOG_CHARACTERS:] if log else None


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
